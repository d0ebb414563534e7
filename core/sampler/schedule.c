#include "core/sampler/schedule.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/heads/block.h"
#include "core/kernels/costs.h"

enum {
    PART_CYCLES = 1000 * MC_CYCLES_PER_US,
    BLOCK_BYTES = 6 << 20, /* a block's tensors should stay in cache */
    MOST_BYTES = 64 << 20, /* but may take this much to have rows for a matrix product */
    L2_BYTES = 512 << 10,
    MERGED_BYTES = 512 << 10,    /* larger statistics are not copied for each part */
    TOLERANCE_BLOCK = 32,        /* samples between checks of the mean */
    PRODUCT_ROWS = 12,           /* whole tiles of the dense kernel, and whole groups of independent masks */
    PREFIX_REPEATS_TO_COVER = 4, /* a thread that takes over an input repeats its prefix; see cut_series */
};

const mc_shape *mc_request_shapes(const mc_model *model, const mc_request *request, size_t input) {
    return model->plan.fixed ? NULL : request->shapes + input * model->info.signature->inputs.count;
}

size_t mc_request_run_end(const mc_model *model, const mc_request *request, size_t first, size_t limit) {
    if (model->plan.fixed)
        return limit;
    size_t end = first + 1;
    while (end < limit &&
           mc_shapes_equal(mc_request_shapes(model, request, first), mc_request_shapes(model, request, end),
                           model->info.signature->inputs.count))
        end++;
    return end;
}

/* Is given inputs first..end-1, which share a binding. */
typedef void run_visitor(const mc_binding *binding, size_t first, size_t end, void *context);

static mc_status visit_runs(const mc_model *model, const mc_request *request, run_visitor *visit,
                            void *context, mc_error *error) {
    if (model->plan.fixed) {
        visit(model->plan.fixed, 0, request->count, context);
        return MC_OK;
    }
    mc_binding *binding = malloc(mc_binding_bytes(&model->plan));
    if (!binding)
        return mc_fail_memory(error);
    mc_status status = MC_OK;
    for (size_t first = 0, end; first < request->count && status == MC_OK; first = end) {
        end = mc_request_run_end(model, request, first, request->count);
        status = mc_bind(&model->plan, mc_request_shapes(model, request, first), binding, error);
        if (status == MC_OK)
            visit(binding, first, end, context);
    }
    free(binding);
    return status;
}

static void include_needs(mc_needs *most, const mc_needs *needs) {
    most->prefix_floats = mc_size_max(most->prefix_floats, needs->prefix_floats);
    most->sampled_floats = mc_size_max(most->sampled_floats, needs->sampled_floats);
    most->mask_words = mc_size_max(most->mask_words, needs->mask_words);
    most->mask_count = needs->mask_count;
    most->group_size = needs->group_size;
    most->scratch_bytes = mc_size_max(most->scratch_bytes, needs->scratch_bytes);
    most->weight_floats = needs->weight_floats;
    most->prefix_cycles = fmax(most->prefix_cycles, needs->prefix_cycles);
    most->sample_cycles = fmax(most->sample_cycles, needs->sample_cycles);
    most->thinned_cycles = fmax(most->thinned_cycles, needs->thinned_cycles);
}

/* The statistics cost a little for each value of each sample. */
static double sample_cycles(const mc_needs *needs, size_t output_floats) {
    return needs->sample_cycles + 20 + 6 * (double)output_floats;
}

static double input_cycles(const mc_needs *needs, size_t output_floats, const mc_schedule *schedule) {
    double samples = 1; /* the deterministic pass */
    for (size_t i = 0; i < schedule->series_count; i++)
        samples += schedule->series[i].samples;
    return 1000 + needs->prefix_cycles + samples * sample_cycles(needs, output_floats);
}

static size_t draws_of(const mc_request *request, size_t series) {
    return request->draws && series == MC_OWN_SERIES ? request->samples : 0;
}

