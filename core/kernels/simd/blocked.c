/* The product of many rows and weights too large for the caches, as in a transformer.
 *
 * The weights are cut into blocks that fit a cache: a tile's width, by a stretch of the depth. All rows pass
 * over one block while the next arrives from memory. Between stretches the sums wait in the output, so each
 * is added up in the same order as in `dense`. */
#include "core/kernels/simd/tile.h"

enum {
    GROUP = 6,                  /* the rows of a tile */
    WIDE = LANES == 16 ? 4 : 2, /* its vectors, as many as the registers hold */
    STRETCH = 384,
    LINE = 16, /* floats in a cache line */
};

typedef struct {
    size_t column, first, end; /* units first..end-1 of the depth */
    const float *upcoming;     /* the rest of the next block's first panel, which is still to be fetched */
    size_t fetches;            /* cache lines of each of its panels, for every LINE units of a tile */
} block;

INLINE void fetch_ahead(size_t vectors, size_t panel_stride, size_t lines, const float **upcoming) {
    for (size_t i = 0; i < lines; i++, *upcoming += LINE)
        prefetch_weights(vectors, *upcoming, panel_stride);
}

INLINE void multiply_tile(size_t vectors, size_t height, const mc_product *shared, block *own,
                          const float *const *rows, size_t first_row) {
    size_t panel_stride = shared->weights->panel_stride, stride = shared->out_stride;
    float *out = shared->out + first_row * stride + own->column;
    const float *x[GROUP];
    vec sums[GROUP * WIDE];
    clear_tile(height * vectors, sums);
    UNROLLED for (size_t r = 0; r < height; r++) {
        x[r] = rows[first_row + r];
        if (own->first)
            load_tile(vectors, out + r * stride, sums + r * vectors);
    }
    const float *weights = tile_weights(shared->weights, own->column) + own->first * PANEL;
    const float *upcoming = own->upcoming;
    for (size_t k = own->first; k < own->end;) {
        fetch_ahead(vectors, panel_stride, own->fetches, &upcoming);
        for (size_t end = mc_size_min(k + LINE, own->end); k < end; k++, weights += PANEL)
            add_unit(vectors, height, x, k, weights, panel_stride, sums);
    }
    own->upcoming = upcoming;
    const mc_product product = *shared; /* a copy that the stores can't alias */
    size_t columns = product.weights->columns - own->column;
    bool finishes = own->end == product.weights->depth;
    UNROLLED for (size_t r = 0; r < height; r++) {
        if (finishes)
            finish_tile(vectors, &product, own->column, sums + r * vectors);
        store_tile(vectors, sums + r * vectors, columns, out + r * stride);
    }
}

INLINE void multiply_block(size_t vectors, const mc_product *product, block own, const float *const *rows) {
    size_t row = 0;
    for (; row + GROUP <= product->rows; row += GROUP)
        multiply_tile(vectors, GROUP, product, &own, rows, row);
    UNROLLED for (size_t height = 1; height < GROUP; height++) {
        if (product->rows - row == height)
            multiply_tile(vectors, height, product, &own, rows, row);
    }
}

void KERNEL(blocked)(const mc_product *product, const float *const *rows) {
    const mc_weights *weights = product->weights;
    size_t width = (size_t)WIDE * LANES;
    /* The groups of rows share the fetching. A panel has PANEL cache lines for every LINE units. */
    size_t fetches = mc_ceil_div(PANEL, mc_ceil_div(product->rows, GROUP));
    for (size_t first = 0; first < weights->depth; first += STRETCH) {
        size_t end = mc_size_min(first + STRETCH, weights->depth);
        for (size_t column = 0; column < weights->columns; column += width) {
            block own = {column, first, end, weights->panels + end % weights->depth * PANEL, fetches};
            if (column + width < weights->columns)
                own.upcoming = tile_weights(weights, column + width) + first * PANEL;
            if (WIDE == 2 || weights->columns - column > PANEL)
                multiply_block(WIDE, product, own, rows);
            else
                multiply_block(2, product, own, rows);
        }
    }
}
