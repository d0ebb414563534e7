/* The product of dense rows and packed weights. Several rows share each panel; a lone row takes a wide tile.
 */
#include <assert.h>
#include <math.h>

#include "core/kernels/simd/sparse.h"

enum { MAX_HEIGHT = LANES == 16 ? 8 : 6 }; /* of a tile: its sums and its rows' addresses stay in registers */

/* Each has loops of its own. A bare product has no scale, bias or bounds to apply, and a listed one visits
 * only the units that its pieces' offsets name. */
typedef enum { WHOLE, BARE, LISTED } variant;

INLINE void multiply(size_t vectors, size_t height, variant kind, const mc_product *product,
                     const float *const *rows, const mc_pieces *pieces, size_t column, prefetcher *upcoming,
                     float *out) {
    const float *weights = tile_weights(product->weights, column), *x[MAX_HEIGHT];
    size_t panel_stride = product->weights->panel_stride, columns = product->weights->columns - column;
    vec sums[MAX_HEIGHT * MAX_TILE];
    clear_tile(height * vectors, sums);
    UNROLLED for (size_t r = 0; r < height; r++) {
        x[r] = rows[r];
    }
    for (const size_t *start = pieces->offsets, *last = start + pieces->count; start < last; start++) {
        if (kind == LISTED) {
            add_unit(vectors, height, x, *start, weights + *start * PANEL, panel_stride, sums);
            continue;
        }
        for (size_t k = *start, end = k + pieces->length; k < end; k++, weights += PANEL) {
            if (vectors == 2 && height > 1)
                prefetch_more(upcoming);
            add_unit(vectors, height, x, k, weights, panel_stride, sums);
        }
    }
    UNROLLED for (size_t r = 0; r < height; r++, out += product->out_stride) {
        OPAQUE(out);
        if (kind != BARE)
            finish_tile(vectors, product, column, sums + r * vectors);
        store_tile(vectors, sums + r * vectors, columns, out);
    }
}

/* The rows are cut into tiles whose heights differ by one at most, because a low tile is slow. */
typedef struct {
    size_t height, tall_rows; /* the first `tall_rows` go in tiles of height + 1 */
} tiling;

INLINE void multiply_panel(size_t vectors, variant kind, const mc_product *product, const float *const *rows,
                           const mc_pieces *pieces, size_t column, tiling tiles, prefetcher upcoming) {
    float *out = product->out + column;
    size_t row = 0;
    UNROLLED for (size_t height = MAX_HEIGHT; height > 0; height--) {
        size_t end = 0;
        if (height == tiles.height)
            end = product->rows;
        else if (height == tiles.height + 1)
            end = tiles.tall_rows;
        for (; row < end; row += height, out += height * product->out_stride)
            multiply(vectors, height, kind, product, rows + row, pieces, column, &upcoming, out);
    }
}

INLINE void multiply_panels(variant kind, const mc_product *shared, const float *const *rows,
                            const mc_pieces *shared_pieces) {
    /* Copies that the stores can't alias. */
    const mc_weights weights = *shared->weights;
    const mc_pieces pieces = *shared_pieces;
    mc_product product = *shared;
    product.weights = &weights;
    size_t count = mc_ceil_div(product.rows, MAX_HEIGHT), height = product.rows / count;
    tiling tiles = {height, product.rows % count * (height + 1)};
    size_t step = prefetch_step(count);
    for (size_t column = 0; column < weights.columns; column += PANEL) {
        size_t left = weights.columns - column;
        prefetcher upcoming = {(const char *)tile_weights(&weights, column), 0};
        if (left > PANEL)
            upcoming = (prefetcher){(const char *)tile_weights(&weights, column + PANEL), step};
        if (left > LANES)
            multiply_panel(2, kind, &product, rows, &pieces, column, tiles, upcoming);
        else
            multiply_panel(1, kind, &product, rows, &pieces, column, tiles, upcoming);
    }
}

static void multiply_lone_row(const mc_product *shared, const float *const *row, const mc_pieces *pieces) {
    const mc_product product = *shared;
    for (size_t column = 0, columns = product.weights->columns, vectors; column < columns;
         column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        WITH_TILE(vectors, multiply, 1, WHOLE, &product, row, pieces, column, NULL, product.out + column);
    }
}

void KERNEL(dense)(const mc_product *product, const float *const *rows, const mc_pieces *pieces) {
    assert(product->rows > 0);
    if (product->rows == 1)
        multiply_lone_row(product, rows, pieces);
    else if (!product->bias && product->scale == 1 && product->low == -INFINITY && product->high == INFINITY)
        multiply_panels(BARE, product, rows, pieces);
    else
        multiply_panels(WHOLE, product, rows, pieces);
}

void KERNEL(sparse_as_dense)(const mc_product *product, const live_bits *live) {
    size_t units[MC_MAX_LIST], count = 0;
    for (size_t word = 0; word < live->words; word++)
        for (uint32_t left = live->in_any[word]; left; left &= left - 1)
            units[count++] = word * WORD + (size_t)__builtin_ctz(left);
    multiply_panels(LISTED, product, live->input->rows, &(mc_pieces){units, count, 1});
}
