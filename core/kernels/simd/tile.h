/* A tile: up to MAX_TILE vectors of one output row, held in registers. What the product kernels share. */
#pragma once

#include "core/base/memory.h"
#include "core/kernels/simd/vector.h"

enum {
    PANEL = 2 * LANES,
    MAX_TILE = LANES == 16 ? 10 : 12,
};

/* So that 64 rows of a tile's weights leave room in L1: 24 KiB of the usual 32, or 40 of 48. */
INLINE size_t widest_tile(void) {
    return LANES == 16 && mc_l1_bytes() < 48 << 10 ? 6 : MAX_TILE;
}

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
        case 3:                                                                                              \
            function(3, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 4:                                                                                              \
            function(4, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 5:                                                                                              \
            function(5, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 6:                                                                                              \
            function(6, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 8:                                                                                              \
            function(8, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 10:                                                                                             \
            function(10, __VA_ARGS__);                                                                       \
            break;                                                                                           \
        default:                                                                                             \
            function(MAX_TILE, __VA_ARGS__);                                                                 \
            break;                                                                                           \
        }                                                                                                    \
    } while (0)

/* The width of the next tile when `columns` are left: all of a few vectors, or else whole panels, shared
 * evenly. */
INLINE size_t tile_vectors(size_t columns) {
    size_t panels = mc_ceil_div(columns, PANEL);
    return columns <= (size_t)5 * LANES ? mc_ceil_div(columns, LANES)
                                        : 2 * mc_ceil_div(panels, mc_ceil_div(panels, widest_tile() / 2));
}

INLINE const float *tile_weights(const mc_weights *weights, size_t column) {
    return weights->panels + column / PANEL * weights->panel_stride;
}

/* Vector v of a tile's weight row. */
INLINE vec load_weights(const float *row, size_t panel_stride, size_t v) {
    return vload(row + v / 2 * panel_stride + v % 2 * LANES);
}

/* Adds unit k of `count` rows, times a tile's weight row, to sums[count][vectors]. */
INLINE void add_unit(size_t vectors, size_t count, const float *const *x, size_t k, const float *weights,
                     size_t panel_stride, vec *sums) {
    UNROLLED for (size_t r = 0; r < count; r++) {
        vec value = vsplat(x[r][k]);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            vec *sum = &sums[r * vectors + v];
            *sum = vfma(value, load_weights(weights, panel_stride, v), *sum);
        }
    }
}

/* Asks for a tile's weight row to be brought to L2. */
INLINE void prefetch_weights(size_t vectors, const float *row, size_t panel_stride) {
    UNROLLED for (size_t v = 0; v < vectors; v += LANES == 16 ? 1 : 2) { /* a cache line each */
        __builtin_prefetch(row + v / 2 * panel_stride + v % 2 * LANES, 0, 2);
    }
}

/* Brings memory to L2 from within a loop of multiply-adds, a few bytes further each time. */
typedef struct {
    const char *next;
    size_t step;
} prefetcher;

/* The step with which so many tiles, each going through the same units, fetch `bytes` for each unit. */
INLINE size_t prefetch_step(size_t bytes, size_t tiles) {
    return mc_size_min(MC_CACHE_LINE, mc_ceil_div(bytes, tiles));
}

INLINE void prefetch_more(prefetcher *own) {
    if (!own)
        return;
    __builtin_prefetch(own->next, 0, 2);
    own->next += own->step;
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

/* The depth is added a block of units at a time, to all the rows. This says where a tile's sums come from
 * before one block, and where they go after it. */
typedef struct {
    const float *from; /* NULL for zeros */
    float *to;
    size_t from_stride, to_stride, columns;
    bool finishes; /* the block is the last, so the bias and the bounds follow */
} tile_route;

/* Holds a tile's sums between blocks. The rows of the output are far apart, and often compete for the same
 * places in the caches. */
typedef struct {
    _Alignas(64) float sums[MC_MAX_ROWS * MAX_TILE * LANES];
} tile_buffer;

/* For block `index` of `count`. The product itself may come in stretches, and between those the sums wait in
 * the output. */
INLINE tile_route route_sums(size_t vectors, const mc_product *product, size_t column, size_t index,
                             size_t count, bool first_stretch, bool last_stretch, tile_buffer *buffer) {
    tile_route route = {buffer->sums, buffer->sums, vectors * LANES, vectors * LANES, vectors * LANES, false};
    if (index == 0) {
        route.from = first_stretch ? NULL : product->out + column;
        route.from_stride = product->out_stride;
    }
    if (index + 1 == count) {
        route.to = product->out + column;
        route.to_stride = product->out_stride;
        route.columns = product->weights->columns - column;
        route.finishes = last_stretch;
    }
    return route;
}

INLINE void begin_row(size_t vectors, const tile_route *route, size_t row, vec *sums) {
    if (route->from)
        load_tile(vectors, route->from + row * route->from_stride, sums);
    else
        clear_tile(vectors, sums);
}

INLINE void end_row(size_t vectors, const tile_route *route, const mc_product *product, size_t column,
                    size_t row, vec *sums) {
    if (route->finishes)
        finish_tile(vectors, product, column, sums);
    store_tile(vectors, sums, route->columns, route->to + row * route->to_stride);
}
