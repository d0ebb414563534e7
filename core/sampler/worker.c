/* Runs one part of a job in a thread's scratch memory. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/heads/block.h"
#include "core/plan/frame.h"
#include "core/sampler/series.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

struct mc_worker {
    mc_helpers *helpers;
    char *memory;
    size_t bytes;
    /* What the memory holds, which the next part of the same job need not compute again. */
    uint64_t serial;
    size_t prefix_input; /* the first of the group, or SIZE_MAX */
    const mc_shape *shapes;
    mc_frame frame;
    mc_block blocks[MC_MAX_OUTPUTS];
    char *block_scratch, *accumulators;
};

mc_worker *mc_worker_new(void) {
    return calloc(1, sizeof(mc_worker));
}

void mc_worker_set_helpers(mc_worker *worker, mc_helpers *helpers) {
    worker->helpers = helpers;
}

void mc_worker_trim(mc_worker *worker, size_t keep_bytes) {
    if (worker->bytes <= keep_bytes)
        return;
    free(worker->memory);
    *worker = (mc_worker){.helpers = worker->helpers};
}

void mc_worker_free(mc_worker *worker) {
    if (worker)
        free(worker->memory);
    free(worker);
}

typedef struct {
    char *block_scratch, *accumulators, *frame;
    mc_binding *binding;
} regions;

static regions lay_out(const mc_model *model, const mc_schedule *schedule, mc_arena *arena) {
    regions found = {.binding = model->plan.fixed};
    found.block_scratch = mc_arena_take(arena, schedule->block_bytes, MC_CACHE_LINE);
    if (schedule->split == MC_WHOLE_INPUTS)
        found.accumulators = mc_arena_take(arena, schedule->accumulator_bytes, MC_CACHE_LINE);
    if (!model->plan.fixed)
        found.binding = mc_arena_take(arena, mc_binding_bytes(&model->plan), MC_CACHE_LINE);
    found.frame = mc_arena_take(arena, mc_frame_bytes(&schedule->needs, schedule->group, schedule->rows),
                                MC_CACHE_LINE);
    return found;
}

size_t mc_worker_bytes(const mc_model *model, const mc_schedule *schedule) {
    mc_arena measured = {0};
    lay_out(model, schedule, &measured);
    return measured.bytes;
}

/* Readies the memory for inputs shaped like `input`, unless it is ready. */
static mc_status prepare(mc_worker *worker, const mc_job *job, size_t input, mc_error *error) {
    const mc_model *model = job->model;
    const mc_shape *shapes = mc_request_shapes(model, &job->request, input);
    if (job->serial && worker->serial == job->serial &&
        (!shapes || mc_shapes_equal(shapes, worker->shapes, model->info.signature->inputs.count)))
        return MC_OK;
    size_t bytes = mc_worker_bytes(model, &job->schedule);
    worker->serial = 0;
    if (worker->bytes < bytes) {
        mc_worker_trim(worker, 0);
        if (!(worker->memory = mc_alloc_filled(bytes)))
            return mc_fail_memory(error);
        worker->bytes = bytes;
    }
    regions found = lay_out(model, &job->schedule, &(mc_arena){worker->memory, 0});
    if (shapes)
        MC_TRY(mc_bind(&model->plan, shapes, found.binding, error));
    mc_frame_init(&worker->frame, &model->plan, found.binding, job->schedule.group, job->schedule.rows,
                  found.frame);
    worker->block_scratch = found.block_scratch;
    worker->accumulators = found.accumulators;
    worker->serial = job->serial;
    worker->prefix_input = SIZE_MAX;
    worker->shapes = shapes;
    return MC_OK;
}

/* Opens the `rows` rows of each output of the network's last run, which was on inputs shaped like `input`. */
static void open_blocks(mc_worker *worker, const mc_job *job, size_t input, size_t rows) {
    mc_arena scratch = {worker->block_scratch, 0};
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        mc_output_layout layout = mc_job_series(job, MC_OWN_SERIES, input)[output].layout;
        worker->blocks[output] =
            (mc_block){layout, job->model->plan.kernels, mc_frame_output(&worker->frame, output), rows,
                       mc_arena_take(&scratch, mc_block_scratch_bytes(layout, rows), MC_CACHE_LINE)};
        mc_block_open(&worker->blocks[output]);
    }
}

