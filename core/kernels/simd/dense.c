/* The product of dense rows and packed weights.
 *
 * The weights are cut into blocks: a tile's width, by a stretch of the depth. All rows pass over one block,
 * a tile of them at a time, while the next block arrives from memory. Between stretches the sums wait in the
 * output, so each is added up in the order of the weights' rows. A lone row takes wider tiles. */
#include <assert.h>

#include "core/kernels/simd/sparse.h"

enum {
    WIDEST = LANES == 16 ? 4 : 2,  /* vectors in a tile */
    TALLEST = LANES == 16 ? 8 : 6, /* rows in a tile, whose addresses stay in registers */
    STRETCH = 768,
};

/* The registers hold a tile's sums. */
INLINE size_t tallest_tile(size_t vectors) {
    return vectors > 2 ? 6 : TALLEST;
}

typedef struct {
    size_t column;
    const float *weights;
    mc_pieces pieces;       /* of the rows, which meet these weights */
    bool is_first, is_last; /* among the stretches */
    prefetcher upcoming;    /* the next block's first panel; its step is for all the tiles together */
} block;

/* With `listed`, each piece is one unit, and its offset is also the number of its row of weights. */
INLINE void add_pieces(size_t vectors, size_t height, bool listed, const float *const *x, size_t panel_stride,
                       block *own, vec *sums) {
    const float *weights = own->weights;
    prefetcher upcoming = own->upcoming;
    for (const size_t *start = own->pieces.offsets, *last = start + own->pieces.count; start < last;
         start++) {
        if (listed) {
            add_unit(vectors, height, x, *start, weights + *start * PANEL, panel_stride, sums);
            continue;
        }
        for (size_t k = *start, end = k + own->pieces.length; k < end; k++, weights += PANEL) {
            if (height > 1 && vectors == 4)
                __builtin_prefetch(upcoming.next + panel_stride * sizeof(float), 0, 2);
            if (height > 1 && vectors % 2 == 0)
                prefetch_more(&upcoming);
            add_unit(vectors, height, x, k, weights, panel_stride, sums);
        }
    }
    own->upcoming = upcoming;
}

INLINE void multiply_tile(size_t vectors, size_t height, bool listed, const mc_product *product, block *own,
                          const float *const *rows, float *out) {
    const float *x[TALLEST];
    vec sums[TALLEST * MAX_TILE];
    clear_tile(height * vectors, sums);
    UNROLLED for (size_t r = 0; r < height; r++) {
        x[r] = rows[r];
    }
    if (!own->is_first) {
        UNROLLED for (size_t r = 0; r < height; r++) {
            load_tile(vectors, out + r * product->out_stride, sums + r * vectors);
        }
    }
    add_pieces(vectors, height, listed, x, product->weights->panel_stride, own, sums);
    if (own->is_last) {
        UNROLLED for (size_t r = 0; r < height; r++) {
            finish_tile(vectors, product, own->column, sums + r * vectors);
        }
    }
    size_t columns = product->weights->columns - own->column, stride = product->out_stride;
    UNROLLED for (size_t r = 0; r < height; r++, out += stride) {
        OPAQUE(out);
        store_tile(vectors, sums + r * vectors, columns, out);
    }
}

/* Rows first..end-1, in tiles of one shape. */
INLINE void multiply_tiles(size_t vectors, size_t height, bool listed, const mc_product *product, block *own,
                           const float *const *rows, size_t first, size_t end) {
    for (size_t row = first; row < end; row += height)
        multiply_tile(vectors, height, listed, product, own, rows + row,
                      product->out + row * product->out_stride + own->column);
}

/* Each shape has functions of its own. In one large function, GCC leaves the rows' addresses in memory. */
typedef void tile_loop(const mc_product *product, block *own, const float *const *rows, size_t first,
                       size_t end);

// clang-format off
#define DEFINE_LOOP(name, listed, height, vectors)                                                           \
    static void name##_##height##x##vectors(const mc_product *product, block *own, const float *const *rows, \
                                            size_t first, size_t end) {                                      \
        if ((vectors) <= WIDEST && (height) <= tallest_tile(vectors))                                        \
            multiply_tiles(vectors, height, listed, product, own, rows, first, end);                         \
    }
#define NAME_LOOP(name, listed, height, vectors) [listed][(vectors) - 1][(height) - 1] = name##_##height##x##vectors,
#define BOTH_KINDS(each, h, v) each(multiply, 0, h, v) each(multiply_listed, 1, h, v)
#define ALL_WIDTHS(each, h) \
    BOTH_KINDS(each, h, 1) BOTH_KINDS(each, h, 2) BOTH_KINDS(each, h, 3) BOTH_KINDS(each, h, 4)
