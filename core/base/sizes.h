/* Arithmetic on sizes. Sums and products saturate at SIZE_MAX, which no limit or allocation accepts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t mc_size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t mc_size_mul(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t mc_size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t mc_size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t mc_ceil_div(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

static inline size_t mc_round_up(size_t a, size_t multiple) {
    return mc_size_mul(mc_ceil_div(a, multiple), multiple);
}
