/* The product of ONE input row, thinned by a different mask for each sample.
 *
 * Zeros are set aside first, and the remaining live units are cut into words of 64. Each unit's value times
 * its weight row, its term, is the same in all samples, so a sample only adds terms, in one of two ways:
 *
 * - Subtract: start from the full product and take away the dropped terms. That is `rate` of the work.
 * - Look up: tabulate the 16 sums of every four terms, and add one entry for each four mask bits. That is a
 *   quarter of the work at any rate, has no branch to mispredict, and can't cancel. */
#include <math.h>

#include "core/kernels/costs.h"
#include "core/kernels/simd/thinned.h"

enum { PIECE = 56, GROUP = 4 };

/* A unit's value times vector v of a tile's weights. */
INLINE vec load_term(const mc_weights *weights, const batch *live, size_t unit, size_t column, size_t v) {
    const float *row = tile_weights(weights, column) + (size_t)live->rows[unit] * PANEL;
    return live->values[unit] * load_weights(row, weights->panel_stride, v);
}

/* The units and the tile of the word after this one, whose weights can arrive while the samples are added. */
typedef struct {
    size_t first, count, column;
} upcoming;

INLINE upcoming find_upcoming(const batch *live, size_t word, size_t column, size_t width, size_t columns) {
    enum { CACHED_FLOATS = 64 * 1024 }; /* fewer are still in L2 from the full product */
    size_t first = (word + 1) * WORD;
    if (live->first && live->last && live->count * columns < CACHED_FLOATS)
        return (upcoming){0};
    if (first < live->count)
        return (upcoming){first, mc_size_min(WORD, live->count - first), column};
    return (upcoming){0, column + width < columns ? mc_size_min(WORD, live->count) : 0, column + width};
}

INLINE void subtract_word(size_t vectors, const mc_product *shared, const batch *live, const float *full,
                          const uint16_t *picked, size_t word, size_t column, vec *terms, tile_room *room) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    size_t units = word_units(live, word);
    if (picked)
        KERNEL(pick)
    (product.weights, live->rows + word * WORD, live->values + word * WORD, units, picked + column, vectors,
     terms);
    for (size_t i = 0; !picked && i < units; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            terms[i * vectors + v] = load_term(product.weights, live, word * WORD + i, column, v);
        }
    }
    tile_pass pass =
        plan_pass(vectors, &product, column, word, word_count(live), live->first, live->last, room);
    if (!pass.from) {
        pass.from = full + column;
        pass.from_stride = 0;
    }
    upcoming ahead =
        picked ? (upcoming){0} : find_upcoming(live, word, column, vectors * LANES, product.weights->columns);
    const float *next = tile_weights(product.weights, ahead.count ? ahead.column : 0);
    uint64_t all = word_bits(units);
    for (size_t r = 0; r < product.rows; r++) {
        vec sums[MAX_TILE];
        if (r < ahead.count) // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a live unit
            prefetch_weights(vectors, next + (size_t)live->rows[ahead.first + r] * PANEL,
                             product.weights->panel_stride);
        begin_row(vectors, &pass, r, sums);
        for (uint64_t dropped = ~live->kept[word][r] & all; dropped; dropped &= dropped - 1) {
            const vec *term = terms + (size_t)__builtin_ctzll(dropped) * vectors;
            OPAQUE(term);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] -= term[v];
            }
        }
        end_row(vectors, &pass, &product, column, r, sums);
    }
}

static void subtract(const mc_product *product, const batch *live, const float *full,
                     const uint16_t *picked) {
    _Alignas(64) vec terms[WORD * MAX_TILE];
    tile_room room;
    size_t columns = product->weights->columns;
    for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        for (size_t word = 0; word < word_count(live); word++)
            WITH_TILE(vectors, subtract_word, product, live, full, picked, word, column, terms, &room);
    }
}

