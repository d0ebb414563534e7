/* What the parts of mc_assess share. Private to core/scoring. */
#pragma once

#include "core/scoring/assess.h"
#include "core/scoring/metrics.h"

typedef struct {
    const mc_outcomes *outcomes, *foreign;
    const mc_targets *targets;
    mc_case *cases; /* scratch: one for each decision, and each foreign row */
    bool failed;    /* an allocation has; the functions below then do nothing */
} mc_scorer;

/* Takes over `value`, and returns it or NULL. With no `key`, appends it to the array `parent`. */
json_t *mc_score_put(mc_scorer *scorer, json_t *parent, const char *key, json_t *value);
/* NaN becomes null. */
void mc_score_real(mc_scorer *scorer, json_t *parent, const char *key, double value);
void mc_score_count(mc_scorer *scorer, json_t *parent, const char *key, size_t value);

/* Scores columns first..end-1 together, with the curves when asked. Classification takes all columns. */
void mc_score_answers(mc_scorer *scorer, size_t first, size_t end, bool curves, json_t *result);
/* How well each measure of uncertainty tells wrong from right, and foreign from familiar. */
void mc_score_measures(mc_scorer *scorer, json_t *result);
void mc_score_coverage(mc_scorer *scorer, double target, json_t *result);
void mc_score_referral(mc_scorer *scorer, double max_error, json_t *result);
