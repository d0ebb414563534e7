/* Lists the places of a word's set bits, without a branch. */
#pragma once

#include <stdint.h>
#include <string.h>

typedef uint16_t mc_places __attribute__((vector_size(16)));

#define MC_BITS_0(...) {__VA_ARGS__},
#define MC_BITS_1(...) MC_BITS_0(__VA_ARGS__) MC_BITS_0(0, __VA_ARGS__)
#define MC_BITS_2(...) MC_BITS_1(__VA_ARGS__) MC_BITS_1(1, __VA_ARGS__)
#define MC_BITS_3(...) MC_BITS_2(__VA_ARGS__) MC_BITS_2(2, __VA_ARGS__)
#define MC_BITS_4(...) MC_BITS_3(__VA_ARGS__) MC_BITS_3(3, __VA_ARGS__)
#define MC_BITS_5(...) MC_BITS_4(__VA_ARGS__) MC_BITS_4(4, __VA_ARGS__)
#define MC_BITS_6(...) MC_BITS_5(__VA_ARGS__) MC_BITS_5(5, __VA_ARGS__)
#define MC_BITS_7(...) MC_BITS_6(__VA_ARGS__) MC_BITS_6(6, __VA_ARGS__)

/* Appends the place, plus `base`, of each set bit in the lowest `bytes` bytes, and may write 8 more. Returns
 * the list's new end. */
__attribute__((always_inline)) static inline uint16_t *mc_list_bits(uint16_t *list, uint64_t bits,
                                                                    size_t bytes, size_t base) {
    static const mc_places of_byte[256] = {MC_BITS_7() MC_BITS_7(7, )};
    mc_places start = (mc_places){0} + (uint16_t)base;
#pragma GCC unroll 8
    for (size_t i = 0; i < bytes; i++, bits >>= 8, start += 8) {
        mc_places found = of_byte[bits & 0xFF] + start;
        memcpy(list, &found, sizeof found);
        list += __builtin_popcountll(bits & 0xFF);
    }
    return list;
}
