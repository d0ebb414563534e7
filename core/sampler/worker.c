/* Runs one part of a job in a thread's scratch memory. */
#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/plan/frame.h"
#include "core/sampler/state.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

struct mc_worker {
    char *memory;
    size_t bytes;
    /* What the memory holds, which the next part of the same job need not compute again. */
    uint64_t serial;
    size_t prefix_input; /* the first of the group, or SIZE_MAX */
    const mc_shape *shape;
    mc_frame frame;
    mc_outputs outputs;
    double *tally;
};

mc_worker *mc_worker_new(void) {
    return calloc(1, sizeof(mc_worker));
}

void mc_worker_trim(mc_worker *worker, size_t keep_bytes) {
    if (worker->bytes <= keep_bytes)
        return;
    free(worker->memory);
    *worker = (mc_worker){0};
}

void mc_worker_free(mc_worker *worker) {
    if (worker)
        free(worker->memory);
    free(worker);
}

enum { VALUES, ENTROPIES, CLASSES, TALLY, BINDING, FRAME, END };

static void lay_out(const mc_model *model, const mc_schedule *schedule, size_t starts[END + 1]) {
    size_t column = mc_round_up(schedule->rows, 16) * sizeof(float);
    size_t bytes[END] = {
        [VALUES] = schedule->entries * column,
        [ENTROPIES] = (model->head == MC_HEAD_SIGMOIDS ? schedule->entries : 1) * column,
        [CLASSES] = column,
        [TALLY] = mc_tally_doubles(schedule->entries) * sizeof(double),
        [BINDING] = model->plan.fixed ? 0 : mc_binding_bytes(&model->plan),
        [FRAME] = mc_frame_bytes(&schedule->needs, schedule->group, schedule->rows),
    };
    starts[0] = 0;
    for (int region = 0; region < END; region++)
        starts[region + 1] = mc_size_add(starts[region], mc_round_up(bytes[region], MC_CACHE_LINE));
}

size_t mc_worker_bytes(const mc_model *model, const mc_schedule *schedule) {
    size_t starts[END + 1];
    lay_out(model, schedule, starts);
    return starts[END];
}

/* Readies the memory for inputs shaped like `input`, unless it is ready. */
static mc_status prepare(mc_worker *worker, const mc_job *job, size_t input, mc_error *error) {
    const mc_plan *plan = &job->model->plan;
    const mc_shape *shape = plan->fixed ? NULL : &job->request.shapes[input];
    if (job->serial && worker->serial == job->serial && (!shape || mc_shape_equal(shape, worker->shape)))
        return MC_OK;
    size_t starts[END + 1];
    lay_out(job->model, &job->schedule, starts);
    worker->serial = 0;
    if (worker->bytes < starts[END]) {
        mc_worker_trim(worker, 0);
        if (!(worker->memory = mc_alloc_aligned(starts[END])))
            return mc_fail_memory(error);
        mc_advise_huge_pages(worker->memory, starts[END]);
        worker->bytes = starts[END];
    }
    mc_binding *binding = shape ? (mc_binding *)(worker->memory + starts[BINDING]) : plan->fixed;
    if (shape)
        MC_TRY(mc_bind(plan, shape, binding, error));
    mc_frame_init(&worker->frame, plan, binding, job->schedule.group, job->schedule.rows,
                  worker->memory + starts[FRAME]);
    worker->outputs = (mc_outputs){.entries = job->extents[input].entries,
                                   .stride = mc_round_up(job->schedule.rows, 16),
                                   .values = (float *)(worker->memory + starts[VALUES]),
                                   .entropies = (float *)(worker->memory + starts[ENTROPIES]),
                                   .classes = (int32_t *)(worker->memory + starts[CLASSES])};
    worker->tally = (double *)(worker->memory + starts[TALLY]);
    worker->serial = job->serial;
    worker->prefix_input = SIZE_MAX;
    worker->shape = shape;
    return MC_OK;
}

/* Runs `samples` of `count` inputs of the group from `input` on, as far as the worker's outputs. */
static mc_status run_block(mc_worker *worker, mc_job *job, size_t input, size_t count, mc_samples samples) {
    mc_frame *frame = &worker->frame;
    if (atomic_load_explicit(&job->cancelled, memory_order_relaxed))
        return mc_fail(frame->error, MC_CANCELLED, "the job was cancelled");
    size_t first = input - worker->prefix_input, each = mc_size_max(1, samples.count);
    MC_TRY(mc_frame_run_block(frame, first, count, samples));
    worker->outputs.rows = count * each;
    size_t finite = frame->plan->kernels->head(job->model->head, mc_frame_output(frame), &worker->outputs);
    frame->failed_input = first + finite / each;
    return finite == count * each ? MC_OK : mc_fail_not_finite(frame->error);
}