/* Runs the network for `samples` of `count` inputs of the group, from `input` on, and opens the blocks. */
static mc_status run_network(mc_worker *worker, const mc_job *job, size_t input, size_t count,
                             mc_samples samples) {
    mc_frame *frame = &worker->frame;
    size_t first = input - worker->prefix_input, each = mc_size_max(1, samples.count);
    frame->failed_input = first;
    if (atomic_load_explicit(&job->cancelled, memory_order_relaxed))
        return mc_fail(frame->error, MC_CANCELLED, "the job was cancelled");
    MC_TRY(mc_frame_run_block(frame, first, count, samples));
    size_t finite_rows = count * each;
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        size_t size = mc_bound_output(frame->plan, frame->binding, output)->size;
        finite_rows =
            frame->plan->kernels->first_not_finite(mc_frame_output(frame, output), finite_rows * size) / size;
    }
    frame->failed_input = first + finite_rows / each;
    if (finite_rows < count * each)
        return mc_fail_not_finite(frame->error);
    open_blocks(worker, job, input, finite_rows * job->model->info.member_count);
    return MC_OK;
}

/* Of one row of the deterministic pass that has just run on the inputs from `first` on. */
static void observe(const mc_worker *worker, const mc_job *job, size_t first, size_t row) {
    const mc_model_info *info = &job->model->info;
    size_t input = first + row;
    const mc_prediction *prediction = mc_job_series(job, MC_OWN_SERIES, input);
    if (!prediction->observation)
        return;
    const float *hidden[MC_MAX_HIDDEN];
    for (size_t i = 0; i < info->observer->hidden_count; i++)
        hidden[i] =
            mc_frame_hidden(&worker->frame, info->output_count + i, first - worker->prefix_input, row);
    mc_observe(info->observer, hidden, job->request.values + job->results.first_values[input],
               mc_request_shapes(job->model, &job->request, input), prediction->observation);
    if (prediction->verdict)
        *prediction->verdict = mc_detector_judge(job->request.detector, prediction->observation);
}

static mc_status run_deterministic(mc_worker *worker, const mc_job *job, size_t input, size_t end) {
    size_t members = job->model->info.member_count;
    for (size_t count; input < end; input += count) {
        count = mc_size_min(end - input, job->schedule.rows);
        MC_TRY(run_network(worker, job, input, count, (mc_samples){0}));
        for (size_t row = 0; row < count; row++)
            observe(worker, job, input, row);
        for (size_t output = 0; output < job->model->info.output_count; output++) {
            for (size_t i = 0; i < count; i++) {
                const mc_prediction *prediction = &mc_job_series(job, MC_OWN_SERIES, input + i)[output];
                mc_block_average(&worker->blocks[output], i * members, members,
                                 mc_prediction_entries(prediction), prediction->deterministic);
            }
        }
    }
    return MC_OK;
}

/* Adds the network's last run to the statistics of the part's input number `index`. */
static void accumulate(const mc_worker *worker, const mc_job *job, const mc_part *part, size_t index,
                       mc_samples samples) {
    size_t members = job->model->info.member_count, count = samples.count * members;
    size_t input = part->input + index, first = index * count;
    mc_arena arena = {part->accumulators, 0};
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        const mc_prediction *prediction = &mc_job_series(job, part->series, input)[output];
        mc_accumulator accumulator = mc_accumulator_place(prediction->layout, &arena);
        if (prediction->draws)
            mc_block_copy(&worker->blocks[output], first, count, mc_prediction_entries(prediction),
                          prediction->draws + samples.first * members * prediction->size);
        mc_block_accumulate(&worker->blocks[output], first, count, &accumulator);
    }
}

static uint64_t seed_of(const mc_worker *worker, const mc_job *job, size_t input) {
    const mc_request *request = &job->request;
    if (request->seed_per_input)
        return request->seed + input;
    if (!request->masks_per_input)
        return request->seed;
    return mc_input_seed(request->seed, request->values + job->results.first_values[input],
                         worker->frame.binding->needs.input_floats);
}

/* Runs the part's samples a block at a time. Several inputs at once must have all their samples in one block.
 */
