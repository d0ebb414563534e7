/* A sparse product whose rows have few live units in common: each row's are listed.
 *
 * Units go in blocks whose weights, for one tile, stay in L1 while all the rows go by. */
#include "core/base/bits.h"
#include "core/kernels/simd/sparse.h"

enum { LIVE = 20 }; /* units that a row should have in a block, to pay for loading and storing its tile */

/* The live units of a stretch, block by block and then row by row. Units count from its first. Their values
 * are copied out, so that the tiles need not read the rows again. */
typedef struct {
    const live_bits *live;
    size_t rows, block_units, blocks;
    uint16_t *units;
    float *values;
    uint32_t ends[MAX_WORDS / 2 * MC_MAX_ROWS];
} unit_lists;

static void make_lists(unit_lists *lists) {
    const live_bits *live = lists->live;
    size_t words = live->words, step = lists->block_units / WORD;
    uint16_t *units = lists->units, *end = units;
    for (size_t block = 0; block < lists->blocks; block++) {
        size_t end_word = mc_size_min(words, (block + 1) * step);
        for (size_t r = 0; r < lists->rows; r++) {
            for (size_t word = block * step; word < end_word; word++)
                end = mc_list_bits(end, live->bits[r * words + word], WORD / 8, word * WORD);
            lists->ends[block * lists->rows + r] = (uint32_t)(end - units);
        }
    }
    memset(end, 0, sizeof(mc_places));
    float *values = lists->values;
    for (size_t block = 0, i = 0; block < lists->blocks; block++) {
        for (size_t r = 0; r < lists->rows; r++) {
            const float *x = live->input->rows[r] + live->first;
            size_t stop = lists->ends[block * lists->rows + r];
            do { /* what it copies past the row's end is overwritten */
                UNROLLED for (size_t j = 0; j < 8; j++) {
                    values[i + j] = x[units[i + j]];
                }
            } while ((i += 8) < stop);
            i = stop;
        }
    }
}

INLINE void add_block(size_t vectors, const mc_product *shared, const unit_lists *lists, size_t block,
                      size_t column, tile_buffer *buffer) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const float *weights = tile_weights(product.weights, column) + lists->live->first * PANEL;
    size_t panel_stride = product.weights->panel_stride, columns = product.weights->columns - column;
    bool more = block + 1 < lists->blocks;
    const tile_route route = route_sums(vectors, &product, column, block, lists->blocks,
                                        lists->live->first == 0, lists->live->last, buffer);
    const uint16_t *units = lists->units;
    const uint32_t *ends = lists->ends + block * product.rows;
    const float *values = lists->values;
    /* The next block's weights arrive meanwhile, a unit a row. */
    const float *ahead =
        more ? weights + (block + 1) * lists->block_units * PANEL : weights + vectors / 2 * panel_stride;
    size_t fetches = lists->blocks > 1 && (more || columns > vectors * LANES) ? lists->block_units : 0;
    const char *panels[MAX_TILE / 2];
    UNROLLED for (size_t v = 0; v < vectors; v += 2) {
        panels[v / 2] = (const char *)(weights + v / 2 * panel_stride);
        OPAQUE(panels[v / 2]);
    }
    for (size_t r = 0, i = block ? ends[-1] : 0; r < product.rows; r++) {
        if (r < fetches)
            prefetch_weights(vectors, ahead + r * PANEL, panel_stride);
        vec sums[MAX_TILE];
        begin_row(vectors, &route, r, sums);
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): every row was listed
        for (size_t end = ends[r]; i < end; i++) {
            vec value = vsplat(values[i]);
            size_t offset = (size_t)units[i] * PANEL * sizeof(float);
            OPAQUE(offset);
            if (product.rows == 1)
                prefetch_weights(vectors, weights + (size_t)units[i + 4] * PANEL, panel_stride);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] =
                    vfma(value, vload((const float *)(panels[v / 2] + offset) + v % 2 * LANES), sums[v]);
            }
        }
        end_row(vectors, &route, &product, column, r, sums);
    }
}

/* As many as L1 holds, unless that leaves too few live ones to pay for loading and storing the tile. */
static size_t block_units(const mc_product *product, const live_bits *live) {
    if (product->rows <= 2 || live->per_row <= LIVE)
        return MC_MAX_LIST;
    size_t units = mc_size_max(LIVE * live->count / live->per_row,
                               (size_t)64 * widest_tile() / tile_vectors(product->weights->columns));
    return mc_size_max(64, mc_round_up(mc_ceil_div(live->count, mc_ceil_div(live->count, units)), WORD));
}

void KERNEL(sparse_by_lists)(const mc_product *product, const live_bits *live, void *scratch) {
    size_t columns = product->weights->columns;
    unit_lists lists;
    lists.live = live;
    lists.rows = product->rows;
    lists.block_units = block_units(product, live);
    lists.blocks = mc_ceil_div(live->count, lists.block_units);
    lists.values = scratch;
    lists.units = (uint16_t *)(lists.values + product->rows * live->count + 8);
    make_lists(&lists);
    tile_buffer buffer;
    for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        for (size_t block = 0; block < lists.blocks; block++)
            WITH_TILE(vectors, add_block, product, &lists, block, column, &buffer);
    }
}
