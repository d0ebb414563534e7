/* How well each measure of uncertainty sets wrong answers and foreign inputs apart. */
#include <math.h>

#include "core/base/floats.h"
#include "core/scoring/scorer.h"

enum { HISTOGRAM_BINS = 24 };
enum { RIGHT, WRONG, FOREIGN, GROUP_COUNT };

/* A multilabel row is wrong when any label is. No regression row is. */
static bool is_wrong(const mc_scorer *scorer, size_t row, mc_measure measure) {
    const mc_targets *targets = scorer->targets;
    bool deterministic = measure == MC_DETERMINISTIC_ENTROPY || measure == MC_DETERMINISTIC_LOW_CONFIDENCE;
    const float *answer =
        mc_outcome_floats(deterministic ? &scorer->outcomes->deterministic : &scorer->outcomes->mean) +
        row * targets->size;
    if (targets->task == MC_TASK_CLASSIFICATION)
        return mc_floats_argmax(answer, targets->size) != targets->classes[row];
    for (size_t i = 0; targets->task == MC_TASK_MULTILABEL && i < targets->size; i++)
        if ((answer[i] > 0.5) != (targets->values[row * targets->size + i] != 0))
            return true;
    return false;
}

/* Takes cases whose loss is their group. */
static void put_histogram(mc_scorer *scorer, size_t count, json_t *result) {
    double high = 0;
    for (size_t i = 0; i < count; i++)
        high = fmax(high, scorer->cases[i].uncertainty);
    size_t bins[GROUP_COUNT][HISTOGRAM_BINS] = {{0}};
    for (size_t i = 0; i < count; i++) {
        double place = high > 0 ? fmax(scorer->cases[i].uncertainty / high * HISTOGRAM_BINS, 0) : 0;
        bins[(size_t)scorer->cases[i].loss][(size_t)fmin(place, HISTOGRAM_BINS - 1)]++;
    }
    bool regression = scorer->targets->task == MC_TASK_REGRESSION;
    const char *keys[GROUP_COUNT] = {regression ? "data" : "right", regression ? NULL : "wrong",
                                     scorer->foreign ? "ood" : NULL};
    json_t *histogram = mc_score_put(scorer, result, "histogram", json_object());
    mc_score_real(scorer, histogram, "high", high);
    for (size_t group = 0; group < GROUP_COUNT; group++) {
        json_t *list = keys[group] ? mc_score_put(scorer, histogram, keys[group], json_array()) : NULL;
        for (size_t i = 0; list && i < HISTOGRAM_BINS; i++)
            mc_score_count(scorer, list, NULL, bins[group][i]);
    }
}

static void score_measure(mc_scorer *scorer, mc_measure measure, json_t *result) {
    mc_case *cases = scorer->cases;
    size_t rows = scorer->outcomes->rows, count = rows + (scorer->foreign ? scorer->foreign->rows : 0);
    for (size_t i = 0; i < rows; i++)
        cases[i] = (mc_case){mc_outcome_measure(scorer->outcomes, i, measure),
                             is_wrong(scorer, i, measure) ? WRONG : RIGHT};
    for (size_t i = rows; i < count; i++)
        cases[i] = (mc_case){mc_outcome_measure(scorer->foreign, i - rows, measure), FOREIGN};
    put_histogram(scorer, count, result);
    if (scorer->targets->task != MC_TASK_REGRESSION) {
        mc_cases_sort(cases, rows);
        mc_score_real(scorer, result, "error_auroc", mc_cases_auroc(cases, rows));
    }
    if (scorer->foreign) {
        for (size_t i = 0; i < count; i++)
            cases[i].loss = i >= rows;
        mc_cases_sort(cases, count);
        mc_score_real(scorer, result, "ood_auroc", mc_cases_auroc(cases, count));
    }
}

void mc_score_measures(mc_scorer *scorer, json_t *result) {
    json_t *measures = mc_score_put(scorer, result, "measures", json_object());
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++)
        if (mc_measure_applies(measure, scorer->outcomes->task, scorer->outcomes->samples))
            score_measure(scorer, measure,
                          mc_score_put(scorer, measures, mc_measure_name(measure), json_object()));
}
