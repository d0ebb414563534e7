/* A tile: up to MAX_TILE vectors of one output row, held in registers. What the product kernels share. */
#pragma once

#include "core/kernels/simd/vector.h"

enum {
    PANEL = 2 * LANES,
    MAX_TILE = LANES == 16 ? 6 : 12, /* so that 64 rows of a tile's weights fill 24 KiB at most */
};

/* Calls function(vectors, ...) with `vectors` as a constant, so that the tile's loops unroll. */
#define WITH_TILE(vectors, function, ...)                                                                    \
    do {                                                                                                     \
        switch (vectors) {                                                                                   \
        case 1:                                                                                              \
            function(1, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 2:                                                                                              \
            function(2, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 4:                                                                                              \
            function(4, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 6:                                                                                              \
            function(6, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 8:                                                                                              \
            function(MAX_TILE < 8 ? 1 : 8, __VA_ARGS__);                                                     \
            break;                                                                                           \
        case 10:                                                                                             \
            function(MAX_TILE < 10 ? 1 : 10, __VA_ARGS__);                                                   \
            break;                                                                                           \
        default:                                                                                             \
            function(MAX_TILE, __VA_ARGS__);                                                                 \
            break;                                                                                           \
        }                                                                                                    \
    } while (0)

/* The width of the next tile when `columns` are left: whole panels, shared evenly, or a lone vector. */
INLINE size_t tile_vectors(size_t columns) {
    size_t panels = mc_ceil_div(columns, PANEL);
    return columns <= LANES ? 1 : 2 * mc_ceil_div(panels, mc_ceil_div(panels, MAX_TILE / 2));
}

INLINE const float *tile_weights(const mc_weights *weights, size_t column) {
    return weights->panels + column / PANEL * weights->panel_stride;
}

/* Vector v of a tile's weight row. */
INLINE vec load_weights(const float *row, size_t panel_stride, size_t v) {
    return vload(row + v / 2 * panel_stride + v % 2 * LANES);
}

/* Asks for a tile's weight row to be brought to L2. */
INLINE void prefetch_weights(size_t vectors, const float *row, size_t panel_stride) {
    UNROLLED for (size_t v = 0; v < vectors; v += 2) {
        __builtin_prefetch(row + v / 2 * panel_stride, 0, 2);
    }
}

/* Stores the `columns` that exist. Only the last panel can be partial. */
INLINE void store_tile(size_t vectors, const vec *sums, size_t columns, float *out) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        if (v + 2 < vectors || columns >= vectors * LANES)
            vstore(out + v * LANES, sums[v]);
        else if (columns > v * LANES)
            vstore_first(out + v * LANES, sums[v], columns - v * LANES);
    }
}

INLINE void load_tile(size_t vectors, const float *from, vec *sums) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        sums[v] = vload(from + v * LANES);
    }
}

INLINE void clear_tile(size_t vectors, vec *sums) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        sums[v] = vsplat(0);
    }
}

/* Applies the product's scale, bias and bounds. */
INLINE void finish_tile(size_t vectors, const mc_product *product, size_t column, vec *sums) {
    static const float no_bias[MAX_TILE * LANES];
    const float *bias = product->bias ? product->bias + column : no_bias;
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        vec sum = vfma(sums[v], vsplat(product->scale), vload(bias + v * LANES));
        sums[v] = vclamp(sum, product->low, product->high);
    }
}