/* Gives the predictions of one input their room for its observation and verdict. */
static void place_observation(const mc_model_info *info, const mc_request *request,
                              mc_prediction *predictions, size_t count, mc_arena *arena) {
    if (!request->detector && !request->observes)
        return;
    assert(info->observer);
    /* The arena is aligned for floats alone. */
    _Static_assert(_Alignof(mc_verdict) <= _Alignof(float), "every input then takes the same room");
    float *observation = MC_ARENA_NEW(arena, float, info->observer->size);
    mc_verdict *verdict = request->detector ? MC_ARENA_NEW(arena, mc_verdict, 1) : NULL;
    for (size_t output = 0; output < count; output++) {
        predictions[output].observation = observation;
        predictions[output].verdict = verdict;
    }
}

typedef struct {
    const mc_model *model;
    const mc_request *request;
    mc_schedule *schedule;
    mc_estimate *estimate;
} survey;

static void survey_run(const mc_binding *binding, size_t first, size_t end, void *context) {
    const survey *all = context;
    const mc_model_info *info = &all->model->info;
    mc_schedule *schedule = all->schedule;
    mc_estimate *estimate = all->estimate;
    size_t inputs = end - first, output_floats = 0;
    mc_arena accumulators = {0}, arrays = {0}, blocks = {0};
    for (size_t output = 0; output < info->output_count; output++) {
        const mc_bound *tensor = mc_bound_output(&all->model->plan, binding, output);
        mc_prediction prediction;
        mc_prediction_place(&prediction, info->outputs[output].head, &tensor->shape,
                            draws_of(all->request, MC_OWN_SERIES), &arrays);
        if (schedule->series_count > 1)
            mc_prediction_place(&prediction, info->outputs[output].head, &tensor->shape, 0, &arrays);
        mc_accumulator_place(prediction.layout, &accumulators);
        mc_arena_take(&blocks, mc_block_scratch_bytes(prediction.layout, MC_MAX_ROWS * info->member_count),
                      MC_CACHE_LINE);
        output_floats += tensor->size;
        size_t values = mc_size_mul(inputs, prediction.size);
        estimate->output_values = mc_size_add(estimate->output_values, values);
        estimate->outputs[output].size = mc_size_add(estimate->outputs[output].size, values);
        estimate->outputs[output].positions = mc_size_add(estimate->outputs[output].positions,
                                                          mc_size_mul(inputs, prediction.layout.positions));
    }
    place_observation(info, all->request, NULL, 0, &arrays);
    include_needs(&schedule->needs, &binding->needs);
    schedule->output_floats = mc_size_max(schedule->output_floats, output_floats);
    schedule->accumulator_bytes =
        mc_size_max(schedule->accumulator_bytes, mc_round_up(accumulators.bytes, MC_CACHE_LINE));
    schedule->block_bytes = mc_size_max(schedule->block_bytes, blocks.bytes);
    schedule->prediction_bytes = mc_size_add(schedule->prediction_bytes, mc_size_mul(inputs, arrays.bytes));
    estimate->cost_us +=
        (double)inputs * input_cycles(&binding->needs, output_floats, schedule) / MC_CYCLES_PER_US;
}

static size_t rows_that_fit(size_t row_floats) {
    size_t bytes = mc_size_max(1, row_floats * sizeof(float));
    size_t rows = mc_size_max(BLOCK_BYTES / bytes, mc_size_min(PRODUCT_ROWS, MOST_BYTES / bytes));
    if (rows >= MC_MAX_ROWS)
        return MC_MAX_ROWS;
    return rows >= 4 ? rows / 4 * 4 : mc_size_max(1, rows); /* masks are drawn four samples at a time */
}

/* A sample of a network over images uses each weight at many positions, so its products need no more rows.
 * But a thinned product does, and may be much of the work. */
static bool gains_from_rows(const mc_needs *needs) {
    enum { MANY_CYCLES_A_WEIGHT = 16, SMALL_SHARE = 16 };
    return needs->sample_cycles < MANY_CYCLES_A_WEIGHT * (double)needs->weight_floats ||
           needs->sample_cycles < SMALL_SHARE * needs->thinned_cycles;
}

/* A transformer's weights fit no cache, and one sample is already many rows of a product. Its block need only
 * be long enough to hide the reading of the weights, and short blocks are shared evenly among threads. */
