/* Turns `coverage` and `max_error` into thresholds. docs/calibration.md explains both methods. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/calibration/contents.h"

enum { REFER_STARTS = 4 };

/* Rounds up, forgiving the error of a decimal such as 0.99 in binary. */
static double ceil_decimal(double value) {
    return ceil(value * (1 - 1e-12));
}

/* Split conformal prediction. For a map it is conformal risk control (Angelopoulos and others, 2022), with
 * the share of a row's positions that are missed as the loss: a new row counts as all of its scores at once.
 */
static mc_status find_coverage_threshold(const mc_output_calibration *output, double coverage,
                                         float *threshold, mc_error *error) {
    const mc_floats *scores = &output->scores;
    size_t rank = (size_t)ceil_decimal((double)(scores->count + output->scores_per_row) * coverage);
    if (rank > scores->count) {
        double needed = ceil_decimal(1 / (1 - coverage) * (1 - 1e-10)) - 1;
        double period = (double)mc_method_of(output)->fit_period;
        return mc_fail(error, MC_INVALID,
                       "coverage %.12g needs the conformal scores of %.0f rows and the calibration has %zu: "
                       "calibrate on at least %.0f rows, not %zu",
                       coverage, needed, mc_conformal_rows(output), ceil(needed * period / (period - 1)),
                       output->rows);
    }
    *threshold = scores->values[rank - 1];
    return MC_OK;
}

float mc_class_threshold(const mc_output_calibration *output, size_t class_index, double coverage) {
    const float *ends = output->class_ends.values;
    size_t start = class_index ? (size_t)ends[class_index - 1] : 0, count = (size_t)ends[class_index] - start;
    size_t rank = (size_t)ceil_decimal((double)(count + 1) * coverage);
    return rank <= count ? output->class_scores.values[start + rank - 1] : INFINITY;
}

static double log_factorial(double n) {
    int sign;
    return lgamma_r(n + 1, &sign);
}

/* Whether so few `errors` in `rows` have a chance of at most `level` when each row errs at `rate`. */
static bool is_too_few(size_t errors, size_t rows, double rate, double level) {
    double k = (double)errors, n = (double)rows, shortfall = n * rate - k;
    if (shortfall <= 0)
        return false;
    if (shortfall * shortfall > 10 * n * rate)
        return true; /* Chernoff's bound is below e^-5, and so below every level in use */
    double term = exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) + k * log(rate) +
                      (n - k) * log1p(-rate));
    double tail = term;
    for (size_t i = errors; i > 0 && term > tail * 1e-12; i--) {
        term *= (double)i * (1 - rate) / ((double)(rows - i + 1) * rate);
        tail += term;
    }
    return tail <= level;
}

/* The fewest rows that, all being right, show an error rate under `rate` at `level`. */
static double rows_to_show(double rate, double level) {
    return ceil(log(level) / log1p(-rate));
}

/* The fallback procedure: binomial tests of ever more rows, in order of uncertainty. Each start brings a
 * share of the risk; a test that passes hands all it has to the next, and one that fails loses it. Between
 * two errors the evidence only grows, so it is enough to test at the starts and at the errors. */
static float find_refer_threshold(const mc_output_calibration *output, double max_error) {
    const mc_floats *ranks = &output->error_ranks;
    double rows = (double)output->rows, share = MC_REFER_RISK / REFER_STARTS;
    double first = fmin(rows_to_show(max_error, share), rows);
    size_t starts[REFER_STARTS + 1] = {[REFER_STARTS] = SIZE_MAX};
    for (int i = 0; i < REFER_STARTS; i++)
        starts[i] = (size_t)(first * pow(rows / first, (double)i / REFER_STARTS));

    float threshold = 0;
    double level = 0;
    size_t started = 0, errors = 0;
    for (size_t kept = starts[0]; kept <= output->rows;) {
        for (; starts[started] <= kept; started++)
            level += share;
        while (errors < ranks->count && (size_t)ranks->values[errors] <= kept)
            errors++;
        bool passed = is_too_few(errors, kept, max_error, level);
        if (passed)
            threshold = errors < ranks->count ? output->error_uncertainties.values[errors] : INFINITY;
        else
            level = 0;
        bool goes_on = passed && errors < ranks->count;
        kept = mc_size_min(starts[started], goes_on ? (size_t)ranks->values[errors] : SIZE_MAX);
    }
    return threshold;
}