#define ALL_SHAPES(each) \
    ALL_WIDTHS(each, 1) ALL_WIDTHS(each, 2) ALL_WIDTHS(each, 3) ALL_WIDTHS(each, 4) \
    ALL_WIDTHS(each, 5) ALL_WIDTHS(each, 6) ALL_WIDTHS(each, 7) ALL_WIDTHS(each, 8)

ALL_SHAPES(DEFINE_LOOP)

static tile_loop *const tile_loops[2][4][8] = {ALL_SHAPES(NAME_LOOP)};
// clang-format on

/* The rows are cut into tiles whose heights differ by one at most, because a low tile is slow. */
INLINE void multiply_block(size_t vectors, bool listed, const mc_product *product, block *own,
                           const float *const *rows) {
    size_t tiles = mc_ceil_div(product->rows, tallest_tile(vectors)), low = product->rows / tiles;
    size_t tall_rows = product->rows % tiles * (low + 1);
    own->upcoming.step = prefetch_step(own->upcoming.step, tiles);
    tile_loop *const *by_height = tile_loops[listed][vectors - 1];
    if (tall_rows)
        by_height[low](product, own, rows, 0, tall_rows);
    by_height[low - 1](product, own, rows, tall_rows, product->rows);
}

/* The pieces meet the weights' rows from `first` to `end`. */
INLINE void multiply_stretch(bool listed, const mc_product *product, const float *const *rows,
                             mc_pieces pieces, size_t first, size_t end) {
    const mc_weights *weights = product->weights;
    size_t width = (size_t)WIDEST * LANES, step = PANEL * sizeof(float);
    for (size_t column = 0; column < weights->columns; column += width) {
        const float *start = tile_weights(weights, column) + first * PANEL;
        block own = {column, start, pieces, first == 0, end >= weights->depth, {(const char *)start, 0}};
        if (column + width < weights->columns)
            own.upcoming = (prefetcher){(const char *)(start + WIDEST / 2 * weights->panel_stride), step};
        else if (!own.is_last)
            own.upcoming = (prefetcher){(const char *)(weights->panels + end * PANEL), step};
        else if (product->upcoming)
            own.upcoming = (prefetcher){product->upcoming, product->upcoming_bytes};
        size_t vectors = mc_size_min(WIDEST, mc_ceil_div(weights->columns - column, LANES));
        multiply_block(vectors, listed, product, &own, rows);
    }
}

APART void multiply_lone_row(const mc_product *shared, const float *const *row, const mc_pieces *pieces) {
    const mc_product product = *shared;
    for (size_t column = 0, columns = product.weights->columns, vectors; column < columns;
         column += vectors * LANES) {
        block own = {column, tile_weights(product.weights, column), *pieces, .is_first = true,
                     .is_last = true};
        vectors = tile_vectors(columns - column);
        WITH_TILE(vectors, multiply_tile, 1, false, &product, &own, row, product.out + column);
    }
}

void KERNEL(dense)(const mc_product *product, const float *const *rows, const mc_pieces *pieces) {
    assert(product->rows > 0);
    size_t depth = product->weights->depth;
    if (product->rows == 1) {
        multiply_lone_row(product, rows, pieces);
    } else if (pieces->count != 1 || depth <= STRETCH) {
        multiply_stretch(false, product, rows, *pieces, 0, depth);
    } else {
        assert(pieces->length == depth);
        size_t length = mc_ceil_div(depth, mc_ceil_div(depth, STRETCH));
        for (size_t first = 0, end; first < depth; first = end) {
            size_t offset = pieces->offsets[0] + first;
            end = mc_size_min(first + length, depth);
            multiply_stretch(false, product, rows, (mc_pieces){&offset, 1, end - first}, first, end);
        }
    }
}

void KERNEL(sparse_as_dense)(const mc_product *product, const live_bits *live) {
    size_t units[MC_MAX_LIST], count = 0;
    for (size_t word = 0; word < live->words; word++)
        for (uint32_t left = live->in_any[word]; left; left &= left - 1)
            units[count++] = word * WORD + (size_t)__builtin_ctz(left);
    multiply_stretch(true, product, live->input->rows, (mc_pieces){units, count, 1}, 0,
                     product->weights->depth);
}
