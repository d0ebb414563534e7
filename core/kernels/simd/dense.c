/* The product of dense rows and packed weights. Six rows share each panel; a lone row takes a wide tile. */
#include <math.h>

#include "core/kernels/simd/sparse.h"

enum { GROUP = 6 };

/* Each has loops of its own. A bare product has no scale, bias or bounds to apply, and a listed one visits
 * only the units that its pieces' offsets name. */
typedef enum { WHOLE, BARE, LISTED } variant;

INLINE void multiply(size_t vectors, size_t count, variant kind, const mc_product *product,
                     const float *const *rows, const mc_pieces *pieces, size_t first_row, size_t column) {
    const float *weights = tile_weights(product->weights, column), *x[GROUP];
    size_t panel_stride = product->weights->panel_stride;
    vec sums[GROUP * MAX_TILE];
    clear_tile(count * vectors, sums);
    UNROLLED for (size_t r = 0; r < count; r++) {
        x[r] = rows[first_row + r];
    }
    for (const size_t *start = pieces->offsets, *last = start + pieces->count; start < last; start++) {
        if (kind == LISTED)
            add_unit(vectors, count, x, *start, weights + *start * PANEL, panel_stride, sums);
        else
            for (size_t k = *start, end = k + pieces->length; k < end; k++, weights += PANEL)
                add_unit(vectors, count, x, k, weights, panel_stride, sums);
    }
    const mc_product own = *product; /* a copy that the stores can't alias */
    size_t columns = own.weights->columns - column;
    UNROLLED for (size_t r = 0; r < count; r++) {
        if (kind != BARE)
            finish_tile(vectors, &own, column, sums + r * vectors);
        store_tile(vectors, sums + r * vectors, columns, own.out + (first_row + r) * own.out_stride + column);
    }
}

INLINE void multiply_panel(size_t vectors, variant kind, const mc_product *product, const float *const *rows,
                           const mc_pieces *pieces, size_t column) {
    size_t row = 0;
    for (; row + GROUP <= product->rows; row += GROUP)
        multiply(vectors, GROUP, kind, product, rows, pieces, row, column);
    UNROLLED for (size_t count = 1; count < GROUP; count++) {
        if (product->rows - row == count)
            multiply(vectors, count, kind, product, rows, pieces, row, column);
    }
}

INLINE void multiply_panels(variant kind, const mc_product *product, const float *const *rows,
                            const mc_pieces *pieces) {
    size_t columns = product->weights->columns;
    for (size_t column = 0; column < columns; column += PANEL) {
        if (columns - column > LANES)
            multiply_panel(2, kind, product, rows, pieces, column);
        else
            multiply_panel(1, kind, product, rows, pieces, column);
    }
}

void KERNEL(dense)(const mc_product *product, const float *const *rows, const mc_pieces *pieces) {
    size_t columns = product->weights->columns;
    if (product->rows == 1) {
        for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
            vectors = tile_vectors(columns - column);
            WITH_TILE(vectors, multiply, 1, WHOLE, product, rows, pieces, 0, column);
        }
    } else if (!product->bias && product->scale == 1 && product->low == -INFINITY &&
               product->high == INFINITY) {
        multiply_panels(BARE, product, rows, pieces);
    } else {
        multiply_panels(WHOLE, product, rows, pieces);
    }
}

void KERNEL(sparse_as_dense)(const mc_product *product, const live_bits *live) {
    size_t units[MC_MAX_LIST], count = 0;
    for (size_t word = 0; word < live->words; word++)
        for (uint32_t left = live->in_any[word]; left; left &= left - 1)
            units[count++] = word * WORD + (size_t)__builtin_ctz(left);
    multiply_panels(LISTED, product, live->input->rows, &(mc_pieces){units, count, 1});
}
