/* The units of one input row that are not zero, with every sample's mask on them. */
#pragma once

#include "core/kernels/simd/tile.h"

enum { WORD = 64, MAX_WORDS = 8, MAX_LIVE = WORD * MAX_WORDS };

/* Up to MAX_LIVE live units. Bit i of kept[w][r] says whether sample r keeps unit WORD w + i. */
typedef struct {
    size_t count;
    bool first, last; /* among the batches of this product */
    float values[MAX_LIVE];
    uint32_t rows[MAX_LIVE];
    uint64_t kept[MAX_WORDS][MC_MAX_ROWS];
} batch;

/* Even a batch with no units has one. */
INLINE size_t word_count(const batch *live) {
    return mc_size_max(1, mc_ceil_div(live->count, WORD));
}

INLINE size_t word_units(const batch *live, size_t word) {
    return mc_size_min(WORD, live->count - word * WORD);
}

INLINE uint64_t word_bits(size_t units) {
    return units == WORD ? UINT64_MAX : ((uint64_t)1 << units) - 1;
}

/* A unit's value times vector v of a tile's weights. */
INLINE vec load_term(const mc_weights *weights, const batch *live, size_t unit, size_t column, size_t v) {
    const float *row = tile_weights(weights, column) + (size_t)live->rows[unit] * PANEL;
    return live->values[unit] * load_weights(row, weights->panel_stride, v);
}

/* Each adds the batch's share to the product. */
void KERNEL(thinned_subtract)(const mc_product *product, const batch *live, const float *full);
void KERNEL(thinned_look_up)(const mc_product *product, batch *live);
