/* Cycles that each way of computing a product takes for one row, with `vectors` vectors of columns. The
 * constants were fitted on an AMD Zen 3; only the comparisons between them matter. */
#pragma once

#include <stddef.h>

enum { MC_CYCLES_PER_US = 3000 };

static inline float mc_larger(float a, float b) {
    return a > b ? a : b;
}

/* Fewer than four rows wait for the weights to arrive, and not for the multiply-adds. */
static inline float mc_dense_cycles(float depth, float vectors, float rows) {
    return depth * mc_larger(0.7F, vectors * mc_larger(0.53F, 1.5F / rows));
}

/* A scan of the row for zeros, and then a load for each multiply-add of a unit that is not zero. */
static inline float mc_sparse_cycles(float depth, float nonzero, float vectors, float rows) {
    float per_unit = mc_larger(5, vectors * mc_larger(0.78F, 1.8F / rows));
    return 30 + 0.35F * depth + nonzero * (1 + per_unit) + 2 * vectors;
}

/* The dropped terms, and the row's share of computing all terms; and loading and storing its sums for each
 * word of 64 units. */
static inline float mc_subtract_cycles(float nonzero, float rate, float vectors, float rows) {
    float per_unit = rate * mc_larger(3, 0.55F * vectors) + 1.5F * vectors / rows;
    return nonzero * per_unit + (nonzero / 64 + 0.5F) * (10 + 3.2F * vectors);
}

/* An addition for every four units, and the row's share of making the tables. */
static inline float mc_lookup_cycles(float nonzero, float vectors, float rows) {
    return (nonzero + 8) * mc_larger(2, vectors) * (0.19F + 5 / rows);
}

/* For one point of one patch, with its share of the transforms. */
static inline float mc_winograd_point_cycles(float channels, float channel_vectors, float vectors) {
    return (channels + 4) * mc_larger(0.7F, 0.5F * vectors) + 2 * (channel_vectors + vectors);
}

/* For transforming the weights of one point. */
static inline float mc_winograd_weight_cycles(float channels, float vectors) {
    return 1.5F * channels * vectors;
}
