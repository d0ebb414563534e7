/* Scores one output of a model against the right answers, an input at a time. For a map, its memory does not
 * grow with the positions. Not thread-safe. */
#pragma once

#include "core/calibration/calibration.h"
#include "core/scoring/scores.h"

typedef struct {
    mc_output_form form;
    size_t output;
    uint32_t samples;
    const mc_guarantees *guarantees; /* borrowed */
    double coverage, max_error;      /* as they were asked of the guarantees */
} mc_scorer_options;

typedef struct mc_scorer mc_scorer;

/* Free it even after a failure. */
mc_status mc_scorer_new(const mc_scorer_options *options, mc_scorer **scorer, mc_error *error);
void mc_scorer_free(mc_scorer *scorer);

/* `truth` is as core/truth/form.h describes it. */
mc_status mc_scorer_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth,
                        mc_error *error);
/* Adds an input that is out of distribution. */
void mc_scorer_add_ood(mc_scorer *scorer, const mc_prediction *prediction);

/* Call it once. The scorer owns the scores. */
mc_status mc_scorer_finish(mc_scorer *scorer, const mc_scores **scores, mc_error *error);