static mc_status check_request(const mc_calibration *calibration, const char *name, double value,
                               mc_error *error) {
    if (!(value > 0 && value < 1))
        return mc_fail(error, MC_INVALID, "%s must be above 0 and below 1, not %g", name, value);
    if (!calibration)
        return mc_fail(
            error, MC_INVALID,
            "%s needs a calibration: make one with `mcdrop calibrate` and give it to {@calibration}", name);
    if (!mc_calibration_has_labels(calibration))
        return mc_fail(error, MC_INVALID,
                       "%s needs a calibration on labelled rows, and this one was made without labels", name);
    return MC_OK;
}

static mc_status refuse_task(const mc_calibration *calibration, const char *name, mc_error *error) {
    const mc_output_calibration *first = &calibration->outputs[0];
    return mc_fail(error, MC_INVALID, "%s is not available for a %s model; use %s", name,
                   mc_task_name(first->form.task),
                   mc_method_of(first)->score ? "coverage" : "its calibrated_probabilities");
}

static mc_status guarantee_coverage(mc_guarantees *guarantees, double coverage, mc_error *error) {
    const mc_calibration *calibration = guarantees->calibration;
    MC_TRY(check_request(calibration, "coverage", coverage, error));
    for (size_t i = 0; i < calibration->output_count; i++) {
        if (!mc_method_of(&calibration->outputs[i])->score)
            continue;
        MC_TRY(find_coverage_threshold(&calibration->outputs[i], coverage,
                                       &guarantees->thresholds[i].coverage, error));
        guarantees->has_coverage = true;
    }
    return guarantees->has_coverage ? MC_OK : refuse_task(calibration, "coverage", error);
}

static mc_status guarantee_max_error(mc_guarantees *guarantees, double max_error, mc_error *error) {
    const mc_calibration *calibration = guarantees->calibration;
    MC_TRY(check_request(calibration, "max_error", max_error, error));
    double needed = rows_to_show(max_error, MC_REFER_RISK);
    for (size_t i = 0; i < calibration->output_count; i++) {
        const mc_output_calibration *output = &calibration->outputs[i];
        if (!mc_method_of(output)->can_refer)
            continue;
        if (needed > (double)output->rows)
            return mc_fail(error, MC_INVALID,
                           "max_error %g needs a calibration on at least %.0f rows, not %zu", max_error,
                           needed, output->rows);
        guarantees->thresholds[i].refer = find_refer_threshold(output, max_error);
        guarantees->has_max_error = true;
    }
    return guarantees->has_max_error ? MC_OK : refuse_task(calibration, "max_error", error);
}

mc_status mc_calibration_guarantee(const mc_calibration *calibration, double coverage, double max_error,
                                   mc_guarantees *guarantees, mc_error *error) {
    *guarantees = (mc_guarantees){.calibration = calibration};
    if (coverage != 0)
        MC_TRY(guarantee_coverage(guarantees, coverage, error));
    if (max_error != 0)
        MC_TRY(guarantee_max_error(guarantees, max_error, error));
    return MC_OK;
}

mc_status mc_guarantee_each_class(mc_guarantees *guarantees, double coverage, mc_error *error) {
    if (!guarantees->has_coverage)
        return mc_fail(error, MC_INVALID, "coverage_by needs coverage too");
    for (size_t i = 0; i < guarantees->calibration->output_count; i++) {
        const mc_output_calibration *output = &guarantees->calibration->outputs[i];
        if (mc_method_of(output) != &mc_calibrate_classes)
            continue;
        if (output->form.is_map)
            return mc_fail(error, MC_INVALID, "coverage by class is not available for a map");
        if (output->class_ends.count == 0)
            return mc_fail(error, MC_INVALID,
                           "this calibration has no scores by class; make it again with `mcdrop calibrate`");
        guarantees->coverage_by_class = coverage;
    }
    return guarantees->coverage_by_class > 0
               ? MC_OK
               : mc_fail(error, MC_INVALID, "coverage by class is for classification");
}

bool mc_guarantees_have_coverage(const mc_guarantees *guarantees, size_t output) {
    return guarantees->has_coverage && mc_method_of(&guarantees->calibration->outputs[output])->score;
}

bool mc_guarantees_have_refer(const mc_guarantees *guarantees, size_t output) {
    return guarantees->has_max_error && mc_method_of(&guarantees->calibration->outputs[output])->can_refer;
}
