/* What the two halves of the `winograd` kernel share: the transforms, and the products between them. */
#pragma once

#include "core/kernels/simd/tile.h"

enum { LINE = 16 }; /* floats in a cache line */

/* The transforms of `count` patches: a plane for each point. */
typedef struct {
    size_t count;
    bool upsamples;
    size_t two_line_count; /* those after so many have no second line of outputs, and need fewer points */
    float *inputs;         /* a plane is [line of channels][patch][LINE] */
    float *sums;           /* a plane is [patch][filter], for one panel of filters */
    size_t input_plane, input_line, sum_plane;
    float *weights; /* room for those of four points, one panel and one stretch */
} transforms;

/* The vectors of the panel that starts at `column`, among stored weights and their sums. Half a panel is kept
 * compact, to leave room in L1. */
INLINE size_t stored_vectors(const mc_weights *weights, size_t column) {
    return weights->columns - column > LANES ? 2 : 1;
}

/* Sets the sums for the panel of filters that starts at `column`. */
void KERNEL(winograd_products)(const mc_weights *weights, const mc_winograd *method, size_t column,
                               const transforms *own);
