/* A sparse product whose rows have their live units in common, as the samples of one input tend to.
 *
 * The units that are live in any row go in blocks of up to 64, so that one word names a row's. A block's
 * weights, for one tile, are packed side by side, and stay in L1 while all the rows go by. */
#include "core/kernels/simd/sparse.h"

enum { BLOCK = 64, MAX_BLOCKS = MAX_WORDS / 2 };

/* Units that are live in some row. Bit i of bits[r] says whether units[i] is live in row r. */
typedef struct {
    size_t count;
    uint32_t units[BLOCK];
    uint64_t bits[MC_MAX_ROWS];
} unit_block;

/* Takes the words from `word` on that fit, and returns the next. */
static size_t fill_block(unit_block *block, const live_bits *live, size_t rows, size_t word) {
    size_t count = 0, words = live->words;
    memset(block->bits, 0, rows * sizeof(uint64_t));
    for (; word < words && count + (size_t)__builtin_popcount(live->in_any[word]) <= BLOCK; word++) {
        uint32_t used = live->in_any[word];
        for (size_t r = 0; used && r < rows; r++)
            block->bits[r] |= gather_bits(live->bits[r * words + word], used) << count;
        for (; used; used &= used - 1, count++)
            block->units[count] = (uint32_t)(live->first + word * WORD + (size_t)__builtin_ctz(used));
    }
    block->count = count;
    return word;
}

typedef struct {
    const live_bits *live;
    unit_block blocks[MAX_BLOCKS];
    size_t count;
    _Alignas(64) vec packed[BLOCK * MAX_TILE];
    tile_buffer buffer;
} block_work;

INLINE void add_block(size_t vectors, const mc_product *shared, block_work *work, size_t index,
                      size_t column) {
    const unit_block *block = &work->blocks[index];
    const float *const *rows = work->live->input->rows;
    vec *packed = work->packed;
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const float *weights = tile_weights(product.weights, column);
    size_t panel_stride = product.weights->panel_stride;
    for (size_t i = 0; i < block->count; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            packed[i * vectors + v] =
                load_weights(weights + (size_t)block->units[i] * PANEL, panel_stride, v);
        }
    }
    /* The next block's weights arrive meanwhile, a unit a row. */
    bool more = index + 1 < work->count;
    const unit_block *next = more ? block + 1 : work->blocks;
    size_t next_column = more ? column : column + vectors * LANES;
    size_t fetches = next_column < product.weights->columns ? next->count : 0;
    const float *ahead = tile_weights(product.weights, fetches ? next_column : 0);
    const tile_route route = route_sums(vectors, &product, column, index, work->count, work->live->first == 0,
                                        work->live->last, &work->buffer);
    for (size_t r = 0; r < product.rows; r++) {
        const float *x = rows[r];
        if (r < fetches)
            prefetch_weights(vectors, ahead + (size_t)next->units[r] * PANEL, panel_stride);
        vec sums[MAX_TILE];
        begin_row(vectors, &route, r, sums);
        for (uint64_t left = block->bits[r]; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            vec value = vsplat(x[block->units[i]]);
            const vec *row = packed + i * vectors;
            OPAQUE(row);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = vfma(value, row[v], sums[v]);
            }
        }
        end_row(vectors, &route, &product, column, r, sums);
    }
}

void KERNEL(sparse_by_words)(const mc_product *product, const live_bits *live) {
    block_work work;
    work.live = live;
    work.count = 0;
    size_t word = 0;
    do
        word = fill_block(&work.blocks[work.count++], live, product->rows, word);
    while (word < live->words);
    for (size_t column = 0, columns = product->weights->columns, vectors; column < columns;
         column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        for (size_t index = 0; index < work.count; index++)
            WITH_TILE(vectors, add_block, product, &work, index, column);
    }
}
