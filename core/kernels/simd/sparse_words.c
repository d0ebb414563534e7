/* A sparse product whose rows have their live units in common, as the samples of one input tend to.
 *
 * The units that are live in any row go in blocks of up to 64, so that one word names a row's. A block's
 * weights, for one tile, are packed side by side, and stay in L1 while all the rows pass. */
#include "core/kernels/simd/sparse.h"

/* Takes the words from `word` on that fit, and returns the next. */
static size_t fill_block(unit_block *block, const live_bits *live, size_t rows, size_t word) {
    const mc_subset *subset = live->input->subset;
    size_t count = 0, words = live->words;
    block->first = live->first == 0 && word == 0;
    memset(block->bits, 0, rows * sizeof(uint64_t));
    for (; word < words && count + (size_t)__builtin_popcount(live->in_any[word]) <= BLOCK; word++) {
        uint32_t used = live->in_any[word];
        for (size_t r = 0; used && r < rows; r++)
            block->bits[r] |= gather_bits(live->bits[r * words + word], used) << count;
        for (; used; used &= used - 1, count++) {
            size_t place = live->first + word * WORD + (size_t)__builtin_ctz(used);
            block->places[count] = (uint32_t)place;
            block->units[count] = subset ? subset->units[place] : (uint32_t)place;
        }
    }
    block->count = count;
    block->last = live->last && word == words;
    return word;
}

/* The weights of `next`, in the tile from `next_column` on, arrive meanwhile, a unit a row. */
INLINE void add_block(size_t vectors, const mc_product *shared, const float *const *rows,
                      const unit_block *block, size_t column, const unit_block *next, size_t next_column,
                      const uint16_t *picked, vec *packed) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const float *weights = tile_weights(product.weights, column);
    size_t panel_stride = product.weights->panel_stride, columns = product.weights->columns - column;
    if (picked)
        KERNEL(pick)(product.weights, block->units, NULL, block->count, picked + column, vectors, packed);
    for (size_t i = 0; !picked && i < block->count; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            packed[i * vectors + v] =
                load_weights(weights + (size_t)block->units[i] * PANEL, panel_stride, v);
        }
    }
    size_t fetches = !picked && next_column < product.weights->columns ? next->count : 0;
    const float *ahead = tile_weights(product.weights, fetches ? next_column : 0);
    bool first = block->first, last = block->last;
    for (size_t r = 0; r < product.rows; r++) {
        float *out = product.out + r * product.out_stride + column;
        const float *x = rows[r];
        if (r < fetches)
            prefetch_weights(vectors, ahead + (size_t)next->units[r] * PANEL, panel_stride);
        vec sums[MAX_TILE];
        if (first)
            clear_tile(vectors, sums);
        else
            load_tile(vectors, out, sums);
        for (uint64_t left = block->bits[r]; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            vec value = vsplat(x[block->places[i]]);
            const vec *row = packed + i * vectors;
            OPAQUE(row);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = vfma(value, row[v], sums[v]);
            }
        }
        if (last)
            finish_tile(vectors, &product, column, sums);
        store_tile(vectors, sums, columns, out);
    }
}

void KERNEL(sparse_by_words)(const mc_product *product, const live_bits *live) {
    unit_block blocks[MAX_BLOCKS];
    size_t count = 0, word = 0;
    do
        word = fill_block(&blocks[count++], live, product->rows, word);
    while (word < live->words);
    narrow_product narrow;
    const uint16_t *picked = NULL;
    if (live->input->subset && may_screen(product) &&
        KERNEL(narrow)(product, KERNEL(sparse_screen)(product, live, blocks, count), &narrow)) {
        picked = product->subset->units;
        product = &narrow.product;
    }
    size_t columns = product->weights->columns;
    _Alignas(64) vec packed[BLOCK * MAX_TILE];
    for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        for (size_t i = 0; i < count; i++) {
            bool more = i + 1 < count;
            WITH_TILE(vectors, add_block, product, live->input->rows, &blocks[i], column,
                      &blocks[more ? i + 1 : 0], more ? column : column + vectors * LANES, picked, packed);
        }
    }
}
