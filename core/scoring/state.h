/* What the parts of a scorer share. Private to core/scoring. */
#pragma once

#include "core/scoring/method.h"
#include "core/scoring/scorer.h"

/* Of one measure of uncertainty. */
typedef struct {
    mc_cases positions, ood_positions; /* the loss says that the answer is wrong */
    mc_cases inputs; /* the mean over an input; the loss says that it is out of distribution */
} mc_measure_sums;

/* Each input weighs 1, which its labelled positions share, as they do in the guarantees. */
typedef struct {
    double covered, size, whole_inputs, covered_at[MC_NORMAL_LEVELS];
    double referred, wrong_unreferred, ood_referred;
} mc_guarantee_sums;

enum { MC_BOOTSTRAP_TERMS = 8 };

struct mc_scorer {
    mc_scorer_options options;
    const mc_scoring_method *method;
    double inputs, ood_inputs;
    mc_answer_sums answers[MC_ANSWER_KINDS];
    mc_answer_sums (*by_column)[MC_ANSWER_KINDS]; /* [width], under scores.columns */
    mc_measure_sums measures[MC_MEASURE_COUNT];
    mc_guarantee_sums guarantees;
    mc_guarantees levels[MC_NORMAL_LEVELS]; /* a regression's coverage at each of mc_normal_levels */
    double squared_standard_errors, samples_drawn;
    double last_totals[MC_BOOTSTRAP_TERMS];
    mc_buffer terms;   /* float[inputs][MC_BOOTSTRAP_TERMS]: what each input added to those */
    mc_buffer scratch; /* two floats for each value of the prediction in hand */
    mc_scores scores;
};

/* How well each measure of uncertainty sets wrong answers and out-of-distribution inputs apart. `truth` is
 * NULL for such an input. The second returns false without memory. */
void mc_separation_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth);
bool mc_separation_finish(mc_scorer *scorer);

/* How well a calibration's guarantees were kept. `truth` is NULL for an out-of-distribution input. */
void mc_guarantee_sums_start(mc_scorer *scorer);
void mc_guarantee_sums_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth);
void mc_guarantee_sums_finish(mc_scorer *scorer);

/* Call the first after each input's answers are added. The second returns false without memory. */
void mc_bootstrap_add(mc_scorer *scorer);
bool mc_bootstrap_finish(mc_scorer *scorer);
