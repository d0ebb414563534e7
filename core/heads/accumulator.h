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
} mc_output_layout;

typedef struct {
    mc_output_layout layout;
    double *samples;        /* one number: how many have been added */
    double *mean, *squares; /* [entries][positions]; the squares are about the mean */
    double *entropy;        /* [positions]: the mean of the samples' entropies; NULL for the identity link */
    uint32_t *votes;        /* [entries][positions]; NULL unless the entries are classes */
    /* Balanced samples are independent only from group to group, so the error of their mean comes from the
     * means of the complete groups: the mean of those, and their squares about it. [entries][positions] */
    uint32_t *group_size; /* one number; 0 for independent samples */
    float *group_mean, *group_squares;
} mc_accumulator;

/* From this many positions on, an output is treated as a map. */
enum { MC_MAP_POSITIONS = 64 };

/* Lays one out in the arena, without touching its memory. */
mc_accumulator mc_accumulator_place(mc_output_layout layout, mc_arena *arena);
void mc_accumulator_clear(const mc_accumulator *accumulator, uint32_t group_size);

/* Folds in, for one entry of one position, the mean and squares of `count` further samples. The caller adds
 * `count` to the samples afterwards. */
static inline void mc_accumulator_fold(const mc_accumulator *accumulator, size_t index, double count,
                                       double mean, double squares) {
    /* Chan, Golub and LeVeque's update. */
    double share = count / (*accumulator->samples + count), gap = mean - accumulator->mean[index];
    accumulator->mean[index] += gap * share;
    accumulator->squares[index] += squares + gap * gap * share * *accumulator->samples;
}

/* Notes, for one entry of one position, that the samples have just made `groups` complete groups, and that
 * the mean of them all is `mean`. This is Welford's update, in terms of the two means. */
static inline void mc_accumulator_close_group(const mc_accumulator *accumulator, size_t index, double groups,
                                              double mean) {
    double gap = mean - accumulator->group_mean[index];
    accumulator->group_squares[index] += (float)(groups * (groups - 1) * gap * gap);
    accumulator->group_mean[index] = (float)mean;
}

/* The accumulator has only complete groups. */
void mc_accumulator_merge(const mc_accumulator *accumulator, const mc_accumulator *later);

/* The first `entries` entries of each position, as [positions][entries]. The deviation is the population's.
 * Returns false when one is too large for a float. */
bool mc_accumulator_moments(const mc_accumulator *accumulator, size_t entries, float *mean, float *std);
