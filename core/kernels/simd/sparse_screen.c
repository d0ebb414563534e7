/* The screen of a product whose rows are narrow, and so not negative: the product itself, in 16 bits.
 *
 * The weights are scaled to at most 1, and the values so that no row's add up to more than RANGE. Rounding
 * then costs a term no more than one unit, which the bound that a sum is held to allows for. */
#include "core/kernels/costs.h"
#include "core/kernels/simd/sparse.h"

enum { RANGE = 32000, MOST_UNITS = 128 };

/* The two vectors of a panel, lane by lane in turn. */
INLINE svec interleave(vec first, vec second) {
    uvec low = (uvec) __builtin_convertvector(first, ivec),
         high = (uvec) __builtin_convertvector(second, ivec);
    return (svec)((low & 0xFFFF) | high << 16);
}

/* NaN if a value is. */
static float largest_row_sum(const mc_sparse *input, size_t rows) {
    vec largest = vsplat(0);
    for (size_t r = 0; r < rows; r++) {
        vec sums = vsplat(0);
        for (size_t i = 0; i < input->subset->count; i += LANES)
            sums += vload(input->rows[r] + i);
        largest = vmax_strict(largest, vsplat(vsum(sums)));
    }
    return largest[0];
}

typedef struct {
    const unit_block *blocks;
    size_t block_count;
    float value_scale;
    svec weights[MOST_UNITS * MAX_TILE], bounds[MAX_TILE], awake[MAX_TILE];
} short_tile;

static void round_weights(size_t vectors, const mc_weights *weights, float scale, size_t column,
                          short_tile *tile) {
    size_t panels = mc_size_min(vectors, mc_ceil_div(weights->columns - column, PANEL));
    svec *to = tile->weights;
    for (const unit_block *block = tile->blocks; block < tile->blocks + tile->block_count; block++) {
        for (size_t i = 0; i < block->count; i++, to += vectors) {
            const float *row = tile_weights(weights, column) + (size_t)block->units[i] * PANEL;
            to[vectors - 1] = (svec){0};
            for (size_t v = 0; v < panels; v++, row += weights->panel_stride)
                to[v] = interleave(vload(row) * scale, vload(row + LANES) * scale);
        }
    }
}

INLINE void find_awake(size_t vectors, const float *const *rows, size_t first_row, size_t rows_end,
                       short_tile *tile) {
    const unit_block *blocks = tile->blocks, *end = blocks + tile->block_count;
    float scale = tile->value_scale;
    for (size_t r = first_row; r < rows_end; r++) {
        const float *x = rows[r];
        const svec *weights = tile->weights;
        svec sums[MAX_TILE];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = (svec){0};
        }
        for (const unit_block *block = blocks; block < end; weights += block++->count * vectors) {
            for (uint64_t left = block->bits[r]; left; left &= left - 1) {
                size_t i = (size_t)__builtin_ctzll(left);
                /* Adding 2^23 leaves the nearest whole number in the low bits. */
                svec value =
                    (svec){0} + ((svec)vfma(vsplat(x[block->places[i]]), vsplat(scale), vsplat(0x1p23F)))[0];
                const svec *row = weights + i * vectors;
                OPAQUE(row);
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    sums[v] += vfraction(value, row[v]);
                }
            }
        }
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            tile->awake[v] |= sums[v] > tile->bounds[v];
        }
    }
}

static size_t count_awake(size_t vectors, const short_tile *tile) {
    svec awake = {0};
    for (size_t v = 0; v < vectors; v++)
        awake -= tile->awake[v];
    size_t total = 0;
    for (size_t lane = 0; lane < PANEL; lane++)
        total += (size_t)awake[lane];
    return total;
}

/* Returns false if the first few rows wake so many columns that the screen would not pay. */
static bool screen_tile(size_t vectors, const float *const *rows, size_t count, short_tile *tile) {
    enum { TRIAL_ROWS = 4 };
    for (size_t first = 0, end = TRIAL_ROWS; first < count; first = end, end = count) {
        WITH_TILE(vectors, find_awake, rows, first, end, tile);
        if (first == 0 && 5 * count_awake(vectors, tile) > vectors * PANEL)
            return false;
    }
    return true;
}

size_t KERNEL(sparse_screen)(const mc_product *product, const live_bits *live, const unit_block *blocks,
                             size_t block_count) {
    if (live->used > MOST_UNITS)
        return MC_MAX_SUBSET;
    const mc_weights *weights = product->weights;
    float sum = largest_row_sum(live->input, product->rows), peak = 0;
    for (const unit_block *block = blocks; block < blocks + block_count; block++)
        for (size_t i = 0; i < block->count; i++)
            peak = mc_larger(peak, weights->row_peaks[block->units[i]]);
    if (!(sum > 1e-15F && sum < 1e15F && peak > 1e-15F && peak < 1e15F))
        return MC_MAX_SUBSET;

    short_tile tile;
    tile.blocks = blocks;
    tile.block_count = block_count;
    tile.value_scale = RANGE / sum;
    float weight_scale = 32767 / peak, margin = (float)live->used + 4;
    float bias_scale = -tile.value_scale * (weight_scale / 32768) / product->scale;
    size_t count = 0;
    for (size_t column = 0, vectors; column < weights->columns; column += vectors * PANEL) {
        vectors = tile_vectors(mc_ceil_div(weights->columns - column, 2));
        for (size_t v = 0; v < vectors; v++) {
            vec bounds[2];
            for (size_t half = 0, at = column + v * PANEL; half < 2; half++, at += LANES) {
                vec bias = product->bias && at < weights->columns ? vload(product->bias + at) : vsplat(0);
                bounds[half] = vmax(vmin(bias * bias_scale - margin, vsplat(INT16_MAX)), vsplat(INT16_MIN));
            }
            tile.bounds[v] = interleave(bounds[0], bounds[1]);
            tile.awake[v] = (svec){0};
        }
        round_weights(vectors, weights, weight_scale, column, &tile);
        if (!screen_tile(vectors, live->input->rows, product->rows, &tile))
            return MC_MAX_SUBSET;
        size_t end = mc_size_min(vectors * PANEL, weights->columns - column);
        for (size_t i = 0; i < end && count < MC_MAX_SUBSET; i++) {
            product->subset->units[count] = (uint16_t)(column + i);
            count += tile.awake[i / PANEL][i % LANES * 2 + i / LANES % 2] != 0;
        }
    }
    return count;
}
