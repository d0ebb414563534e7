/* Running statistics over the samples of one output for one input, in double precision. */
#pragma once

#include "core/base/arena.h"
#include "core/kernels/kernels.h"

/* An output as a table: a row for each position (pixel, token, label or target). A plain classifier has one
 * position, with an entry for each class. */
typedef struct {
    mc_link link;
    size_t positions;
    size_t width;   /* values that the network gives for a position */
    size_t entries; /* values that the link makes of them */
} mc_layout;

typedef struct {
    mc_layout layout;
    double *samples;        /* one number: how many have been added */
    double *mean, *squares; /* [entries][positions]; the squares are about the mean */
    double *entropy;        /* [positions]: the mean of the samples' entropies; NULL for the identity link */
    uint32_t *votes;        /* [entries][positions]; NULL unless the entries are classes */
} mc_accumulator;

/* Lays one out in the arena, without touching its memory. */
mc_accumulator mc_accumulator_place(mc_layout layout, mc_arena *arena);
void mc_accumulator_clear(const mc_accumulator *accumulator);

/* Folds in, for one entry of one position, the mean and squares of `count` further samples. The caller adds
 * `count` to the samples afterwards. */
static inline void mc_accumulator_fold(const mc_accumulator *accumulator, size_t index, double count,
                                       double mean, double squares) {
    /* Chan, Golub and LeVeque's update. */
    double share = count / (*accumulator->samples + count), gap = mean - accumulator->mean[index];
    accumulator->mean[index] += gap * share;
    accumulator->squares[index] += squares + gap * gap * share * *accumulator->samples;
}

void mc_accumulator_merge(const mc_accumulator *accumulator, const mc_accumulator *later);

/* The first `entries` entries of each position, as [positions][entries]. The deviation is the population's.
 * Returns false when one is too large for a float. */
bool mc_accumulator_moments(const mc_accumulator *accumulator, size_t entries, float *mean, float *std);

/* The largest standard error among the means of those entries; 0 with one sample. */
float mc_accumulator_standard_error(const mc_accumulator *accumulator, size_t entries);
