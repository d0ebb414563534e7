#include "core/scoring/metrics.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/floats.h"

static const double least_likelihood = 1e-12;

static bool tally_decision(mc_tally *tally, double confidence, bool right, double likelihood, double brier) {
    size_t bin = (size_t)fmin(fmax(ceil(confidence * MC_ECE_BINS) - 1, 0), MC_ECE_BINS - 1);
    tally->count++;
    tally->right += right;
    tally->nll -= log(fmax(likelihood, least_likelihood));
    tally->brier += brier;
    tally->bins[bin].count++;
    tally->bins[bin].right += right;
    tally->bins[bin].confidence += confidence;
    return !right;
}

bool mc_tally_class(mc_tally *tally, const float *probabilities, size_t size, size_t truth) {
    size_t best = mc_floats_argmax(probabilities, size);
    double brier = 0;
    for (size_t i = 0; i < size; i++) {
        double miss = (double)probabilities[i] - (i == truth);
        brier += miss * miss;
    }
    return tally_decision(tally, probabilities[best], best == truth, probabilities[truth],
                          size == 2 ? brier / 2 : brier);
}

bool mc_tally_label(mc_tally *tally, double probability, bool truth) {
    double likelihood = truth ? probability : 1 - probability;
    return tally_decision(tally, fmax(probability, 1 - probability), (probability > 0.5) == truth, likelihood,
                          (1 - likelihood) * (1 - likelihood));
}

double mc_tally_ece(const mc_tally *tally) {
    double gap = 0;
    for (size_t i = 0; i < MC_ECE_BINS; i++)
        gap += fabs(tally->bins[i].right - tally->bins[i].confidence);
    return gap / tally->count;
}

static int compare_cases(const void *left, const void *right) {
    double a = ((const mc_case *)left)->uncertainty, b = ((const mc_case *)right)->uncertainty;
    return (a > b) - (a < b);
}

void mc_cases_sort(mc_case *cases, size_t count) {
    qsort(cases, count, sizeof *cases, compare_cases);
}

double mc_cases_auroc(const mc_case *cases, size_t count) {
    double with_loss = 0, without = 0, pairs_in_order = 0;
    for (size_t i = 0; i < count;) {
        double tied[2] = {0, 0}, uncertainty = cases[i].uncertainty;
        do
            tied[cases[i++].loss > 0]++;
        while (i < count && cases[i].uncertainty == uncertainty);
        pairs_in_order += tied[1] * (without + tied[0] / 2);
        without += tied[0];
        with_loss += tied[1];
    }
    return with_loss > 0 && without > 0 ? pairs_in_order / (with_loss * without) : NAN;
}

void mc_cut_advance(mc_cut *cut, const mc_case *cases, size_t count, double kept) {
    size_t wanted = (size_t)fmax(round(kept * (double)count), 1);
    while (cut->kept < count && (cut->kept < wanted || cases[cut->kept].uncertainty == cut->threshold)) {
        cut->threshold = cases[cut->kept].uncertainty;
        cut->loss_sum += cases[cut->kept++].loss;
    }
}
