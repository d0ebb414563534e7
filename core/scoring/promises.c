/* How well a calibration's promises were kept. */
#include <math.h>
#include <stdlib.h>

#include "core/scoring/scorer.h"

static void score_intervals(mc_scorer *scorer, json_t *result) {
    const mc_targets *targets = scorer->targets;
    const float *ends = mc_outcome_floats(&scorer->outcomes->intervals);
    double covered = 0, width = 0;
    for (size_t row = 0; row < targets->rows; row++) {
        bool inside = true;
        for (size_t at = row * targets->size; at < (row + 1) * targets->size; at++) {
            inside &= ends[2 * at] <= targets->values[at] && targets->values[at] <= ends[2 * at + 1];
            width += (double)ends[2 * at + 1] - ends[2 * at];
        }
        covered += inside;
    }
    mc_score_real(scorer, result, "coverage", covered / (double)targets->rows);
    mc_score_real(scorer, result, "mean_width", width / (double)(targets->rows * targets->size));
}

static void score_sets(mc_scorer *scorer, json_t *result) {
    const mc_targets *targets = scorer->targets;
    /* Entry i counts for class i, but `of_size` for sets of i + 1 classes. */
    struct {
        size_t rows, covered, members, of_size;
    } *counts = calloc(targets->size, sizeof *counts), all = {0};
    if (!counts) {
        scorer->failed = true;
        return;
    }
    size_t largest = 0;
    for (size_t row = 0; row < targets->rows; row++) {
        const uint32_t *set = (const uint32_t *)scorer->outcomes->sets.data + row * (1 + targets->size);
        uint32_t truth = targets->classes[row];
        bool covered = false;
        for (size_t i = 1; i <= set[0]; i++)
            covered |= set[i] == truth;
        counts[truth].rows++;
        counts[truth].covered += covered;
        counts[truth].members += set[0];
        counts[set[0] - 1].of_size++;
        all.covered += covered;
        all.members += set[0];
        largest = set[0] > largest ? set[0] : largest;
    }
    mc_score_real(scorer, result, "coverage", (double)all.covered / (double)targets->rows);
    mc_score_real(scorer, result, "mean_set_size", (double)all.members / (double)targets->rows);
    json_t *sizes = mc_score_put(scorer, result, "set_sizes", json_array());
    for (size_t i = 0; i < largest; i++)
        mc_score_count(scorer, sizes, NULL, counts[i].of_size);
    json_t *classes = mc_score_put(scorer, result, "by_class", json_array());
    for (size_t i = 0; i < targets->size; i++) {
        json_t *entry = mc_score_put(scorer, classes, NULL, json_object());
        double rows = counts[i].rows ? (double)counts[i].rows : NAN;
        mc_score_count(scorer, entry, "rows", counts[i].rows);
        mc_score_real(scorer, entry, "coverage", (double)counts[i].covered / rows);
        mc_score_real(scorer, entry, "mean_set_size", (double)counts[i].members / rows);
    }
    free(counts);
}

void mc_score_coverage(mc_scorer *scorer, double target, json_t *result) {
    json_t *conformal = mc_score_put(scorer, result, "conformal", json_object());
    mc_score_real(scorer, conformal, "target", target);
    if (scorer->targets->task == MC_TASK_REGRESSION)
        score_intervals(scorer, conformal);
    else
        score_sets(scorer, conformal);
}

static double share_referred(const mc_outcomes *outcomes) {
    double referred = 0;
    for (size_t row = 0; row < outcomes->rows; row++)
        referred += outcomes->referrals.data[row];
    return referred / (double)outcomes->rows;
}

void mc_score_referral(mc_scorer *scorer, double max_error, json_t *result) {
    const mc_outcomes *outcomes = scorer->outcomes;
    double kept = 0, wrong = 0;
    for (size_t row = 0; row < outcomes->rows; row++)
        if (!outcomes->referrals.data[row]) {
            kept++;
            wrong += mc_outcome_classes(outcomes)[row] != scorer->targets->classes[row];
        }
    json_t *referral = mc_score_put(scorer, result, "referral", json_object());
    mc_score_real(scorer, referral, "max_error", max_error);
    mc_score_real(scorer, referral, "referred", share_referred(outcomes));
    mc_score_real(scorer, referral, "error", kept > 0 ? wrong / kept : NAN);
    if (scorer->foreign)
        mc_score_real(scorer, referral, "ood_referred", share_referred(scorer->foreign));
}
