/* What the two halves of the `winograd` kernel share: the transforms, and the products between them. */
#pragma once

#include "core/kernels/simd/tile.h"

enum {
    GROUP = LANES == 16 ? 12 : 6, /* patches in a tile: as many as the registers hold sums for */
    LINE = 16,                    /* floats in a cache line */
};
_Static_assert(MC_PATCH_GROUP % GROUP == 0, "scratch has room for whole groups");

/* The transforms of `count` patches: a plane for each point. */
typedef struct {
    size_t count;
    float *inputs; /* a plane is [group][line of channels][GROUP][LINE], which a tile reads in order */
    float *sums;   /* a plane is [patch][PANEL], for one panel of filters */
    size_t input_plane, sum_plane;
    float *weights; /* room for those of four points, one panel and one stretch */
} transforms;

/* Sets the sums for the panel of filters that starts at `column`. */
void KERNEL(winograd_products)(const mc_weights *weights, const mc_winograd *method, size_t column,
                               const transforms *own);
