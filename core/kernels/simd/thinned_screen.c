/* The screen of a thinned product, at a quarter of the cost of subtracting.
 *
 * A column that the full product leaves below 0 by a deficit can wake only if the negative terms that a
 * sample drops make up that deficit. Those terms are scaled to bytes, rounded up, and added with saturation,
 * so that making up the deficit takes more than 254. The sum is never too low, so a column that reaches 255
 * in no sample is exactly 0 in all. */
#include "core/kernels/simd/thinned.h"

enum { BYTES = 4 * LANES };

/* Every term is lifted by `each`, so that small positive ones count against the negative ones too. A sample's
 * sum starts from what it lacks of the largest lift, and the deficit is what that leaves of 254. */
typedef struct {
    float each, deficit;
    uint8_t starts[MC_MAX_ROWS];
} lifting;

static void plan_lift(const batch *live, size_t rows, lifting *lift) {
    enum { MOST_LIFT = 128 };
    size_t dropped[MC_MAX_ROWS], most = 1;
    for (size_t r = 0; r < rows; r++) {
        dropped[r] = live->count;
        for (size_t word = 0; word * WORD < live->count; word++)
            dropped[r] -= (size_t)__builtin_popcountll(live->kept[word][r]);
        most = mc_size_max(most, dropped[r]);
    }
    size_t each = MOST_LIFT / most;
    lift->each = (float)each;
    lift->deficit = (float)(254 - each * most);
    for (size_t r = 0; r < rows; r++)
        lift->starts[r] = (uint8_t)(each * (most - dropped[r]));
}

/* Up to MAX_TILE vectors of columns, a byte each, in the order of `vbytes`. */
typedef struct {
    size_t column;
    const lifting *lift;
    vec factors[4 * MAX_TILE]; /* from a term to its byte; 0 for a column that needs no proof */
    bvec terms[WORD * MAX_TILE], sums[MC_MAX_ROWS * MAX_TILE];
    bvec awake[MAX_TILE]; /* 255 for yes */
} byte_tile;

/* How far below 0 the full product leaves these columns, less room for the rounding of float sums. */
INLINE vec find_deficit(const mc_product *product, const float *full, size_t column) {
    vec sum = vload(full + column), bias = product->bias ? vload(product->bias + column) : vsplat(0);
    bias /= product->scale;
    return -(sum + bias) - 0x1p-13F * (vabs(sum) + vabs(bias));
}

/* A forecast of how many of two panels' columns the screen will leave: those whose dropped negative terms
 * come within 2.4 standard deviations of their deficit. Every second unit stands for two. */
static float forecast_awake(const mc_product *product, const batch *live, const float *full, size_t panel) {
    size_t starts[2] = {panel * PANEL, (panel + product->weights->columns / PANEL / 2) * PANEL};
    vec sums[4], squares[4], left = vsplat(0);
    clear_tile(4, sums);
    clear_tile(4, squares);
    for (size_t unit = 0; unit < live->count; unit += 2) {
        UNROLLED for (size_t v = 0; v < 4; v++) {
            vec term = vmin(vsplat(0), load_term(product->weights, live, unit, starts[v / 2], v % 2));
            sums[v] -= term;
            squares[v] = vfma(term, term, squares[v]);
        }
    }
    UNROLLED for (size_t v = 0; v < 4; v++) {
        vec reach = 2 * live->rate * sums[v] + 2.4F * vsqrt(2 * live->rate * (1 - live->rate) * squares[v]);
        vec deficit = find_deficit(product, full, starts[v / 2] + v % 2 * LANES);
        left += (vec)((reach > deficit) & (ivec)vsplat(1));
    }
    return vsum(left);
}

/* The screen pays if it leaves under about 45% of the columns. Where that is in doubt, more panels decide. */
static bool is_worth_screening(const mc_product *product, const batch *live, const float *full) {
    size_t pairs = mc_size_min(4, product->weights->columns / PANEL / 2);
    float excess = 0;
    for (size_t pair = 0; pair < pairs && excess * excess <= 0.7F * (float)(pair * 2 * PANEL); pair++)
        excess += forecast_awake(product, live, full, pair) - 0.45F * 2 * PANEL;
    return excess < 0;
}