static size_t block_rows(const mc_needs *needs, size_t row_floats) {
    enum { CYCLES_A_WEIGHT = 4 };
    size_t rows = rows_that_fit(row_floats), row_bytes = mc_size_max(1, row_floats * sizeof(float));
    bool weights_fit = needs->weight_floats * sizeof(float) < BLOCK_BYTES;
    if (weights_fit && row_bytes > BLOCK_BYTES) /* a large map: more rows only take memory */
        return 1;
    if (weights_fit && row_bytes > L2_BYTES && !gains_from_rows(needs))
        return 1;
    if (needs->sample_cycles < PART_CYCLES || weights_fit)
        return rows;
    size_t enough =
        mc_round_up((size_t)ceil(CYCLES_A_WEIGHT * (double)needs->weight_floats / needs->sample_cycles), 4);
    size_t room = mc_size_min(MC_MAX_ROWS, MOST_BYTES / row_bytes / 4 * 4);
    return mc_size_min(enough, mc_size_max(rows, room));
}

/* Returns how many blocks a thread should run before it turns to other work: enough that repeating the
 * prefix, as a thread that takes over an input must, is a small share of them. */
static size_t cut_series(mc_series *series, size_t rows, const mc_schedule *schedule) {
    size_t block = mc_size_min(rows, TOLERANCE_BLOCK);
    if (series->tolerance == 0) {
        size_t even_block = mc_ceil_div(series->samples, mc_ceil_div(series->samples, rows));
        block = mc_size_min(rows, mc_round_up(even_block, PRODUCT_ROWS));
    }
    /* Whole groups of masks, where several fit. */
    if (series->balanced_group && block < series->samples && rows >= 2 * (size_t)series->balanced_group)
        block = mc_size_min(mc_round_up(block, series->balanced_group), rows - rows % series->balanced_group);
    series->block = (uint32_t)mc_size_min(block, series->samples);
    double part_cycles = fmax(PART_CYCLES, PREFIX_REPEATS_TO_COVER * schedule->needs.prefix_cycles);
    double blocks =
        ceil(part_cycles / (sample_cycles(&schedule->needs, schedule->output_floats) * series->block));
    series->part_samples = (uint32_t)fmin(series->samples, blocks * series->block);
    series->parts = mc_ceil_div(series->samples, series->part_samples);
    return mc_ceil_div(series->part_samples, series->block);
}

static void group_whole_inputs(mc_schedule *schedule, size_t count) {
    /* A part may run longer for the sake of a prefix that shares its weights among inputs. */
    double fit = PART_CYCLES / input_cycles(&schedule->needs, schedule->output_floats, schedule);
    size_t inputs = (size_t)fmax(1, fmax(fit, fmin(PRODUCT_ROWS, 8 * fit)));
    schedule->part_inputs = mc_size_min(count, inputs > 6 ? mc_round_up(inputs, 6) : inputs);
    schedule->parts = mc_ceil_div(count, schedule->part_inputs);
}

static void split_inputs(mc_schedule *schedule, size_t count, size_t part_blocks) {
    bool can_merge = schedule->accumulator_bytes <= MERGED_BYTES;
    for (mc_series *series = schedule->series; series < schedule->series + schedule->series_count; series++)
        if (series->balanced_group && series->parts > 1 && series->part_samples % series->balanced_group)
            can_merge = false;
    schedule->split = can_merge ? MC_SPLIT_AND_MERGE : MC_SPLIT_IN_TURN;
    schedule->part_inputs = 1;
    for (mc_series *series = schedule->series; series < schedule->series + schedule->series_count; series++) {
        if (schedule->split == MC_SPLIT_IN_TURN) {
            series->part_samples = series->block;
            series->parts = mc_ceil_div(series->samples, series->block);
            schedule->step_parts = part_blocks;
        }
        schedule->parts = mc_size_add(schedule->parts, mc_size_mul(count, series->parts));
    }
}