static void copy_rows(const mc_outputs *outputs, size_t first, size_t count, float *to) {
    for (size_t row = first; row < first + count; row++)
        for (size_t e = 0; e < outputs->entries; e++)
            *to++ = outputs->values[e * outputs->stride + row];
}

static mc_status run_deterministic(mc_worker *worker, mc_job *job, size_t input, size_t end) {
    for (size_t count; input < end; input += count) {
        count = mc_size_min(end - input, job->schedule.rows);
        MC_TRY(run_block(worker, job, input, count, (mc_samples){0}));
        for (size_t i = 0; i < count; i++) {
            float *values = job->memory[input + i].deterministic;
            copy_rows(&worker->outputs, i, 1, values);
            job->predictions[input + i].deterministic_class =
                mc_floats_argmax(values, worker->outputs.entries);
        }
    }
    return MC_OK;
}

/* Adds samples first..end-1 of a pass to the tally. Several inputs at once must have all their samples in one
 * block, and are finished here, as is one whose whole pass this is. */
static mc_status run_samples(mc_worker *worker, mc_job *job, const mc_part *part) {
    const mc_pass *pass = &job->schedule.passes[part->pass];
    size_t entries = worker->outputs.entries;
    mc_tally tally = mc_tally_view(job->model->head, entries, part->tally);
    mc_samples samples = {job->request.seed + (job->request.seed_per_input ? part->input : 0), part->first,
                          0};
    for (bool done = false; !done; samples.first += (uint32_t)samples.count) {
        samples.count = mc_size_min(pass->block, part->end - samples.first);
        MC_TRY(run_block(worker, job, part->input, part->count, samples));
        done = samples.first + samples.count == part->end;
        for (size_t i = 0; i < part->count; i++) {
            float *draws = job->memory[part->input + i].draws;
            if (draws && part->pass == 0)
                copy_rows(&worker->outputs, i * samples.count, samples.count,
                          draws + samples.first * entries);
            if (samples.first == part->first)
                mc_tally_clear(tally);
            mc_tally_add(tally, job->model->plan.kernels, &worker->outputs, i * samples.count, samples.count);
            /* A later part knows only its own samples, so there the merge decides. */
            if (pass->tolerance > 0 && part->first == 0)
                done = done || mc_tally_is_accurate(tally, pass->tolerance);
            if (job->schedule.split)
                continue;
            worker->frame.failed_input = part->input + i - worker->prefix_input;
            if (done && !mc_job_finish_pass(job, part->input + i, part->pass, tally))
                return mc_fail_not_finite(worker->frame.error);
        }
    }
    return MC_OK;
}

/* Inputs input..end-1 have one shape, and fit one prefix. */
static mc_status run_group(mc_worker *worker, mc_job *job, const mc_part *part, size_t input, size_t end) {
    const mc_schedule *schedule = &job->schedule;
    if (worker->prefix_input != input) {
        worker->prefix_input = input;
        MC_TRY(mc_frame_run_prefix(&worker->frame, job->request.values + job->extents[input].first_value,
                                   end - input));
    }
    if (part->pass == 0 && part->first == 0)
        MC_TRY(run_deterministic(worker, job, input, end));
    if (schedule->split)
        return run_samples(worker, job, part);
    for (size_t index = 0; index < schedule->pass_count; index++) {
        const mc_pass *pass = &schedule->passes[index];
        bool alone = pass->block < pass->samples || job->request.seed_per_input;
        mc_part some = {.input = input, .pass = index, .end = pass->samples, .tally = worker->tally};
        for (; some.input < end; some.input += some.count) {
            some.count = alone ? 1 : mc_size_min(end - some.input, schedule->rows / pass->block);
            MC_TRY(run_samples(worker, job, &some));
        }
    }
    return MC_OK;
}

static mc_status run_part(mc_worker *worker, mc_job *job, const mc_part *part, size_t *failed_input,
                          mc_error *error) {
    size_t last = part->input + part->count;
    for (size_t input = part->input, end; input < last; input = end) {
        *failed_input = input;
        MC_TRY(prepare(worker, job, input, error));
        end = input + 1;
        while (end < mc_size_min(last, input + job->schedule.group) &&
               (!worker->shape || mc_shape_equal(worker->shape, &job->request.shapes[end])))
            end++;
        worker->frame.error = error;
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
mc_status mc_worker_run(mc_worker *worker, mc_job *job, const mc_part *part, size_t *failed_input,
                        mc_error *error) {
#ifdef __x86_64__
    enum { FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_OPERANDS);
#endif
    mc_status status = run_part(worker, job, part, failed_input, error);
#ifdef __x86_64__
    _mm_setcsr(mode);
#endif
    return status;
}
