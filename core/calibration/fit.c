#include "core/calibration/fit.h"

#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/shuffle.h"
#include "core/base/sizes.h"
#include "core/calibration/contents.h"

/* Of one row of a map. Past that, more positions add little: the rows differ more than their samples do. */
enum { MOST_POSITIONS = 128, MOST_VALUES = 1 << 14 };

static size_t example_floats(const mc_output_form *form) {
    return 2 * form->width + form->truth_width;
}

mc_examples mc_examples_start(mc_output_form form, uint64_t seed) {
    size_t per_row = mc_size_min(MOST_POSITIONS, mc_ceil_div(MOST_VALUES, form.width));
    if (form.positions)
        per_row = mc_size_min(per_row, form.positions);
    return (mc_examples){.form = form, .per_row = per_row, .random = ~seed};
}

/* Stratified sampling: one position from each of `per_row` equal stretches of the labelled ones. */
mc_status mc_examples_add(mc_examples *examples, const mc_prediction *prediction, const float *truth,
                          mc_error *error) {
    const mc_output_form *form = &examples->form;
    size_t labelled = mc_count_labelled(form, truth, prediction->size / form->width);
    if (labelled == 0)
        return MC_OK;
    const float *std = prediction->total_std ? prediction->total_std : prediction->std;
    size_t next = 0, seen = 0; /* positions, and labelled positions, that have been passed */
    for (size_t i = 0; i < examples->per_row; i++) {
        size_t chosen = (i * labelled + mc_splitmix_next(&examples->random) % labelled) / examples->per_row;
        while (seen <= chosen)
            seen += mc_is_labelled(form, truth, next++);
        size_t position = next - 1;
        mc_buffer_append(&examples->values, prediction->mean + position * form->width,
                         form->width * sizeof(float));
        mc_buffer_append(&examples->values, std + position * form->width, form->width * sizeof(float));
        mc_buffer_append(&examples->values, truth + position * form->truth_width,
                         form->truth_width * sizeof(float));
    }
    examples->rows++;
    return examples->values.failed ? mc_fail_memory(error) : MC_OK;
}

void mc_examples_free(mc_examples *examples) {
    mc_buffer_free(&examples->values);
}

mc_example mc_example_at(const mc_examples *examples, size_t index) {
    const float *values = (const float *)examples->values.data + index * example_floats(&examples->form);
    return (mc_example){values, values + examples->form.width, values + 2 * examples->form.width};
}

mc_example mc_fitting_example(const mc_fitting *fitting, size_t index) {
    size_t per_row = fitting->examples->per_row;
    return mc_example_at(fitting->examples, fitting->order[index / per_row] * per_row + index % per_row);
}

/* The NLL is convex in the inverse temperature b, so bisection finds its least. Rows without an error would
 * drive b to infinity; the penalty b - log b, least at 1 and worth about one example, holds it back. */
mc_status mc_fit_temperatures(const mc_fitting *fitting, mc_nll_slope *slope, size_t count,
                              mc_output_calibration *output, mc_error *error) {
    MC_TRY(mc_floats_new(&output->temperatures, count, error));
    for (size_t label = 0; label < count; label++) {
        double low = 1e-3, high = 1e3;
        while (high > low * (1 + 1e-5)) {
            double middle = sqrt(low * high), total = 1 - 1 / middle;
            for (size_t i = 0; i < fitting->fit_count; i++)
                total += slope(mc_fitting_example(fitting, i), output->form.width, label, middle);
            if (total > 0)
                high = middle;
            else
                low = middle;
        }
        output->temperatures.values[label] = (float)(1 / low);
    }
    return MC_OK;
}

static mc_status run_method(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    const mc_calibration_method *method = mc_method_of(output);
    MC_TRY(method->fit(fitting, output, error));
    mc_floats *scores = &output->scores;
    MC_TRY(mc_floats_new(scores, mc_conformal_rows(output) * output->scores_per_row, error));
    for (size_t i = 0; i < scores->count; i++)
        scores->values[i] = method->score(output, mc_fitting_example(fitting, fitting->fit_count + i));
    qsort(scores->values, scores->count, sizeof *scores->values, mc_floats_compare);
    return MC_OK;
}

static mc_status fit_output(const mc_examples *examples, uint64_t seed, mc_output_calibration *output,
                            mc_error *error) {
    size_t rows = examples->rows, most_rows = MC_MAX_CALIBRATION_ROWS / examples->per_row;
    if (rows < MC_FEWEST_CALIBRATION_ROWS || rows > most_rows)
        return mc_fail(error, MC_INVALID, "a calibration takes from %d to %zu rows, and the data has %zu",
                       MC_FEWEST_CALIBRATION_ROWS, most_rows, rows);
    *output =
        (mc_output_calibration){.form = examples->form, .rows = rows, .scores_per_row = examples->per_row};
    mc_fitting fitting = {.examples = examples,
                          .order = calloc(rows, sizeof *fitting.order),
                          .fit_count = (rows - mc_conformal_rows(output)) * examples->per_row,
                          .seed = seed};
    if (!fitting.order)
        return mc_fail_memory(error);
    mc_shuffle(fitting.order, rows, &fitting.seed);
    mc_status status = run_method(&fitting, output, error);
    free(fitting.order);
    return status;
}

mc_status mc_calibration_fit(const mc_examples *outputs, size_t output_count, const mc_request *request,
                             mc_calibration **calibration, mc_error *error) {
    mc_calibration *result = mc_calibration_new(output_count);
    *calibration = NULL;
    if (!result)
        return mc_fail_memory(error);
    result->samples = output_count ? request->samples : 0;
    result->sampling = request->sampling;
    for (size_t i = 0; i < output_count; i++)
        if (fit_output(&outputs[i], request->seed, &result->outputs[i], error) != MC_OK) {
            mc_calibration_free(result);
            return error->status;
        }
    *calibration = result;
    return MC_OK;
}
