/* The vector types for LANES lanes, and what the compiler's vector extension does well on any CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifndef LANES
#define LANES 4
#endif

#ifdef MC_ROLLED
#define INLINE static inline
#define UNROLLED
#else
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* a loop whose length is not yet known stays rolled */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#endif

/* For a function whose loops need all the registers to themselves. */
#define APART static __attribute__((noinline))

/* Keeps the compiler from spreading the arithmetic of an address over every load that uses it. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

/* Keeps it from loading a vector again for each of its uses, as x86's instructions tempt it to. */
#if defined __AVX2__ && (LANES == 8 || defined __AVX512F__)
#define IN_REGISTER(variable) __asm__("" : "+v"(variable))
#else
#define IN_REGISTER(variable) (void)0
#endif

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

INLINE vec vload(const float *from) {
    return *(const unaligned_vec *)from;
}

INLINE void vstore(float *to, vec x) {
    *(unaligned_vec *)to = x;
}

INLINE vec vsplat(float x) {
    return x - (vec){0};
}

/* `where` is the result of a comparison: all ones or all zeros in each lane. */
INLINE vec vselect(ivec where, vec yes, vec no) {
    return (vec)((where & (ivec)yes) | (~where & (ivec)no));
}
