/* Intervals for the verdict. Whole inputs are drawn again, so they hold for a map too. */
#include <stdlib.h>

#include "core/base/floats.h"
#include "core/base/shuffle.h"
#include "core/base/sizes.h"
#include "core/scoring/state.h"

enum { FEWEST_RESAMPLES = 200, MOST_RESAMPLES = 1000, MOST_DRAWS = 20000000 };
enum { LEVEL_90 = 2 }; /* among the normal levels */

/* The sums that the contrasts are made of. */
typedef enum {
    COUNT,
    RIGHT_GAIN,
    NLL_GAIN,
    OVERCONFIDENCE,
    CALIBRATED_OVERCONFIDENCE,
    PLAIN_SQUARES,
    SQUARES,
    WITHIN,
    TERMS
} term;

_Static_assert((int)TERMS == MC_BOOTSTRAP_TERMS, "the scorer has room for the last totals");

static double overconfidence(const mc_answer_sums *sums) {
    double gap = 0;
    for (size_t i = 0; i < MC_ECE_BINS; i++)
        gap += sums->bins[i].confidence - sums->bins[i].right;
    return gap;
}

void mc_bootstrap_add(mc_scorer *scorer) {
    const mc_answer_sums *plain = &scorer->answers[MC_DETERMINISTIC],
                         *sampled = &scorer->answers[MC_MONTE_CARLO];
    const double totals[TERMS] = {[COUNT] = sampled->count,
                                  [RIGHT_GAIN] = sampled->right - plain->right,
                                  [NLL_GAIN] = sampled->nll - plain->nll,
                                  [OVERCONFIDENCE] = overconfidence(sampled),
                                  [CALIBRATED_OVERCONFIDENCE] =
                                      overconfidence(&scorer->answers[MC_CALIBRATED]),
                                  [PLAIN_SQUARES] = plain->squared_error,
                                  [SQUARES] = sampled->squared_error,
                                  [WITHIN] = sampled->within[LEVEL_90]};
    float own[TERMS];
    for (term i = 0; i < TERMS; i++) {
        own[i] = (float)(totals[i] - scorer->last_totals[i]);
        scorer->last_totals[i] = totals[i];
    }
    mc_buffer_append(&scorer->terms, own, sizeof own);
}

static double contrast_of(mc_contrast contrast, const double *totals) {
    static const term terms[MC_CONTRAST_COUNT] = {[MC_ACCURACY_CHANGE] = RIGHT_GAIN,
                                                  [MC_NLL_CHANGE] = NLL_GAIN,
                                                  [MC_OVERCONFIDENCE] = OVERCONFIDENCE,
                                                  [MC_CALIBRATED_OVERCONFIDENCE] = CALIBRATED_OVERCONFIDENCE,
                                                  [MC_COVERAGE_AT_90] = WITHIN};
    if (contrast == MC_RMSE_CHANGE)
        return sqrt(totals[SQUARES] / totals[COUNT]) - sqrt(totals[PLAIN_SQUARES] / totals[COUNT]);
    return totals[terms[contrast]] / totals[COUNT];
}

static void resample(const mc_scorer *scorer, size_t resamples, float (*values)[MOST_RESAMPLES]) {
    size_t inputs = (size_t)scorer->inputs;
    uint64_t random = 0;
    for (size_t r = 0; r < resamples; r++) {
        double totals[TERMS] = {0};
        for (size_t draw = 0; draw < inputs; draw++) {
            const float *own = (const float *)scorer->terms.data + mc_splitmix_next(&random) % inputs * TERMS;
            for (term i = 0; i < TERMS; i++)
                totals[i] += own[i];
        }
        for (mc_contrast contrast = 0; contrast < MC_CONTRAST_COUNT; contrast++)
            values[contrast][r] = (float)contrast_of(contrast, totals);
    }
}

bool mc_bootstrap_finish(mc_scorer *scorer) {
    if (scorer->terms.failed)
        return false;
    if (scorer->inputs < MC_FEWEST_ROWS_FOR_VERDICT)
        return true;
    size_t resamples =
        mc_size_max(FEWEST_RESAMPLES, mc_size_min(MOST_RESAMPLES, MOST_DRAWS / (size_t)scorer->inputs));
    float values[MC_CONTRAST_COUNT][MOST_RESAMPLES];
    resample(scorer, resamples, values);
    const mc_answer_scores *answers = scorer->scores.answers, *sampled = &answers[MC_MONTE_CARLO];
    const bool present[MC_CONTRAST_COUNT] = {[MC_ACCURACY_CHANGE] = sampled->has[MC_ACCURACY],
                                             [MC_NLL_CHANGE] = sampled->has[MC_ACCURACY],
                                             [MC_RMSE_CHANGE] = sampled->has[MC_RMSE],
                                             [MC_OVERCONFIDENCE] = sampled->has[MC_ECE],
                                             [MC_CALIBRATED_OVERCONFIDENCE] =
                                                 answers[MC_CALIBRATED].has[MC_ECE],
                                             [MC_COVERAGE_AT_90] = sampled->has_intervals};
    size_t tail = resamples / 40; /* 2.5% on each side */
    for (mc_contrast contrast = 0; contrast < MC_CONTRAST_COUNT; contrast++) {
        qsort(values[contrast], resamples, sizeof(float), mc_floats_compare);
        scorer->scores.contrasts[contrast] =
            (mc_bootstrapped){present[contrast], contrast_of(contrast, scorer->last_totals),
                              values[contrast][tail], values[contrast][resamples - 1 - tail]};
    }
    return true;
}
