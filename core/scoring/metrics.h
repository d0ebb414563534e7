/* Metrics of probabilities and of rankings by uncertainty. One that is undefined is NaN. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MC_ECE_BINS = 15 };

/* Sums over decisions. Start from {0}. */
typedef struct {
    double count, right, nll, brier;
    struct {
        double count, right, confidence;
    } bins[MC_ECE_BINS]; /* bin i holds confidences in (i / 15, (i + 1) / 15] */
} mc_tally;

/* Both return whether the decision was wrong. A probability counts as at least 1e-12 in the NLL. As in
 * scikit-learn, the Brier score of two classes is that of the second alone. */
bool mc_tally_class(mc_tally *tally, const float *probabilities, size_t size, size_t truth);
bool mc_tally_label(mc_tally *tally, double probability, bool truth);
double mc_tally_ece(const mc_tally *tally);

typedef struct {
    double uncertainty;
    double loss; /* 1 or 0 for wrong or right, or for foreign or familiar; or a squared error */
} mc_case;

/* The rest take cases that this has put in order of uncertainty. */
void mc_cases_sort(mc_case *cases, size_t count);

/* The chance that a case with a loss is more uncertain than one without. A tie counts half. */
double mc_cases_auroc(const mc_case *cases, size_t count);

/* What remains when cases more uncertain than `threshold` are set aside. */
typedef struct {
    double threshold, loss_sum;
    size_t kept;
} mc_cut;
/* Moves `cut`, which starts from {0}, on until it keeps the share `kept` of the cases, and any tied with
 * them. */
void mc_cut_advance(mc_cut *cut, const mc_case *cases, size_t count, double kept);
