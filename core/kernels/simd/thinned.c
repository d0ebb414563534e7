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

enum { PIECE = 56 }; /* units whose mask bits one load_bits gives, in whole bytes */

/* How many units have a term that may exceed `floor`; also finds the largest such bound. */
INLINE float count_terms(const mc_thinned *input, const mc_weights *weights, float floor, float *peak) {
    vec counts = vsplat(0), peaks = vsplat(0);
    for (const mc_span *span = input->spans; span < input->spans + input->span_count; span++) {
        for (size_t i = 0; i < span->length; i += LANES) {
            vec bound = vabs(vload(span->values + i)) * vload(weights->row_peaks + span->first_row + i);
            bound = vfirst(bound, span->length - i, 0);
            counts += (vec)((bound > floor) & (ivec)vsplat(1));
            peaks = vmax(bound, peaks);
        }
    }
    *peak = vpeak(peaks);
    return vsum(counts);
}

/* Subtraction leaves a rounding error in proportion to the largest term, even in a sample that dropped it.
 * That is harmless only if no sample is likely, in 2^24, to drop all the terms of about that size. */
INLINE bool is_harmless(const mc_weights *weights, const mc_thinned *input, float peak) {
    return peak < 1e30F && count_terms(input, weights, peak / 16, &peak) * -log2f(input->rate) >= 24;
}

bool KERNEL(can_subtract)(const mc_weights *weights, const mc_thinned *input) {
    float peak;
    count_terms(input, weights, 0, &peak);
    return is_harmless(weights, input, peak);
}

static bool should_subtract(const mc_product *product, const mc_thinned *input) {
    float peak;
    float live = count_terms(input, product->weights, 0, &peak), rows = (float)product->rows;
    float vectors = (float)mc_ceil_div(input->layer_columns, LANES);
    if (mc_subtract_cycles(live, input->rate, vectors, rows) > mc_lookup_cycles(live, vectors, rows))
        return false;
    return is_harmless(product->weights, input, peak);
}

/* Moves the units that `which` selects, from `offset` in the span on, into the batch until a word is full.
 * Returns those that are left. */
static uint64_t take_units(batch *live, const mc_span *span, size_t offset, uint64_t which,
                           const uint8_t *const *masks, size_t rows) {
    uint64_t *kept = live->kept[live->count / WORD], left = which;
    size_t count = live->count, shift = count % WORD, end = count - shift + WORD;
    for (; left && count < end; left &= left - 1, count++) {
        size_t unit = offset + (size_t)__builtin_ctzll(left);
        live->values[count] = span->values[unit];
        live->rows[count] = (uint32_t)(span->first_row + unit);
    }
    live->count = count;
    size_t first_bit = span->first_bit + offset;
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
    if (subtract_from)
        KERNEL(thinned_subtract)(product, live, subtract_from);
    else
        KERNEL(thinned_look_up)(product, live);
    live->first = false;
    live->count = 0;
}

void KERNEL(thinned)(const mc_product *product, const mc_thinned *input) {
    batch live;
    const float *subtract_from = should_subtract(product, input) ? input->full : NULL;
    live.count = 0;
    live.first = true;
    live.last = false;
    memset(live.kept[0], 0, product->rows * sizeof(uint64_t));
    for (const mc_span *span = input->spans; span < input->spans + input->span_count; span++) {
        for (size_t offset = 0; offset < span->length; offset += PIECE) {
            size_t length = mc_size_min(PIECE, span->length - offset);
            const float *x = span->values + offset;
            uint64_t which = nonzero_word(x) | (uint64_t)nonzero_word(x + 32) << 32;
            for (which &= ((uint64_t)1 << length) - 1; which;) {
                if (live.count == MAX_LIVE)
                    add_batch(product, &live, subtract_from);
                which = take_units(&live, span, offset, which, input->masks, product->rows);
            }
        }
    }
    live.last = true;
    add_batch(product, &live, subtract_from);
}