static mc_status run_samples(mc_worker *worker, mc_job *job, mc_part *part) {
    const mc_series *series = &job->schedule.series[part->series];
    bool in_turn = job->schedule.split == MC_SPLIT_IN_TURN,
         is_merged = job->schedule.split == MC_SPLIT_AND_MERGE;
    /* Whether the accumulators hold all the samples so far. If not, the merge decides when to stop. */
    bool sees_all = in_turn || part->first == 0;
    mc_samples samples = {.seed = seed_of(worker, job, part->input),
                          .first = part->first,
                          .group_size =
                              series->balanced_group ? series->balanced_group : MC_INDEPENDENT_GROUP};
    for (bool ended = false; !ended && samples.first < part->end; samples.first += (uint32_t)samples.count) {
        samples.count = mc_size_min(series->block, part->end - samples.first);
        MC_TRY(run_network(worker, job, part->input, part->count, samples));
        if (in_turn && !mc_job_wait_turn(job, part))
            return MC_OK;
        for (size_t i = 0; i < part->count; i++) {
            size_t input = part->input + i;
            if (samples.first == (in_turn ? 0 : part->first))
                mc_series_clear(job, part->series, input, part->accumulators);
            accumulate(worker, job, part, i, samples);
            ended = samples.first + samples.count == series->samples ||
                    (sees_all && mc_series_is_accurate(job, part->series, input, part->accumulators));
            if (!ended || is_merged)
                continue;
            part->ended_series = true;
            worker->frame.failed_input = input - worker->prefix_input;
            if (!mc_series_finish(job, part->series, input, part->accumulators))
                return mc_fail_not_finite(worker->frame.error);
        }
    }
    return MC_OK;
}

/* The last part is the shortest, so it takes that pass, unless a tolerance may end the series before it. */
static bool makes_deterministic_pass(const mc_schedule *schedule, const mc_part *part) {
    const mc_series *own = &schedule->series[MC_OWN_SERIES];
    if (part->series != MC_OWN_SERIES)
        return false;
    if (schedule->split == MC_WHOLE_INPUTS || own->tolerance > 0)
        return part->first == 0;
    return part->end == own->samples;
}

/* Inputs input..end-1 have the same shapes, and fit one prefix. */
static mc_status run_group(mc_worker *worker, mc_job *job, mc_part *part, size_t input, size_t end) {
    const mc_schedule *schedule = &job->schedule;
    if (worker->prefix_input != input) {
        worker->prefix_input = input;
        MC_TRY(mc_frame_run_prefix(&worker->frame, job->request.values + job->results.first_values[input],
                                   end - input));
    }
    if (makes_deterministic_pass(schedule, part))
        MC_TRY(run_deterministic(worker, job, input, end));
    if (schedule->split != MC_WHOLE_INPUTS)
        return run_samples(worker, job, part);
    for (size_t index = 0; index < schedule->series_count; index++) {
        const mc_series *series = &schedule->series[index];
        bool alone =
            series->block < series->samples || job->request.masks_per_input || job->request.seed_per_input;
        mc_part some = {
            .input = input, .series = index, .end = series->samples, .accumulators = worker->accumulators};
        for (; some.input < end; some.input += some.count) {
            some.count = alone ? 1 : mc_size_min(end - some.input, schedule->rows / series->block);
            MC_TRY(run_samples(worker, job, &some));
        }
    }
    return MC_OK;
}

static mc_status run_part(mc_worker *worker, mc_job *job, mc_part *part, size_t *failed_input,
                          mc_error *error) {
    size_t last = part->input + part->count;
    for (size_t input = part->input, end; input < last; input = end) {
        *failed_input = input;
        MC_TRY(prepare(worker, job, input, error));
        end = mc_request_run_end(job->model, &job->request, input,
                                 mc_size_min(last, input + job->schedule.group));
        worker->frame.error = error;
        worker->frame.helpers = worker->helpers;
        mc_status status = run_group(worker, job, part, input, end);
        if (status != MC_OK) {
            *failed_input += worker->frame.failed_input;
            worker->serial = 0;
            return status;
        }
    }
    return MC_OK;
}

/* Denormal numbers, below 1.2e-38, can slow x86 arithmetic a hundredfold, so they count as zero there. */
mc_status mc_worker_run(mc_worker *worker, mc_job *job, mc_part *part, size_t *failed_input,
                        mc_error *error) {
#ifdef __x86_64__
    enum { FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_OPERANDS);
#endif
    mc_helpers_begin_work(worker->helpers);
    mc_status status = run_part(worker, job, part, failed_input, error);
    mc_helpers_end_work(worker->helpers);
#ifdef __x86_64__
    _mm_setcsr(mode);
#endif
    return status;
}
