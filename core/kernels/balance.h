/* The design of balanced masks. docs/sampling.md explains what they gain.
 *
 * Samples come in groups of 10 or 20. Within a group each unit is dropped as near to size * rate times as can
 * be: the whole part of that, and once more with the chance of its fraction. Above a rate of 1/2 the same
 * goes for being kept. The samples are the first few of one of four orders, all shifted round the group by a
 * uniform amount. The shift alone makes each sample an exact mask.
 *
 * The variance of a mean depends only on how often each two samples drop the same unit, and is least when all
 * pairs do so equally often. The orders came from a search for that, over every count of samples. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MC_SMALL_GROUP = 10, MC_LARGE_GROUP = 20, MC_ORDER_COUNT = 4 };

static inline const uint8_t *mc_balance_order(uint32_t group_size, int order) {
    static const uint8_t small[MC_ORDER_COUNT][MC_SMALL_GROUP / 2] = {
        {0, 3, 5, 2, 1}, {0, 4, 6, 1, 7}, {0, 2, 1, 7, 3}, {0, 9, 6, 2, 4}};
    static const uint8_t large[MC_ORDER_COUNT][MC_LARGE_GROUP / 2] = {{0, 18, 3, 2, 13, 16, 15, 11, 12, 5},
                                                                      {0, 6, 16, 7, 2, 8, 17, 3, 9, 12},
                                                                      {0, 19, 7, 15, 8, 2, 11, 14, 18, 16},
                                                                      {0, 3, 12, 17, 14, 4, 18, 2, 9, 16}};
    return group_size == MC_SMALL_GROUP ? small[order] : large[order];
}

/* How many of a group's samples give a unit the rarer of its two fates. */
typedef struct {
    uint32_t whole;
    uint32_t fraction; /* times 2^32 */
    bool keeps;        /* the rarer fate is to be kept */
} mc_quota;

static inline mc_quota mc_balance_quota(uint32_t group_size, float rate) {
    double share = group_size * fmin(rate, 1.0 - rate);
    /* No float is exactly 0.1, but that is what the nearest one means. */
    if (round(share) > 0 && fabs(share - round(share)) < group_size * 0x1p-24)
        share = round(share);
    return (mc_quota){(uint32_t)share, (uint32_t)((share - floor(share)) * 0x1p32), rate > 0.5F};
}

/* Where each use begins among the generator's digits, clear of the 32 of independent masks. A digit is four
 * words. The choices are two words for the order, two for the shift within a fifth of the group, and two for
 * which of the first four fifths; a separate draw says whether it is the last fifth. */
enum { MC_CHOICE_DIGITS = 32, MC_LAST_FIFTH_DIGITS = 40, MC_FRACTION_DIGITS = 48, MC_NORMAL_DIGITS = 56 };
