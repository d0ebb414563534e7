/* The product of rows that are mostly zeros: list each row's live units, and add only their weight rows.
 *
 * Units go in blocks whose weights, for one tile, stay in L1 while all the rows pass. */
#include "core/kernels/simd/tile.h"

enum {
    WORD = 32,
    MAX_WORDS = MC_MAX_LIST / WORD,
    LIVE = 20, /* units that a row should have in a block, to pay for loading and storing its tile */
};

typedef uint16_t positions __attribute__((vector_size(16)));

/* SET_BITS[b] lists the positions of b's set bits, from the lowest; the other entries mean nothing. The
 * position of the nth is the number of prefixes of b that hold n set bits or fewer. */
#define FEW(b, n, prefix) (__builtin_popcount((b) & (prefix)) <= (n))
#define NTH(b, n)                                                                                            \
    (FEW(b, n, 1) + FEW(b, n, 3) + FEW(b, n, 7) + FEW(b, n, 15) + FEW(b, n, 31) + FEW(b, n, 63) +            \
     FEW(b, n, 127))
#define ROWS_1(b)                                                                                            \
    { NTH(b, 0), NTH(b, 1), NTH(b, 2), NTH(b, 3), NTH(b, 4), NTH(b, 5), NTH(b, 6), NTH(b, 7) }
#define ROWS_4(b) ROWS_1(b), ROWS_1((b) + 1), ROWS_1((b) + 2), ROWS_1((b) + 3)
#define ROWS_16(b) ROWS_4(b), ROWS_4((b) + 4), ROWS_4((b) + 8), ROWS_4((b) + 12)
#define ROWS_64(b) ROWS_16(b), ROWS_16((b) + 16), ROWS_16((b) + 32), ROWS_16((b) + 48)
static const positions SET_BITS[256] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};

/* The live ones among units first..first+count-1, block by block and then row by row. Units count from
 * `first`. Their values are copied out, so that the tiles need not read the rows again. */
typedef struct {
    size_t first, count, rows, block_units, blocks;
    uint16_t *units;
    float *values;
    uint32_t ends[MAX_WORDS / 2 * MC_MAX_ROWS];
    /* On the way there: each row's live units as bits, and those that are live in any row. */
    uint32_t bits[MC_MAX_ROWS * MAX_WORDS], in_any[MAX_WORDS];
} unit_lists;

static void find_bits(unit_lists *lists, const float *const *rows, const mc_row_mask *masks) {
    size_t first = lists->first, words = mc_ceil_div(lists->count, WORD);
    uint32_t *bits = lists->bits, in_any[MAX_WORDS] = {0};
    for (size_t r = 0; r < lists->rows; r++, bits += words) {
        const float *x = rows[r] + first;
        mc_row_mask mask = masks[r];
        for (size_t word = 0; word < words; word++) {
            uint32_t live = nonzero_word(x + word * WORD);
            if (mask.bits)
                live &= (uint32_t)load_bits(mask.bits, mask.first + first + word * WORD);
            in_any[word] |= bits[word] = live;
        }
    }
    in_any[words - 1] &= UINT32_MAX >> (words * WORD - lists->count);
    memcpy(lists->in_any, in_any, sizeof in_any);
}

/* Appends the positions of the set bits of `bytes` bytes, from *base on; may write eight entries more. */
INLINE uint16_t *list_bits(uint64_t bits, size_t bytes, positions *base, uint16_t *end) {
    UNROLLED for (size_t byte = 0; byte < bytes; byte++, bits >>= 8) {
        positions found = SET_BITS[bits & 0xFF] + *base;
        memcpy(end, &found, sizeof found);
        end += __builtin_popcount(bits & 0xFF);
        *base += 8;
    }
    return end;
}

