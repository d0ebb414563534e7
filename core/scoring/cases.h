/* Decisions ranked by their uncertainty, for the metrics that go by rank. One that is undefined is NaN.
 * Not thread-safe. */
#pragma once

#include "core/base/buffer.h"

/* Cases that count as equally uncertain. A loss is 1 or 0 for wrong or right, or a squared error. */
typedef struct {
    double uncertainty; /* the largest among them */
    double count, loss_sum;
} mc_tie;

/* Start from {0}. With `bounded` set, its memory stops growing: past 2^17 cases, uncertainties that agree to
 * 12 significant bits count as tied. */
typedef struct {
    bool bounded, failed;
    mc_buffer list;
    mc_tie *ties; /* after mc_cases_sort: [tie_count], ascending */
    size_t tie_count;
    double count;
} mc_cases;

void mc_cases_add(mc_cases *cases, double uncertainty, double loss);
void mc_cases_free(mc_cases *cases);

/* Ends the adding; the functions below need it. Returns false if an allocation has failed, now or before. */
bool mc_cases_sort(mc_cases *cases);

/* The chance that a case with a loss of 1 is more uncertain than one with 0. A tie counts half. */
double mc_cases_auroc(const mc_cases *cases);

/* What remains when cases more uncertain than `threshold` are set aside. */
typedef struct {
    double threshold, kept, loss_sum;
    size_t ties;
} mc_cut;

/* Moves `cut`, which starts from {0}, on until it keeps this share of the cases, and any tied with them. */
void mc_cut_advance(mc_cut *cut, const mc_cases *cases, double share);
