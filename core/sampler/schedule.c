#include "core/sampler/schedule.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"

enum {
    PART_CYCLES = 1000 * MC_CYCLES_PER_US,
    BLOCK_BYTES = 6 << 20, /* a block's tensors should stay in cache */
    MOST_BYTES = 64 << 20, /* but may take this much to have rows for a matrix product */
    TOLERANCE_BLOCK = 32,  /* samples between looks at the mean */
    PRODUCT_ROWS = 12,     /* whole groups of the dense kernel, and whole quads of masks */
};

static void include_needs(mc_needs *most, const mc_needs *needs) {
    most->prefix_floats = mc_size_max(most->prefix_floats, needs->prefix_floats);
    most->sampled_floats = mc_size_max(most->sampled_floats, needs->sampled_floats);
    most->mask_words = mc_size_max(most->mask_words, needs->mask_words);
    most->mask_count = needs->mask_count;
    most->scratch_bytes = mc_size_max(most->scratch_bytes, needs->scratch_bytes);
    most->output_floats = mc_size_max(most->output_floats, needs->output_floats);
    most->prefix_cycles = fmax(most->prefix_cycles, needs->prefix_cycles);
    most->sample_cycles = fmax(most->sample_cycles, needs->sample_cycles);
}

/* The statistics cost a little for each entry of each sample. */
static double sample_cycles(const mc_needs *needs) {
    return needs->sample_cycles + 20 + 6 * (double)needs->output_floats;
}

static double input_cycles(const mc_needs *needs, const mc_schedule *schedule) {
    double samples = 1.0 + schedule->passes[0].samples + schedule->passes[1].samples;
    return 1000 + needs->prefix_cycles + samples * sample_cycles(needs);
}

/* `spare` is room for a binding, when the model has open axes. */
static mc_status survey_inputs(const mc_model *model, const mc_request *request, mc_schedule *schedule,
                               mc_extent *extents, mc_binding *spare, mc_error *error) {
    const mc_binding *binding = spare ? spare : model->plan.fixed;
    size_t first_value = 0;
    for (size_t i = 0, end; i < request->count; i = end) {
        end = spare ? i + 1 : request->count;
        while (end < request->count && mc_shape_equal(&request->shapes[i], &request->shapes[end]))
            end++;
        if (spare)
            MC_TRY(mc_bind(&model->plan, &request->shapes[i], spare, error));
        size_t entries = binding->needs.output_floats + (model->head == MC_HEAD_BINARY);
        include_needs(&schedule->needs, &binding->needs);
        schedule->entries = mc_size_max(schedule->entries, entries);
        schedule->output_values = mc_size_add(schedule->output_values, mc_size_mul(end - i, entries));
        schedule->cost_us += (double)(end - i) * input_cycles(&binding->needs, schedule) / MC_CYCLES_PER_US;
        for (size_t j = i; extents && j < end; j++) {
            extents[j] = (mc_extent){first_value, entries};
            first_value += binding->values[model->plan.graph->input].size;
        }
    }
    return MC_OK;
}

static size_t rows_that_fit(size_t row_floats) {
    size_t bytes = mc_size_max(1, row_floats * sizeof(float));
    size_t rows = mc_size_max(BLOCK_BYTES / bytes, mc_size_min(PRODUCT_ROWS, MOST_BYTES / bytes));
    return rows >= MC_MAX_ROWS ? MC_MAX_ROWS : rows >= 4 ? rows / 4 * 4 : mc_size_max(1, rows);
}

static void cut_pass(mc_pass *pass, size_t rows, const mc_needs *needs) {
    size_t most = pass->tolerance > 0 ? mc_size_min(rows, TOLERANCE_BLOCK) : rows;
    size_t even = mc_ceil_div(pass->samples, mc_ceil_div(pass->samples, most));
    size_t block = pass->tolerance > 0 ? most : mc_size_min(most, mc_round_up(even, PRODUCT_ROWS));
    pass->block = (uint32_t)mc_size_min(block, pass->samples);
    /* A thread that takes over an input repeats its prefix, which should be a small share of a part. */
    double blocks = fmax(PART_CYCLES, 4 * needs->prefix_cycles) / (sample_cycles(needs) * pass->block);
    pass->part_samples = (uint32_t)fmin(pass->samples, ceil(blocks) * pass->block);
    pass->parts = mc_ceil_div(pass->samples, pass->part_samples);
}

static void cut(mc_schedule *schedule, size_t count) {
    const mc_needs *needs = &schedule->needs;
    size_t rows = rows_that_fit(needs->sampled_floats + 2 * schedule->entries), block = 0, parts = 0;
    for (size_t i = 0; i < schedule->pass_count; i++) {
        cut_pass(&schedule->passes[i], rows, needs);
        block = mc_size_max(block, schedule->passes[i].block);
        parts += schedule->passes[i].parts;
    }
    schedule->split = parts > schedule->pass_count;
    schedule->part_inputs = 1;
    if (!schedule->split) {
        /* A part may run longer for the sake of a prefix that shares its weights among inputs. */
        double fit = PART_CYCLES / input_cycles(needs, schedule);
        size_t inputs = (size_t)fmax(1, fmax(fit, fmin(PRODUCT_ROWS, 8 * fit)));
        schedule->part_inputs = mc_size_min(count, inputs > 6 ? mc_round_up(inputs, 6) : inputs);
    }
    schedule->parts = schedule->split ? mc_size_mul(count, parts) : mc_ceil_div(count, schedule->part_inputs);
    schedule->group = mc_size_min(schedule->part_inputs, rows_that_fit(needs->prefix_floats));
    schedule->rows = mc_size_min(rows, schedule->group * block);
}

mc_status mc_schedule_plan(const mc_model *model, const mc_request *request, mc_schedule *schedule,
                           mc_extent *extents, mc_error *error) {
    if (model->refusal)
        return mc_fail(error, MC_INVALID, "%s", model->refusal);
    if (request->count == 0 || request->samples == 0 || (!model->plan.fixed && !request->shapes))
        return mc_fail(error, MC_INVALID, "a request needs an input, its shape and a sample");
    *schedule =
        (mc_schedule){.passes = {{request->samples, .tolerance = request->tolerance}}, .pass_count = 1};
    if (request->calibration_samples &&
        (request->calibration_samples != request->samples || request->tolerance > 0))
        schedule->passes[schedule->pass_count++].samples = request->calibration_samples;

    mc_binding *spare = NULL;
    if (!model->plan.fixed && !(spare = malloc(mc_binding_bytes(&model->plan))))
        return mc_fail_memory(error);
    mc_status status = survey_inputs(model, request, schedule, extents, spare, error);
    free(spare);
    if (status == MC_OK)
        cut(schedule, request->count);
    return status;
}
