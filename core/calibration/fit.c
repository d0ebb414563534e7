#include "core/calibration/fit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/shuffle.h"
#include "core/base/sizes.h"
#include "core/calibration/contents.h"

typedef struct {
    const float *mean, *std;
    const mc_targets *targets;
    size_t *order; /* the rows, shuffled: a file may be sorted by class */
    size_t fit_rows;
    mc_calibration *calibration;
} fitting;

static mc_status make_list(mc_floats *list, size_t count, mc_error *error) {
    *list = (mc_floats){calloc(count + 1, sizeof *list->values), count};
    return list->values ? MC_OK : mc_fail_memory(error);
}

/* The derivative of one row's NLL by the inverse temperature. */
static double nll_slope(const fitting *fit, size_t row, size_t label, double inverse) {
    size_t size = fit->targets->size;
    const float *mean = fit->mean + row * size;
    if (fit->targets->task == MC_TASK_MULTILABEL) {
        double odds = mc_log_odds(mean[label]);
        return odds * (1 / (1 + exp(-inverse * odds)) - fit->targets->values[row * size + label]);
    }
    double largest = mc_log_probability(mean[mc_floats_argmax(mean, size)]), total = 0, weighted = 0;
    for (size_t i = 0; i < size; i++) {
        double logarithm = mc_log_probability(mean[i]), weight = exp(inverse * (logarithm - largest));
        total += weight;
        weighted += weight * logarithm;
    }
    return weighted / total - mc_log_probability(mean[fit->targets->classes[row]]);
}

/* The NLL is convex in the inverse temperature b, so bisection finds its least. Rows without an error would
 * drive b to infinity; the penalty b - log b, least at 1 and worth about one row, holds it back. */
static float fit_temperature(const fitting *fit, size_t label) {
    double low = 1e-3, high = 1e3;
    while (high > low * (1 + 1e-5)) {
        double middle = sqrt(low * high), slope = 1 - 1 / middle;
        for (size_t i = 0; i < fit->fit_rows; i++)
            slope += nll_slope(fit, fit->order[i], label, middle);
        *(slope > 0 ? &high : &low) = middle;
    }
    return (float)(1 / low);
}

static mc_status fit_temperatures(const fitting *fit, size_t count, mc_error *error) {
    MC_TRY(make_list(&fit->calibration->temperatures, count, error));
    for (size_t label = 0; label < count; label++)
        fit->calibration->temperatures.values[label] = fit_temperature(fit, label);
    return MC_OK;
}

static float usable_or_one(double value) {
    return value >= FLT_MIN ? (float)fmin(value, FLT_MAX) : 1;
}

/* The floor stands for noise in the data, which dropout doesn't see. The scale makes outputs comparable. */
static mc_status fit_spreads(const fitting *fit, mc_error *error) {
    size_t size = fit->targets->size;
    MC_TRY(make_list(&fit->calibration->floors, size, error));
    MC_TRY(make_list(&fit->calibration->scales, size, error));
    for (size_t output = 0; output < size; output++) {
        double std_sum = 0, miss_sum = 0;
        for (size_t i = 0; i < fit->fit_rows; i++)
            std_sum += fit->std[fit->order[i] * size + output];
        float std_floor = usable_or_one(0.5 * std_sum / (double)fit->fit_rows);
        for (size_t i = 0; i < fit->fit_rows; i++) {
            size_t at = fit->order[i] * size + output;
            miss_sum +=
                fabs((double)fit->mean[at] - fit->targets->values[at]) / ((double)fit->std[at] + std_floor);
        }
        fit->calibration->floors.values[output] = std_floor;
        fit->calibration->scales.values[output] = usable_or_one(miss_sum / (double)fit->fit_rows);
    }
    return MC_OK;
}

static float conformal_score(const fitting *fit, size_t row) {
    size_t size = fit->targets->size, first = row * size;
    if (fit->targets->task == MC_TASK_CLASSIFICATION) {
        mc_tempered tempered = mc_temper(fit->calibration, fit->mean + first, size);
        return mc_class_score(&tempered, fit->targets->classes[row]);
    }
    double worst = 0;
    for (size_t i = 0; i < size; i++)
        worst = fmax(worst, fabs((double)fit->mean[first + i] - fit->targets->values[first + i]) /
                                mc_output_spread(fit->calibration, i, fit->std[first + i]));
    return nextafterf((float)fmin(worst, FLT_MAX / 2), INFINITY); /* rounding must not narrow an interval */
}

static mc_status fit_scores(const fitting *fit, mc_error *error) {
    mc_floats *scores = &fit->calibration->scores;
    MC_TRY(make_list(scores, fit->targets->rows - fit->fit_rows, error));
    for (size_t i = 0; i < scores->count; i++)
        scores->values[i] = conformal_score(fit, fit->order[fit->fit_rows + i]);
    qsort(scores->values, scores->count, sizeof *scores->values, mc_floats_compare);
    return MC_OK;
}

typedef struct {
    float doubt;
    bool wrong;
} verdict;

