/* Classification: temperature scaling, conformal prediction sets, and the errors that referral goes by. */
#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/shuffle.h"
#include "core/calibration/contents.h"

/* The calibrated distribution of one position. */
typedef struct {
    const float *mean;
    double inverse_temperature, log_total;
} tempered;

static tempered temper(const mc_output_calibration *output, const float *mean) {
    size_t classes = output->form.width;
    double inverse = 1.0 / output->temperatures.values[0];
    double largest = mc_log_probability(mean[mc_floats_argmax(mean, classes)]), total = 0;
    for (size_t i = 0; i < classes; i++)
        total += exp(inverse * (mc_log_probability(mean[i]) - largest));
    return (tempered){mean, inverse, inverse * largest + log(total)};
}

/* -log of the class's calibrated probability. */
static float class_score(const tempered *distribution, size_t index) {
    double weight = distribution->inverse_temperature * mc_log_probability(distribution->mean[index]);
    return (float)fmax(distribution->log_total - weight, 0);
}

/* 1 - the largest mean probability. It owes nothing to the temperature, so the rows that fitted that may also
 * set the threshold for referral. */
static float uncertainty_of(const float *mean, size_t classes) {
    size_t best = mc_floats_argmax(mean, classes);
    double others = 0; /* exact where 1 - mean[best] would round to 0 */
    for (size_t i = 0; i < classes; i++)
        others += i == best ? 0 : mean[i];
    return (float)fmin(others, 1);
}

static double nll_slope(mc_example example, size_t classes, size_t label, double inverse) {
    (void)label;
    const float *mean = example.mean;
    double largest = mc_log_probability(mean[mc_floats_argmax(mean, classes)]), total = 0, weighted = 0;
    for (size_t i = 0; i < classes; i++) {
        double logarithm = mc_log_probability(mean[i]), weight = exp(inverse * (logarithm - largest));
        total += weight;
        weighted += weight * logarithm;
    }
    return weighted / total - mc_log_probability(mean[(size_t)*example.truth]);
}

typedef struct {
    float uncertainty;
    bool wrong;
} verdict;

/* Among equal uncertainties the errors come first, which can only make the threshold stricter. */
static int compare_verdicts(const void *left, const void *right) {
    const verdict *a = left, *b = right;
    if (a->uncertainty != b->uncertainty)
        return mc_floats_compare(&a->uncertainty, &b->uncertainty);
    return b->wrong - a->wrong;
}

/* The binomial tests of referral need independent trials, so a map gives one random position a row. */
static mc_status rank_errors(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    size_t rows = output->rows, classes = output->form.width, errors = 0;
    MC_TRY(mc_floats_new(&output->error_ranks, rows, error));
    MC_TRY(mc_floats_new(&output->error_uncertainties, rows, error));
    verdict *verdicts = calloc(rows + 1, sizeof *verdicts);
    if (!verdicts)
        return mc_fail_memory(error);
    uint64_t random = fitting->seed;
    for (size_t row = 0; row < rows; row++) {
        size_t position = mc_splitmix_next(&random) % output->scores_per_row;
        mc_example example = mc_fitting_example(fitting, row * output->scores_per_row + position);
        verdicts[row] = (verdict){uncertainty_of(example.mean, classes),
                                  mc_floats_argmax(example.mean, classes) != (size_t)*example.truth};
    }
    qsort(verdicts, rows, sizeof *verdicts, compare_verdicts);
    for (size_t i = 0; i < rows; i++)
        if (verdicts[i].wrong) {
            output->error_ranks.values[errors] = (float)(i + 1);
            output->error_uncertainties.values[errors++] = verdicts[i].uncertainty;
        }
    output->error_ranks.count = output->error_uncertainties.count = errors;
    free(verdicts);
    return MC_OK;
}

static float score(const mc_output_calibration *output, mc_example example) {
    tempered distribution = temper(output, example.mean);
    return class_score(&distribution, (size_t)*example.truth);
}

static mc_status group_scores(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    size_t count = mc_conformal_rows(output), classes = output->form.width;
    MC_TRY(mc_floats_new(&output->class_scores, count, error));
    MC_TRY(mc_floats_new(&output->class_ends, classes, error));
    /* A counting sort: each class's count, then its start, which moves on to its end as the scores go in. */
    float *scores = output->class_scores.values, *ends = output->class_ends.values;
    for (size_t i = 0; i < count; i++)
        ends[(size_t)*mc_fitting_example(fitting, fitting->fit_count + i).truth]++;
    for (size_t c = 0, start = 0; c < classes; c++) {
        size_t size = (size_t)ends[c];
        ends[c] = (float)start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        mc_example example = mc_fitting_example(fitting, fitting->fit_count + i);
        scores[(size_t)ends[(size_t)*example.truth]++] = score(output, example);
    }
    for (size_t c = 0, start = 0; c < classes; start = (size_t)ends[c++])
        qsort(scores + start, (size_t)ends[c] - start, sizeof *scores, mc_floats_compare);
    return MC_OK;
}

static mc_status fit(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    MC_TRY(mc_fit_temperatures(fitting, nll_slope, 1, output, error));
    if (!output->form.is_map)
        MC_TRY(group_scores(fitting, output, error));
    return rank_errors(fitting, output, error);
}

static bool is_complete(const mc_output_calibration *output) {
    const mc_floats *ends = &output->class_ends;
    bool ends_fit = ends->count == 0 || (ends->count == output->form.width &&
                                         ends->values[ends->count - 1] == (float)output->class_scores.count);
    return ends_fit && output->temperatures.count == 1 && output->error_ranks.count <= output->rows &&
           output->error_ranks.count == output->error_uncertainties.count;
}

static void calibrate(const mc_output_calibration *output, const float *mean, float *probabilities) {
    tempered distribution = temper(output, mean);
    for (size_t i = 0; i < output->form.width; i++)
        probabilities[i] = expf(-class_score(&distribution, i));
}

/* A temperature needs errors, which are rare, so it takes half of the rows. */
const mc_calibration_method mc_calibrate_classes = {.fit_period = 2,
                                                    .can_refer = true,
                                                    .fit = fit,
                                                    .is_complete = is_complete,
                                                    .score = score,
                                                    .probabilities = calibrate};

size_t mc_prediction_set(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                         size_t position, uint32_t *classes) {
    const mc_output_calibration *part = &guarantees->calibration->outputs[output];
    const float *mean = prediction->calibration_mean + position * part->form.width;
    tempered distribution = temper(part, mean);
    size_t likeliest = mc_floats_argmax(mean, part->form.width), count = 0;
    for (size_t i = 0; i < part->form.width; i++) {
        float threshold = guarantees->coverage_by_class > 0
                              ? mc_class_threshold(part, i, guarantees->coverage_by_class)
                              : guarantees->thresholds[output].coverage;
        if (i == likeliest || i == prediction->predicted_class[position] ||
            class_score(&distribution, i) <= threshold)
            classes[count++] = (uint32_t)i;
    }
    return count;
}

bool mc_prediction_refer(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                         size_t position) {
    size_t classes = guarantees->calibration->outputs[output].form.width;
    const float *mean = prediction->calibration_mean + position * classes;
    if (prediction->verdict && prediction->verdict->is_flagged)
        return true;
    /* The threshold vouches for the class of the calibration's samples. Other `samples` may pick another. */
    return prediction->predicted_class[position] != mc_floats_argmax(mean, classes) ||
           uncertainty_of(mean, classes) >= guarantees->thresholds[output].refer;
}