static void list_many(unit_lists *lists, const float *const *rows) {
    size_t words = mc_ceil_div(lists->count, WORD), step = lists->block_units / WORD;
    uint16_t *units = lists->units, *end = units;
    for (size_t block = 0; block < lists->blocks; block++) {
        size_t end_word = mc_size_min(words, (block + 1) * step);
        for (size_t r = 0; r < lists->rows; r++) {
            positions base = (positions){0} + (uint16_t)(block * step * WORD);
            for (size_t word = block * step; word < end_word; word++)
                end = list_bits(lists->bits[r * words + word] & lists->in_any[word], WORD / 8, &base, end);
            lists->ends[block * lists->rows + r] = (uint32_t)(end - units);
        }
    }
    memset(end, 0, sizeof(positions));
    float *values = lists->values;
    for (size_t block = 0, i = 0; block < lists->blocks; block++) {
        for (size_t r = 0; r < lists->rows; r++) {
            const float *x = rows[r] + lists->first;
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

/* The samples of one input tend to wake the same units. When fewer than 64 are live in any row, a row's bits
 * shrink to one word, and all make one block. Returns false when there are more. */
static bool list_few(unit_lists *lists, const float *const *rows) {
    size_t words = mc_ceil_div(lists->count, WORD), shifts[MAX_WORDS], count = 0;
    uint16_t named[64 + WORD + 8];
    positions base = {0};
    for (size_t word = 0; word < words && count < 64; word++) {
        shifts[word] = count;
        count = (size_t)(list_bits(lists->in_any[word], WORD / 8, &base, named + count) - named);
    }
    if (count >= 64)
        return false;
    named[63] = 0;
    lists->blocks = 1;
    uint16_t *units = lists->units;
    float *values = lists->values;
    for (size_t r = 0, end = 0; r < lists->rows; r++) {
        const float *x = rows[r] + lists->first;
        uint64_t left = 0;
        for (size_t word = 0; word < words; word++)
            left |= gather_bits(lists->bits[r * words + word], lists->in_any[word]) << shifts[word];
        size_t i = end;
        lists->ends[r] = (uint32_t)(end += (size_t)__builtin_popcountll(left));
        do { /* what it writes past the row's end is overwritten */
            UNROLLED for (size_t j = 0; j < 8; j++, left &= left - 1) {
                size_t unit = named[__builtin_ctzll(left | (uint64_t)1 << 63)];
                units[i + j] = (uint16_t)unit;
                values[i + j] = x[unit];
            }
        } while ((i += 8) < end);
    }
    return true;
}

INLINE void add_block(size_t vectors, const mc_product *shared, const unit_lists *lists, size_t block,
                      size_t column) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const float *weights = tile_weights(product.weights, column) + lists->first * PANEL;
    size_t panel_stride = product.weights->panel_stride, columns = product.weights->columns - column;
    bool first = lists->first == 0 && block == 0, more = block + 1 < lists->blocks;
    bool last = !more && lists->first + lists->count == product.weights->depth;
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
        float *out = product.out + r * product.out_stride + column;
        if (r < fetches)
            prefetch_weights(vectors, ahead + r * PANEL, panel_stride);
        vec sums[MAX_TILE];
        if (first)
            clear_tile(vectors, sums);
        else
            load_tile(vectors, out, sums);
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): every row was listed
        for (size_t end = ends[r]; i < end; i++) {
            vec value = vsplat(values[i]);
            size_t offset = (size_t)units[i] * PANEL * sizeof(float);
            OPAQUE(offset);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] =
                    vfma(value, vload((const float *)(panels[v / 2] + offset) + v % 2 * LANES), sums[v]);
            }
        }
        if (last)
            finish_tile(vectors, &product, column, sums);
        store_tile(vectors, sums, columns, out);
    }
}

/* As many as L1 holds, unless that leaves too few live ones to pay for loading and storing the tile. */
static size_t block_units(const mc_product *product, float density) {
    if (product->rows <= 2 || density * MC_MAX_LIST <= LIVE)
        return MC_MAX_LIST;
    size_t units = mc_size_max((size_t)(LIVE / density),
                               (size_t)64 * MAX_TILE / tile_vectors(product->weights->columns));
    size_t depth = mc_size_min(MC_MAX_LIST, product->weights->depth);
    return mc_size_max(64, mc_round_up(mc_ceil_div(depth, mc_ceil_div(depth, units)), WORD));
}

void KERNEL(sparse)(const mc_product *product, const float *const *rows, const mc_row_mask *masks,
                    float density, void *scratch) {
    size_t depth = product->weights->depth, columns = product->weights->columns;
    unit_lists lists;
    lists.block_units = block_units(product, density);
    lists.rows = product->rows;
    lists.values = scratch;
    lists.units = (uint16_t *)(lists.values + product->rows * mc_size_min(depth, MC_MAX_LIST) + 8);
    for (lists.first = 0; lists.first < depth; lists.first += MC_MAX_LIST) {
        lists.count = mc_size_min(MC_MAX_LIST, depth - lists.first);
        lists.blocks = mc_ceil_div(lists.count, lists.block_units);
        find_bits(&lists, rows, masks);
        if (!list_few(&lists, rows))
            list_many(&lists, rows);
        for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
            vectors = tile_vectors(columns - column);
            for (size_t block = 0; block < lists.blocks; block++)
                WITH_TILE(vectors, add_block, product, &lists, block, column);
        }
    }
}

size_t KERNEL(count_nonzero)(const float *x, size_t count) {
    vec found = vsplat(0);
    for (size_t i = 0; i < count; i += LANES)
        found += (vec)((vfirst(vload(x + i), count - i, 0) != 0) & (ivec)vsplat(1));
    return (size_t)vsum(found);
}