/* Among equal doubts the errors come first, which can only make the threshold stricter. */
static int compare_verdicts(const void *left, const void *right) {
    const verdict *a = left, *b = right;
    return a->doubt != b->doubt ? mc_floats_compare(&a->doubt, &b->doubt) : b->wrong - a->wrong;
}

static mc_status rank_errors(const fitting *fit, mc_error *error) {
    size_t rows = fit->targets->rows, size = fit->targets->size, errors = 0;
    mc_floats *ranks = &fit->calibration->error_ranks, *doubts = &fit->calibration->error_doubts;
    MC_TRY(make_list(ranks, rows, error));
    MC_TRY(make_list(doubts, rows, error));
    verdict *verdicts = calloc(rows + 1, sizeof *verdicts);
    if (!verdicts)
        return mc_fail_memory(error);
    for (size_t row = 0; row < rows; row++) {
        const float *mean = fit->mean + row * size;
        verdicts[row] =
            (verdict){mc_doubt(mean, size), mc_floats_argmax(mean, size) != fit->targets->classes[row]};
    }
    qsort(verdicts, rows, sizeof *verdicts, compare_verdicts);
    for (size_t i = 0; i < rows; i++)
        if (verdicts[i].wrong) {
            ranks->values[errors] = (float)(i + 1);
            doubts->values[errors++] = verdicts[i].doubt;
        }
    ranks->count = doubts->count = errors;
    free(verdicts);
    return MC_OK;
}

static mc_status fit_all(const fitting *fit, mc_error *error) {
    if (fit->targets->task == MC_TASK_MULTILABEL)
        return fit_temperatures(fit, fit->targets->size, error);
    if (fit->targets->task == MC_TASK_REGRESSION) {
        MC_TRY(fit_spreads(fit, error));
    } else {
        MC_TRY(fit_temperatures(fit, 1, error));
        MC_TRY(rank_errors(fit, error));
    }
    return fit_scores(fit, error);
}

mc_status mc_calibration_fit(const float *mean, const float *std, const mc_targets *targets, uint32_t samples,
                             uint64_t seed, mc_calibration **calibration, mc_error *error) {
    *calibration = NULL;
    size_t rows = targets->rows;
    if (rows < MC_FEWEST_CALIBRATION_ROWS || rows > MC_MAX_CALIBRATION_ROWS)
        return mc_fail(error, MC_INVALID, "a calibration takes from %d to %d rows, and the data has %zu",
                       MC_FEWEST_CALIBRATION_ROWS, MC_MAX_CALIBRATION_ROWS, rows);
    fitting fit = {.mean = mean,
                   .std = std,
                   .targets = targets,
                   .order = calloc(rows, sizeof *fit.order),
                   .fit_rows = rows - mc_conformal_rows(targets->task, rows),
                   .calibration = calloc(1, sizeof *fit.calibration)};
    mc_status status = fit.order && fit.calibration ? MC_OK : mc_fail_memory(error);
    if (status == MC_OK) {
        *fit.calibration = (mc_calibration){.task = targets->task, .samples = samples, .rows = rows};
        mc_shuffle(fit.order, rows, &seed);
        status = fit_all(&fit, error);
    }
    free(fit.order);
    if (status == MC_OK)
        *calibration = fit.calibration;
    else
        mc_calibration_free(fit.calibration);
    return status;
}

/* The least max_error, to four decimals, that leaves some answers unreferred; or 1. */
static double least_useful_max_error(const mc_calibration *calibration) {
    const int steps = 10000;
    for (int step = 1; step < steps; step++) {
        double max_error = (double)step / steps;
        mc_promises promises;
        mc_error too_few_rows;
        if (mc_calibration_promise(calibration, 0, max_error, &promises, &too_few_rows) == MC_OK &&
            promises.refer_threshold > 0)
            return max_error;
    }
    return 1;
}

void mc_calibration_summarise(const mc_calibration *calibration, mc_buffer *text) {
    enum { MOST_LISTED = 10 };
    const mc_floats *temperatures = &calibration->temperatures;
    size_t scores = calibration->scores.count;
    mc_buffer_printf(text, "%zu rows, %u samples each\n", calibration->rows, calibration->samples);
    if (temperatures->count) {
        mc_buffer_puts(text, "temperature");
        for (size_t i = 0; i < mc_size_min(temperatures->count, MOST_LISTED); i++)
            mc_buffer_printf(text, "%s %.3f", i ? "," : "", temperatures->values[i]);
        mc_buffer_printf(text, "%s, from %zu rows\n", temperatures->count > MOST_LISTED ? ", ..." : "",
                         calibration->rows - scores);
    }
    if (scores)
        mc_buffer_printf(text, "coverage may be up to %.4f, from %zu rows\n",
                         floor(1e4 * (double)scores / (double)(scores + 1)) / 1e4, scores);
    if (calibration->task != MC_TASK_CLASSIFICATION)
        return;
    double least = least_useful_max_error(calibration);
    if (least < 1)
        mc_buffer_printf(text, "max_error may be down to %.4f, and a lower one refers every row", least);
    else
        mc_buffer_puts(text, "any max_error refers every row");
    mc_buffer_printf(text, "; %zu rows were answered wrongly\n", calibration->error_ranks.count);
}