/* Returns false where the screen does not pay. */
static bool subtract_narrow(const mc_product *product, const batch *live, const float *full) {
    narrow_product narrow;
    if (!live->first || !live->last || !may_screen(product) ||
        !KERNEL(narrow)(product, KERNEL(thinned_screen)(product, live, full), &narrow))
        return false;
    float own_full[MC_MAX_SUBSET];
    for (size_t i = 0; i < product->subset->stride; i++)
        own_full[i] = full[product->subset->units[i]];
    subtract(&narrow.product, live, own_full, product->subset->units);
    return true;
}

/* table[bits] becomes the sum of those of the four terms from `unit` on that `bits` selects. */
INLINE void tabulate(size_t vectors, const mc_weights *weights, const batch *live, size_t unit, size_t column,
                     vec table[16][2]) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        vec terms[4];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            terms[i] = load_term(weights, live, unit + i, column, v);
        }
        vec low[4] = {vsplat(0), terms[0], terms[1], terms[0] + terms[1]};
        vec high[4] = {vsplat(0), terms[2], terms[3], terms[2] + terms[3]};
        UNROLLED for (size_t bits = 0; bits < 16; bits++) {
            table[bits][v] = bits < 4   ? low[bits]
                             : bits % 4 ? low[bits % 4] + high[bits / 4]
                                        : high[bits / 4];
        }
    }
}

/* Several samples at once hide the latency of the additions. */
INLINE void look_up_rows(size_t vectors, size_t count, const mc_product *product, const tile_pass *pass,
                         const uint64_t *masks, const char *tables, size_t nibbles, size_t column,
                         size_t row) {
    enum { ENTRY = 2 * sizeof(vec), TABLE = 16 * ENTRY };
    vec sums[GROUP][2];
    uint64_t kept[GROUP];
    UNROLLED for (size_t r = 0; r < count; r++) {
        kept[r] = masks[row + r];
        __builtin_prefetch(pass->to + (row + r + GROUP) * pass->to_stride + PANEL - 1, 1);
        begin_row(vectors, pass, row + r, sums[r]);
    }
    for (const char *end = tables + nibbles * TABLE; tables < end; tables += (size_t)2 * TABLE) {
        UNROLLED for (size_t i = 0; i < 2 * count; i++) {
            size_t r = i % count, nibble = i / count;
            size_t offset = (kept[r] & 15 << 4 * nibble) * (ENTRY >> 4 * nibble);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] += ((const vec *)(tables + nibble * TABLE + offset))[v];
            }
            kept[r] >>= 8 * nibble;
        }
    }
    UNROLLED for (size_t r = 0; r < count; r++) {
        end_row(vectors, pass, product, column, row + r, sums[r]);
    }
}

INLINE void look_up_word(size_t vectors, size_t nibbles, const mc_product *shared, const batch *live,
                         size_t word, size_t column, const char *tables, tile_room *room) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const tile_pass pass =
        plan_pass(vectors, &product, column, word, word_count(live), live->first, live->last, room);
    size_t r = 0;
    for (; r + GROUP <= product.rows; r += GROUP)
        look_up_rows(vectors, GROUP, &product, &pass, live->kept[word], tables, nibbles, column, r);
    for (; r < product.rows; r++)
        look_up_rows(vectors, 1, &product, &pass, live->kept[word], tables, nibbles, column, r);
}

INLINE void look_up_panel(size_t vectors, const mc_product *product, const batch *live, size_t padded,
                          size_t column, tile_room *room) {
    _Alignas(64) vec tables[WORD / 4][16][2];
    for (size_t word = 0; word * WORD < padded; word++) {
        size_t nibbles = mc_size_min(WORD, padded - word * WORD) / 4;
        for (size_t i = 0; i < nibbles; i++)
            tabulate(vectors, product->weights, live, word * WORD + 4 * i, column, tables[i]);
        look_up_word(vectors, nibbles, product, live, word, column, (const char *)tables, room);
    }
}

static void look_up(const mc_product *product, batch *live) {
    size_t padded = mc_size_max(8, mc_round_up(live->count, 8)), columns = product->weights->columns;
    for (size_t unit = live->count; unit < padded; unit++) {
        live->values[unit] = 0;
        live->rows[unit] = 0;
    }
    tile_room room;
    for (size_t column = 0; column < columns; column += PANEL) {
        if (columns - column > LANES)
            look_up_panel(2, product, live, padded, column, &room);
        else
            look_up_panel(1, product, live, padded, column, &room);
    }
}

