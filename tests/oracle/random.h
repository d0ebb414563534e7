/* Seeded random choices for tests. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/base/sizes.h"

typedef struct {
    uint64_t state;
} test_random;

/* From 0 up to 1: the high bits of Knuth's linear congruential generator, scrambled. */
static inline double random_unit(test_random *random) {
    uint64_t x = random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return (double)((x ^ x >> 32) * 0xD6E8FEB86659FD93U >> 11) * 0x1p-53;
}

static inline double random_signed(test_random *random) {
    return 2 * random_unit(random) - 1;
}

/* Both ends included. */
static inline int64_t random_between(test_random *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_unit(random) * (double)(high - low + 1));
}

static inline bool random_chance(test_random *random, double chance) {
    return random_unit(random) < chance;
}

#define RANDOM_ITEM(random, array) ((array)[random_between(random, 0, MC_COUNT(array) - 1)])
