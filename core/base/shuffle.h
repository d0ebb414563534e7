/* A small seeded generator (SplitMix64), for shuffling rows and starting weights. Dropout masks of a served
 * model don't come from here. The state is any 64-bit number, such as the seed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t mc_splitmix_next(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* In [0, 1). */
static inline double mc_splitmix_uniform(uint64_t *state) {
    return (double)(mc_splitmix_next(state) >> 11) * 0x1p-53;
}

/* Fills `order` with 0..count-1 in random order. */
static inline void mc_shuffle(size_t *order, size_t count, uint64_t *state) {
    for (size_t i = 0; i < count; i++) {
        size_t other = mc_splitmix_next(state) % (i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