static void cut(mc_schedule *schedule, size_t count) {
    size_t head_floats = schedule->block_bytes / (MC_MAX_ROWS * sizeof(float));
    size_t rows = block_rows(&schedule->needs, schedule->needs.sampled_floats + head_floats), block = 0,
           part_blocks = 0;
    bool is_split = false;
    for (mc_series *series = schedule->series; series < schedule->series + schedule->series_count; series++) {
        part_blocks = mc_size_max(part_blocks, cut_series(series, rows, schedule));
        block = mc_size_max(block, series->block);
        is_split |= series->parts > 1;
    }
    if (is_split)
        split_inputs(schedule, count, part_blocks);
    else
        group_whole_inputs(schedule, count);
    schedule->group = mc_size_min(schedule->part_inputs, rows_that_fit(schedule->needs.prefix_floats));
    schedule->rows = mc_size_min(rows, schedule->group * block);
}

static mc_series new_series(const mc_model *model, uint32_t samples, mc_sampling sampling, float tolerance) {
    uint32_t members = (uint32_t)model->info.member_count, group = model->plan.group_size;
    assert(samples % members == 0);
    mc_series series = {samples / members, .tolerance = tolerance};
    series.error_group = series.balanced_group = sampling == MC_BALANCED ? group : 0;
    if (members == 1)
        return series;
    /* The members' disagreement cancels within each pass, and would pass for error in an incomplete group. So
     * an ensemble's error goes by single passes, unless it has whole groups of masks, or many. */
    bool by_groups = series.balanced_group && model->info.site_count && series.samples >= 2 * group &&
                     (series.samples % group == 0 || series.samples >= 8 * group);
    series.error_group = by_groups ? members * group : members;
    return series;
}

mc_status mc_schedule_plan(const mc_model *model, const mc_request *request, mc_schedule *schedule,
                           mc_estimate *estimate, mc_error *error) {
    assert(request->count > 0 && request->samples > 0 && (model->plan.fixed || request->shapes));
    if (model->refusal)
        return mc_fail(error, MC_INVALID, "%s", model->refusal);
    *schedule =
        (mc_schedule){.series = {new_series(model, request->samples, request->sampling, request->tolerance)},
                      .series_count = 1,
                      .step_parts = 1};
    if (request->calibration_samples &&
        (request->calibration_samples != request->samples ||
         request->calibration_sampling != request->sampling || request->tolerance > 0))
        schedule->series[schedule->series_count++] =
            new_series(model, request->calibration_samples, request->calibration_sampling, 0);

    memset(estimate, 0,
           offsetof(mc_estimate, outputs) + model->info.output_count * sizeof *estimate->outputs);
    MC_TRY(visit_runs(model, request, survey_run, &(survey){model, request, schedule, estimate}, error));
    cut(schedule, request->count);
    estimate->parts = schedule->parts;
    return MC_OK;
}

typedef struct {
    const mc_model *model;
    const mc_request *request;
    const mc_schedule *schedule;
    mc_results *results;
    size_t next_value;
} placement;

static void place_run(const mc_binding *binding, size_t first, size_t end, void *context) {
    placement *all = context;
    const mc_model_info *info = &all->model->info;
    for (size_t input = first; input < end; input++) {
        all->results->first_values[input] = all->next_value;
        all->next_value += binding->needs.input_floats;
        for (size_t series = 0; series < all->schedule->series_count; series++) {
            mc_prediction *predictions =
                all->results->predictions + (series * all->request->count + input) * info->output_count;
            for (size_t output = 0; output < info->output_count; output++)
                mc_prediction_place(&predictions[output], info->outputs[output].head,
                                    &mc_bound_output(&all->model->plan, binding, output)->shape,
                                    draws_of(all->request, series), &all->results->arena);
            if (series == MC_OWN_SERIES)
                place_observation(info, all->request, predictions, info->output_count, &all->results->arena);
        }
    }
}

mc_status mc_schedule_place(const mc_model *model, const mc_request *request, const mc_schedule *schedule,
                            mc_results *results, mc_error *error) {
    MC_TRY(visit_runs(model, request, place_run, &(placement){model, request, schedule, results, 0}, error));
    assert(results->arena.bytes == schedule->prediction_bytes);
    return MC_OK;
}