/* How many units have a term that may exceed `floor`; also finds the largest such bound. */
INLINE float count_terms(const mc_thinned *input, const mc_weights *weights, float floor, float *peak) {
    vec counts = vsplat(0), peaks = vsplat(0);
    for (const mc_run *run = input->runs; run < input->runs + input->run_count; run++) {
        for (size_t i = 0; i < run->length; i += LANES) {
            vec bound = vabs(vload(run->values + i)) * vload(weights->row_peaks + run->first_row + i);
            bound = vfirst(bound, run->length - i, 0);
            counts += (vec)((bound > floor) & (ivec)vsplat(1));
            peaks = vmax(bound, peaks);
        }
    }
    *peak = vpeak(peaks);
    return vsum(counts);
}

/* Subtraction leaves a rounding error in proportion to the largest term, even in a sample that dropped it.
 * That is harmless only if no sample is likely, in 2^24, to drop all the terms of about that size. */
static bool should_subtract(const mc_product *product, const mc_thinned *input, float *peak) {
    float live = count_terms(input, product->weights, 0, peak), rows = (float)product->rows;
    float vectors = (float)mc_ceil_div(product->weights->columns, LANES);
    if (mc_subtract_cycles(live, input->rate, vectors, rows) > mc_lookup_cycles(live, vectors, rows))
        return false;
    return *peak < 1e30F &&
           count_terms(input, product->weights, *peak / 16, peak) * -log2f(input->rate) >= 24;
}

/* Moves the units that `which` selects, from `offset` in the run on, into the batch until a word is full.
 * Returns those that are left. */
static uint64_t take_units(batch *live, const mc_run *run, size_t offset, uint64_t which,
                           const uint8_t *const *masks, size_t rows) {
    uint64_t *kept = live->kept[live->count / WORD], left = which;
    size_t count = live->count, shift = count % WORD, end = count - shift + WORD;
    for (; left && count < end; left &= left - 1, count++) {
        size_t unit = offset + (size_t)__builtin_ctzll(left);
        live->values[count] = run->values[unit];
        live->rows[count] = (uint32_t)(run->first_row + unit);
    }
    live->count = count;
    size_t first_bit = run->first_bit + offset;
    if (shift == 0) {
        for (size_t r = 0; r < rows; r++)
            kept[r] = gather_bits(load_bits(masks[r], first_bit), which ^ left);
    } else {
        for (size_t r = 0; r < rows; r++)
            kept[r] |= gather_bits(load_bits(masks[r], first_bit), which ^ left) << shift;
    }
    return left;
}

static void add_batch(const mc_product *product, batch *live, const float *subtract_from) {
    if (!subtract_from)
        look_up(product, live);
    else if (!subtract_narrow(product, live, subtract_from))
        subtract(product, live, subtract_from, NULL);
    live->first = false;
    live->count = 0;
}

void KERNEL(thinned)(const mc_product *product, const mc_thinned *input) {
    batch live;
    const float *subtract_from = should_subtract(product, input, &live.peak) ? input->full : NULL;
    live.count = 0;
    live.first = true;
    live.last = false;
    memset(live.kept[0], 0, product->rows * sizeof(uint64_t));
    for (const mc_run *run = input->runs; run < input->runs + input->run_count; run++) {
        for (size_t offset = 0; offset < run->length; offset += PIECE) {
            size_t length = mc_size_min(PIECE, run->length - offset);
            const float *x = run->values + offset;
            uint64_t which = nonzero_word(x) | (uint64_t)nonzero_word(x + 32) << 32;
            for (which &= ((uint64_t)1 << length) - 1; which;) {
                if (live.count == MAX_LIVE)
                    add_batch(product, &live, subtract_from);
                which = take_units(&live, run, offset, which, input->masks, product->rows);
            }
        }
    }
    live.last = true;
    add_batch(product, &live, subtract_from);
}
