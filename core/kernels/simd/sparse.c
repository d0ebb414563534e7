/* The product of rows that are mostly zeros: list each row's live units, and add only their weight rows. */
#include "core/kernels/simd/tile.h"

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

/* The live ones among units first..first+count-1 of every row: row r has entries ends[r - 1]..ends[r] - 1.
 * Units count from `first`. Their values are copied out, so that the tiles need not read the rows again. */
typedef struct {
    const float *const *rows;
    size_t first, count;
    uint16_t *units;
    float *values;
    uint32_t ends[MC_MAX_ROWS];
} unit_lists;

INLINE uint16_t *list_bytes(size_t bytes, const float *x, uint64_t kept, positions *base, uint16_t *end) {
    UNROLLED for (size_t byte = 0; byte < bytes; byte++) {
        unsigned live = nonzero_byte(x + 8 * byte) & (unsigned)(kept >> 8 * byte);
        positions found = SET_BITS[live] + *base;
        memcpy(end, &found, sizeof found);
        end += __builtin_popcount(live);
        *base += 8;
    }
    return end;
}

static void list_units(unit_lists *block, const mc_row_mask *masks, size_t rows) {
    uint16_t *end = block->units;
    size_t first = block->first, count = block->count;
    for (size_t r = 0; r < rows; r++) {
        const float *x = block->rows[r] + first;
        mc_row_mask mask = masks[r];
        const uint16_t *unit = end;
        positions base = {0};
        size_t k = 0;
        for (; k + 48 <= count; k += 48) {
            uint64_t kept = mask.bits ? load_bits(mask.bits, mask.first + first + k) : UINT64_MAX;
            end = list_bytes(6, x + k, kept, &base, end);
        }
        uint64_t kept = mask.bits ? load_bits(mask.bits, mask.first + first + k) : UINT64_MAX;
        for (kept &= ((uint64_t)1 << (count - k)) - 1; k < count; k += 8, kept >>= 8)
            end = list_bytes(1, x + k, kept, &base, end);
        memset(end, 0, sizeof(positions));
        for (float *value = block->values + (unit - block->units); unit < end; unit += 8, value += 8) {
            UNROLLED for (size_t i = 0; i < 8; i++) {
                value[i] = x[unit[i]];
            }
        }
        block->ends[r] = (uint32_t)(end - block->units);
    }
}

INLINE void add_rows(size_t vectors, const mc_product *shared, const unit_lists *block, size_t column) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const float *weights = tile_weights(product.weights, column) + block->first * PANEL;
    size_t panel_stride = product.weights->panel_stride, columns = product.weights->columns - column;
    bool last = block->first + block->count == product.weights->depth;
    const uint16_t *units = block->units;
    const float *values = block->values;
    for (size_t r = 0, i = 0; r < product.rows; r++) {
        float *out = product.out + r * product.out_stride + column;
        vec sums[MAX_TILE];
        if (block->first)
            load_tile(vectors, out, sums);
        else
            clear_tile(vectors, sums);
        for (size_t end = block->ends[r]; i < end; i++) {
            vec value = vsplat(values[i]);
            const float *row = weights + (size_t)units[i] * PANEL;
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = vfma(value, load_weights(row, panel_stride, v), sums[v]);
            }
        }
        if (last)
            finish_tile(vectors, &product, column, sums);
        store_tile(vectors, sums, columns, out);
    }
}

/* Few enough units that a tile's weights stay in L1, unless that leaves too few live ones to pay for
 * loading and storing the tile. */
static size_t block_units(const mc_product *product, float density) {
    size_t depth = product->weights->depth, units = MC_MAX_LIST;
    if (product->rows > 2 && density * MC_MAX_LIST > 24)
        units = mc_size_max((size_t)(24 / density), 768 / tile_vectors(product->weights->columns));
    return mc_ceil_div(depth, mc_ceil_div(depth, units));
}

void KERNEL(sparse)(const mc_product *product, const float *const *rows, const mc_row_mask *masks,
                    float density, void *lists) {
    size_t depth = product->weights->depth, columns = product->weights->columns;
    size_t units = block_units(product, density);
    unit_lists block;
    block.rows = rows;
    block.values = lists;
    block.units = (uint16_t *)(block.values + product->rows * units + 8);
    for (block.first = 0; block.first < depth; block.first += units) {
        block.count = mc_size_min(units, depth - block.first);
        list_units(&block, masks, product->rows);
        for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
            vectors = tile_vectors(columns - column);
            WITH_TILE(vectors, add_rows, product, &block, column);
        }
    }
}

size_t KERNEL(count_nonzero)(const float *x, size_t count) {
    vec found = vsplat(0);
    for (size_t i = 0; i < count; i += LANES)
        found += (vec)((vfirst(vload(x + i), count - i, 0) != 0) & (ivec)vsplat(1));
    return (size_t)vsum(found);
}
