/* The product of dense rows and packed weights. Six rows share each panel; a lone row takes a wide tile. */
#include "core/kernels/simd/tile.h"

enum { GROUP = 6 };

INLINE void multiply(size_t vectors, size_t count, const mc_product *product, const float *const *rows,
                     const mc_pieces *pieces, size_t first_row, size_t column) {
    const float *weights = tile_weights(product->weights, column);
    size_t panel_stride = product->weights->panel_stride;
    vec sums[GROUP * MAX_TILE];
    clear_tile(count * vectors, sums);
    for (size_t piece = 0; piece < pieces->count; piece++) {
        const float *x[GROUP];
        UNROLLED for (size_t r = 0; r < count; r++) {
            x[r] = rows[first_row + r];
        }
        size_t end = pieces->offsets[piece] + pieces->length;
        for (size_t k = pieces->offsets[piece]; k < end; k++, weights += PANEL) {
            UNROLLED for (size_t r = 0; r < count; r++) {
                vec value = vsplat(x[r][k]);
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    vec *sum = &sums[r * vectors + v];
                    *sum = vfma(value, load_weights(weights, panel_stride, v), *sum);
                }
            }
        }
    }
    const mc_product own = *product; /* a copy that the stores can't alias */
    size_t columns = own.weights->columns - column;
    UNROLLED for (size_t r = 0; r < count; r++) {
        finish_tile(vectors, &own, column, sums + r * vectors);
        store_tile(vectors, sums + r * vectors, columns, own.out + (first_row + r) * own.out_stride + column);
    }
}

INLINE void multiply_panel(size_t vectors, const mc_product *product, const float *const *rows,
                           const mc_pieces *pieces, size_t column) {
    size_t row = 0;
    for (; row + GROUP <= product->rows; row += GROUP)
        multiply(vectors, GROUP, product, rows, pieces, row, column);
    UNROLLED for (size_t count = 1; count < GROUP; count++) {
        if (product->rows - row == count)
            multiply(vectors, count, product, rows, pieces, row, column);
    }
}

void KERNEL(dense)(const mc_product *product, const float *const *rows, const mc_pieces *pieces) {
    size_t columns = product->weights->columns;
    if (product->rows == 1) {
        for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
            vectors = tile_vectors(columns - column);
            WITH_TILE(vectors, multiply, 1, product, rows, pieces, 0, column);
        }
        return;
    }
    for (size_t column = 0; column < columns; column += PANEL) {
        if (columns - column > LANES)
            multiply_panel(2, product, rows, pieces, column);
        else
            multiply_panel(1, product, rows, pieces, column);
    }
}