static void begin_tile(size_t vectors, const mc_product *product, const batch *live, const float *full,
                       byte_tile *tile) {
    size_t columns = product->weights->columns;
    float least = live->peak * 0x1p-20F + 1e-30F; /* so that a term's byte is within an integer's range */
    for (size_t v = 0; v < vectors; v++) {
        vec awake[4];
        for (size_t i = 0; i < 4; i++) {
            size_t column = tile->column + (4 * v + i) * LANES;
            vec deficit = column < columns ? find_deficit(product, full, column) : vsplat(0);
            ivec asleep = vfirst(deficit, columns - column, 0) > least;
            tile->factors[4 * v + i] = vselect(asleep, -tile->lift->deficit / deficit, vsplat(0));
            awake[i] = vselect(asleep, vsplat(0), vsplat(255));
        }
        tile->awake[v] = vbytes(awake);
    }
}

static void round_terms(size_t vectors, const mc_weights *weights, const batch *live, size_t word,
                        byte_tile *tile) {
    size_t last_panel = (weights->columns - 1) / PANEL * PANEL, units = word_units(live, word);
    for (size_t v = 0; v < vectors; v++) {
        size_t column = tile->column + v * BYTES;
        const float *panels[2] = {tile_weights(weights, mc_size_min(column, last_panel)),
                                  tile_weights(weights, mc_size_min(column + PANEL, last_panel))};
        const float *ahead = panels[1] + weights->panel_stride;
        vec factors[4], lift = vsplat(tile->lift->each + 1);
        load_tile(4, (const float *)&tile->factors[4 * v], factors);
        for (size_t i = 0, unit = word * WORD; i < units; i++, unit++) {
            size_t row = (size_t)live->rows[unit] * PANEL;
            __builtin_prefetch(ahead + row);
            __builtin_prefetch(ahead + weights->panel_stride + row);
            vec terms[4];
            UNROLLED for (size_t j = 0; j < 4; j++) {
                terms[j] =
                    vfma(live->values[unit] * vload(panels[j / 2] + row + j % 2 * LANES), factors[j], lift);
            }
            tile->terms[i * vectors + v] = vbytes(terms);
        }
    }
}

INLINE void add_dropped(size_t vectors, const batch *live, size_t word, size_t rows, byte_tile *tile) {
    uint64_t all = word_bits(word_units(live, word));
    bool last = (word + 1) * WORD >= live->count;
    for (size_t r = 0; r < rows; r++) {
        bvec sums[MAX_TILE];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = word ? tile->sums[r * vectors + v] : (bvec){0} + tile->lift->starts[r];
        }
        for (uint64_t dropped = ~live->kept[word][r] & all; dropped; dropped &= dropped - 1) {
            const bvec *term = tile->terms + (size_t)__builtin_ctzll(dropped) * vectors;
            OPAQUE(term);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = vadd_bytes(sums[v], term[v]);
            }
        }
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            if (last)
                tile->awake[v] |= (bvec)(sums[v] == 255);
            else
                tile->sums[r * vectors + v] = sums[v];
        }
    }
}

/* Appends to the `count` units of a list until it is full, and returns the new count. */
static size_t list_awake(size_t vectors, const byte_tile *tile, size_t columns, size_t count,
                         uint16_t *units) {
    vec numbers[4];
    for (size_t i = 0; i < 4; i++)
        numbers[i] = __builtin_convertvector(vlanes() + (int32_t)(i * LANES), vec);
    bvec order = vbytes(numbers);
    uint8_t places[BYTES];
    for (size_t i = 0; i < BYTES; i++)
        places[order[i]] = (uint8_t)i;
    size_t end = mc_size_min(vectors * BYTES, columns - tile->column);
    const uint8_t *flags = (const uint8_t *)tile->awake;
    for (size_t i = 0; i < end && count < MC_MAX_SUBSET; i++) {
        units[count] = (uint16_t)(tile->column + i);
        count += flags[i / BYTES * BYTES + places[i % BYTES]] != 0;
    }
    return count;
}

size_t KERNEL(thinned_screen)(const mc_product *product, const batch *live, const float *full) {
    size_t columns = product->weights->columns;
    if (!is_worth_screening(product, live, full))
        return MC_MAX_SUBSET;
    lifting lift;
    plan_lift(live, product->rows, &lift);
    byte_tile tile;
    tile.lift = &lift;
    size_t count = 0;
    for (size_t column = 0, vectors; column < columns; column += vectors * BYTES) {
        vectors = tile_vectors(mc_ceil_div(columns - column, 4));
        tile.column = column;
        begin_tile(vectors, product, live, full, &tile);
        for (size_t word = 0; word * WORD < live->count; word++) {
            round_terms(vectors, product->weights, live, word, &tile);
            WITH_TILE(vectors, add_dropped, live, word, product->rows, &tile);
        }
        count = list_awake(vectors, &tile, columns, count, product->subset->units);
    }
    return count;
}
