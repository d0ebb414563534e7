#include "core/calibration/summary.h"

#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/sizes.h"
#include "core/calibration/contents.h"

/* The least max_error, to four decimals, that leaves some answers unreferred; or 1. */
static double least_useful_max_error(const mc_calibration *calibration, size_t output) {
    const int steps = 10000;
    for (int step = 1; step < steps; step++) {
        double max_error = (double)step / steps;
        mc_guarantees guarantees;
        mc_error too_few_rows;
        if (mc_calibration_guarantee(calibration, 0, max_error, &guarantees, &too_few_rows) == MC_OK &&
            guarantees.thresholds[output].refer > 0)
            return max_error;
    }
    return 1;
}

static void write_limits(const mc_calibration *calibration, size_t output, mc_buffer *text) {
    enum { MOST_LISTED = 10 };
    const mc_output_calibration *part = &calibration->outputs[output];
    const mc_floats *temperatures = &part->temperatures;
    size_t conformal_rows = mc_conformal_rows(part);
    mc_buffer_printf(text, "%zu rows, %u samples each\n", part->rows, calibration->samples);
    if (temperatures->count) {
        mc_buffer_puts(text, "temperature");
        for (size_t i = 0; i < mc_size_min(temperatures->count, MOST_LISTED); i++)
            mc_buffer_printf(text, "%s %.3f", i ? "," : "", temperatures->values[i]);
        mc_buffer_printf(text, "%s, from %zu rows\n", temperatures->count > MOST_LISTED ? ", ..." : "",
                         part->rows - conformal_rows);
    }
    if (conformal_rows == 0)
        return;
    mc_buffer_printf(text, "coverage may be up to %.4f, from %zu rows\n",
                     floor(1e4 * (double)conformal_rows / (double)(conformal_rows + 1)) / 1e4,
                     conformal_rows);
    if (part->form.is_map)
        mc_buffer_puts(text,
                       "the guarantees are for a position, on average over an input's positions, and not "
                       "for a whole input\n");
    if (!mc_method_of(part)->can_refer)
        return;
    const char *unit = part->form.is_map ? "position" : "row";
    double least = least_useful_max_error(calibration, output);
    if (least < 1)
        mc_buffer_printf(text, "max_error may be down to %.4f, and a lower one refers every %s", least, unit);
    else
        mc_buffer_printf(text, "any max_error refers every %s", unit);
    mc_buffer_printf(text, "; %zu %s answered wrongly\n", part->error_ranks.count,
                     part->form.is_map ? "of the rows' random positions, one each, were" : "rows were");
}

typedef double cost_function(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                             void *room);

static double set_size(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                       void *room) {
    return (double)mc_prediction_set(guarantees, output, prediction, 0, room);
}

static double interval_width(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                             void *room) {
    float *ends = room;
    mc_prediction_interval(guarantees, output, prediction, ends);
    double total = 0;
    for (size_t i = 0; i < prediction->size; i++)
        total += (double)ends[2 * i + 1] - ends[2 * i];
    return total / (double)prediction->size;
}

static double percent_referred(const mc_guarantees *guarantees, size_t output,
                               const mc_prediction *prediction, void *room) {
    (void)room;
    return 100 * mc_prediction_refer(guarantees, output, prediction, 0);
}

/* NaN without memory. */
static double mean_cost(const mc_guarantees *guarantees, size_t output, const mc_examples *examples,
                        cost_function *cost) {
    size_t width = examples->form.width, count = examples->rows * examples->per_row;
    float *room = calloc(2 * width, sizeof *room);
    double total = room ? 0 : NAN;
    for (size_t i = 0; room && i < count; i++) {
        mc_example example = mc_example_at(examples, i);
        uint32_t likeliest = (uint32_t)mc_floats_argmax(example.mean, width);
        mc_prediction prediction = {.size = width,
                                    .predicted_class = &likeliest,
                                    .calibration_mean = example.mean,
                                    .calibration_std = example.std};
        total += cost(guarantees, output, &prediction, room);
    }
    free(room);
    return total / (double)count;
}

static void write_costs(const mc_calibration *calibration, size_t output, const mc_examples *examples,
                        mc_buffer *text) {
    static const double coverages[] = {0.8, 0.9, 0.95, 0.99}, max_errors[] = {0.1, 0.05, 0.02, 0.01};
    bool has_sets = mc_method_of(&calibration->outputs[output]) == &mc_calibrate_classes;
    mc_guarantees guarantees;
    mc_error too_few_rows;
    for (size_t i = 0; i < MC_COUNT(coverages); i++)
        if (mc_calibration_guarantee(calibration, coverages[i], 0, &guarantees, &too_few_rows) == MC_OK &&
            mc_guarantees_have_coverage(&guarantees, output))
            mc_buffer_printf(text, "  coverage=%-5g  mean %s %.4g\n", coverages[i],
                             has_sets ? "set size" : "interval width",
                             mean_cost(&guarantees, output, examples, has_sets ? set_size : interval_width));
    for (size_t i = 0; i < MC_COUNT(max_errors); i++)
        if (mc_calibration_guarantee(calibration, 0, max_errors[i], &guarantees, &too_few_rows) == MC_OK &&
            mc_guarantees_have_refer(&guarantees, output))
            mc_buffer_printf(text, "  max_error=%-4g  %.1f%% referred\n", max_errors[i],
                             mean_cost(&guarantees, output, examples, percent_referred));
}

/* Half of a class's rows give scores, and coverage c needs c / (1 - c) of those. */
static void write_rarest_class(const mc_output_calibration *output, mc_buffer *text) {
    const float *ends = output->class_ends.values;
    size_t rarest = 0;
    double fewest = INFINITY;
    for (size_t c = 0; c < output->class_ends.count; c++) {
        double count = ends[c] - (c ? ends[c - 1] : 0);
        if (count < fewest) {
            fewest = count;
            rarest = c;
        }
    }
    if (output->class_ends.count)
        mc_buffer_printf(
            text,
            "with coverage_by=class, class %zu is in every set above coverage %.4f; a class needs about "
            "18 rows for 0.9, and 198 for 0.99\n",
            rarest, floor(1e4 * fewest / (fewest + 1)) / 1e4);
}

void mc_calibration_summarise(const mc_calibration *calibration, size_t output, const mc_examples *examples,
                              mc_buffer *text) {
    write_limits(calibration, output, text);
    write_costs(calibration, output, examples, text);
    write_rarest_class(&calibration->outputs[output], text);
}
