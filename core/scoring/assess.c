#include <math.h>
#include <stdlib.h>

#include "core/scoring/scorer.h"

json_t *mc_score_put(mc_scorer *scorer, json_t *parent, const char *key, json_t *value) {
    if ((key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) == 0)
        return value;
    scorer->failed = true;
    return NULL;
}

void mc_score_real(mc_scorer *scorer, json_t *parent, const char *key, double value) {
    mc_score_put(scorer, parent, key, isfinite(value) ? json_real(value) : json_null());
}

void mc_score_count(mc_scorer *scorer, json_t *parent, const char *key, size_t value) {
    mc_score_put(scorer, parent, key, json_integer((json_int_t)value));
}

mc_status mc_assess(const mc_assessment *assessment, json_t *result, mc_error *error) {
    const mc_outcomes *outcomes = assessment->outcomes, *foreign = assessment->foreign;
    bool by_column =
        outcomes->task == MC_TASK_MULTILABEL || (outcomes->task == MC_TASK_REGRESSION && outcomes->size > 1);
    size_t decisions = outcomes->rows * (outcomes->task == MC_TASK_MULTILABEL ? outcomes->size : 1);
    mc_scorer scorer = {outcomes, foreign, assessment->targets,
                        calloc(decisions + (foreign ? foreign->rows : 0), sizeof *scorer.cases), false};
    if (!scorer.cases)
        return mc_fail_memory(error);
    mc_score_count(&scorer, result, "rows", outcomes->rows);
    if (foreign)
        mc_score_count(&scorer, result, "ood_rows", foreign->rows);
    mc_score_answers(&scorer, 0, outcomes->size, true, result);
    if (by_column) {
        json_t *list = mc_score_put(
            &scorer, result, outcomes->task == MC_TASK_MULTILABEL ? "by_label" : "by_output", json_array());
        for (size_t i = 0; i < outcomes->size; i++)
            mc_score_answers(&scorer, i, i + 1, false, mc_score_put(&scorer, list, NULL, json_object()));
    }
    mc_score_measures(&scorer, result);
    if (outcomes->promises.has_coverage)
        mc_score_coverage(&scorer, assessment->coverage, result);
    if (outcomes->promises.has_max_error)
        mc_score_referral(&scorer, assessment->max_error, result);
    free(scorer.cases);
    return scorer.failed ? mc_fail_memory(error) : MC_OK;
}
