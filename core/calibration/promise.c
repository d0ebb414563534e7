/* Turns `coverage` and `max_error` into thresholds. docs/uncertainty.md explains both methods. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/calibration/contents.h"

enum { REFER_STARTS = 4 };

/* One row in this many gives no conformal score. A temperature needs errors, which are rare. */
static size_t fit_period(mc_task task) {
    return task == MC_TASK_MULTILABEL ? 1 : task == MC_TASK_CLASSIFICATION ? 2 : 5;
}

size_t mc_conformal_rows(mc_task task, size_t rows) {
    return rows - mc_ceil_div(rows, fit_period(task));
}

/* Rounds up, forgiving the error of a decimal such as 0.99 in binary. */
static double ceil_decimal(double value) {
    return ceil(value * (1 - 1e-12));
}

static mc_status find_coverage_threshold(const mc_calibration *calibration, double coverage,
                                         double *threshold, mc_error *error) {
    const mc_floats *scores = &calibration->scores;
    size_t rank = (size_t)ceil_decimal((double)(scores->count + 1) * coverage);
    if (rank > scores->count) {
        double needed = ceil_decimal(1 / (1 - coverage) * (1 - 1e-10)) - 1;
        double period = (double)fit_period(calibration->task);
        return mc_fail(error, MC_INVALID,
                       "coverage %.12g needs %.0f conformal scores and the calibration has %zu: "
                       "calibrate on at least %.0f rows, not %zu",
                       coverage, needed, scores->count, ceil(needed * period / (period - 1)),
                       calibration->rows);
    }
    *threshold = scores->values[rank - 1];
    return MC_OK;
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

/* The fallback procedure: binomial tests of ever more rows, in order of doubt. Each start brings a share of
 * the risk; a test that passes hands all it has to the next, and one that fails loses it. Between two errors
 * the evidence only grows, so it is enough to test at the starts and at the errors. */
static double find_refer_threshold(const mc_calibration *calibration, double max_error) {
    const mc_floats *ranks = &calibration->error_ranks;
    double rows = (double)calibration->rows, share = MC_REFER_RISK / REFER_STARTS;
    double first = fmin(rows_to_show(max_error, share), rows);
    size_t starts[REFER_STARTS + 1] = {[REFER_STARTS] = SIZE_MAX};
    for (int i = 0; i < REFER_STARTS; i++)
        starts[i] = (size_t)(first * pow(rows / first, (double)i / REFER_STARTS));

    double threshold = 0, level = 0;
    size_t started = 0, errors = 0;
    for (size_t kept = starts[0]; kept <= calibration->rows;) {
        for (; starts[started] <= kept; started++)
            level += share;
        while (errors < ranks->count && (size_t)ranks->values[errors] <= kept)
            errors++;
        bool passed = is_too_few(errors, kept, max_error, level);
        if (passed)
            threshold = errors < ranks->count ? calibration->error_doubts.values[errors] : INFINITY;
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
            "%s needs a calibration: make one with `mcdrop calibrate` and give it to --calibration", name);
    if (calibration->task == MC_TASK_MULTILABEL)
        return mc_fail(error, MC_INVALID,
                       "%s is not available for a multilabel model; use its calibrated_probabilities", name);
    return MC_OK;
}

mc_status mc_calibration_promise(const mc_calibration *calibration, double coverage, double max_error,
                                 mc_promises *promises, mc_error *error) {
    *promises = (mc_promises){
        .calibration = calibration, .has_coverage = coverage != 0, .has_max_error = max_error != 0};
    if (promises->has_coverage) {
        MC_TRY(check_request(calibration, "coverage", coverage, error));
        MC_TRY(find_coverage_threshold(calibration, coverage, &promises->coverage_threshold, error));
    }
    if (promises->has_max_error) {
        MC_TRY(check_request(calibration, "max_error", max_error, error));
        if (calibration->task != MC_TASK_CLASSIFICATION)
            return mc_fail(error, MC_INVALID, "max_error is for classification; for regression use coverage");
        double needed = rows_to_show(max_error, MC_REFER_RISK);
        if (needed > (double)calibration->rows)
            return mc_fail(error, MC_INVALID,
                           "max_error %g needs a calibration on at least %.0f rows, not %zu", max_error,
                           needed, calibration->rows);
        promises->refer_threshold = find_refer_threshold(calibration, max_error);
    }
    return MC_OK;
}
