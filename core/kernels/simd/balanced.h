/* Draws one group of balanced masks, as core/kernels/balance.h designs them. A vector holds one bit of each
 * of its units, so a choice that each unit makes for itself is a select between vectors. */
#pragma once

#include "core/kernels/balance.h"
#include "core/kernels/simd/threefry.h"

/* Each bit is set with the chance threshold / 2^32: when a uniform number, whose binary digits are the words
 * from `digit` on, is below that. */
INLINE uvec draw_chance(const stream *from, uint32_t digit, uint32_t threshold, uvec word, uvec group) {
    uvec below = {0}, undecided = ~below, random[2][4];
    for (; threshold && vany(undecided); digit += 2, threshold <<= 8) {
        threefry(from, (uvec){0} + digit, 2, word, group, random);
        UNROLLED for (int i = 0; i < 8; i++) {
            uvec own = random[i / 4][i % 4], limit = (uvec){0} - (threshold << i >> 31);
            below |= undecided & limit & ~own;
            undecided &= ~(own ^ limit);
        }
    }
    return below;
}

/* The units whose bit of `moves` is set go `amount` samples on, round the group. */
INLINE void shift_some(uvec *samples, uint32_t group_size, uint32_t amount, uvec moves) {
    uvec before[MC_LARGE_GROUP];
    UNROLLED for (uint32_t i = 0; i < group_size; i++) {
        before[i] = samples[i];
    }
    UNROLLED for (uint32_t i = 0; i < group_size; i++) {
        samples[i] ^= (before[i] ^ before[(i + group_size - amount) % group_size]) & moves;
    }
}

INLINE void draw_balanced_bits(const stream *from, uint32_t group_size, mc_quota quota, uvec word, uvec group,
                               uvec *kept) {
    uvec choices[2][4], rarer[MC_LARGE_GROUP];
    threefry(from, (uvec){0} + MC_CHOICE_DIGITS, 2, word, group, choices);
    uvec in_last_fifth = draw_chance(from, MC_LAST_FIFTH_DIGITS, UINT32_MAX / 5, word, group);
    uvec once_more = draw_chance(from, MC_FRACTION_DIGITS, quota.fraction, word, group);

    UNROLLED for (uint32_t i = 0; i < group_size; i++) {
        rarer[i] = (uvec){0};
    }
    UNROLLED for (int order = 0; order < MC_ORDER_COUNT; order++) {
        const uint8_t *samples = mc_balance_order(group_size, order);
        uvec follows =
            (order & 1 ? choices[0][0] : ~choices[0][0]) & (order & 2 ? choices[0][1] : ~choices[0][1]);
        for (uint32_t i = 0; i < quota.whole; i++)
            rarer[samples[i]] |= follows;
        if (quota.fraction)
            rarer[samples[quota.whole]] |= follows & once_more;
    }

    uvec flip = (uvec){0} - !quota.keeps;
    UNROLLED for (uint32_t i = 0; i < group_size; i++) {
        kept[i] = rarer[i] ^ flip;
    }
    uint32_t fifth = group_size / 5;
    shift_some(kept, group_size, 1, choices[0][2]);
    if (fifth == 4)
        shift_some(kept, group_size, 2, choices[0][3]);
    shift_some(kept, group_size, fifth, choices[1][0] & ~in_last_fifth);
    shift_some(kept, group_size, 2 * fifth, choices[1][1] & ~in_last_fifth);
    shift_some(kept, group_size, 4 * fifth, in_last_fifth);
}

/* Normal numbers less their own mean are normal still, and sum to 0. Their variance is (size - 1) / size of
 * what it was, so they start with that much more. */
INLINE void draw_balanced_factors(const stream *from, uint32_t group_size, float variance, uvec word,
                                  uvec group, vec *factors) {
    float widened = variance * (float)group_size / (float)(group_size - 1);
    for (uint32_t i = 0; i < group_size; i += 4)
        draw_normals(from, MC_NORMAL_DIGITS + i / 2, word, group, 0, widened, factors + i);
    vec sum = {0};
    for (uint32_t i = 0; i < group_size; i++)
        sum += factors[i];
    for (uint32_t i = 0; i < group_size; i++)
        factors[i] += 1 - sum / (float)group_size;
}
