/* The vocabulary that the kernels are written in. An instruction set's header supplies:
 *
 *   KERNEL(name), ISA_NAME, LANES
 *   vfma(a, b, c)           a b + c
 *   vmax(a, b), vmin(a, b)  NaN where b is NaN
 *   vsqrt(x)
 *   vany(x)                 whether any bit is set
 *   nonzero_word(x)         bit i says whether x[i] != 0, for 32 floats
 *
 * This file builds the rest on those. */
#pragma once

#if defined MC_ISA_AVX512
#include "core/kernels/isa/avx512.h"
#elif defined MC_ISA_AVX2
#include "core/kernels/isa/avx2.h"
#elif defined MC_ISA_NEON
#include "core/kernels/isa/neon.h"
#else
#include "core/kernels/isa/portable.h"
#endif

#include "core/base/sizes.h"
#include "core/kernels/simd/table.h"

/* 0, 1, 2, ... */
INLINE ivec vlanes(void) {
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ivec lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* Stores the first `count` lanes, or all of them. Masked stores are microcoded on AMD CPUs. */
INLINE void vstore_first(float *to, vec x, size_t count) {
    if (__builtin_expect(count >= LANES, 1)) {
        vstore(to, x);
        return;
    }
    float lanes[LANES];
    vstore(lanes, x);
    size_t done = 0;
    UNROLLED for (size_t piece = LANES / 2; piece; piece /= 2) {
        if (count & piece) {
            memcpy(to + done, lanes + done, piece * sizeof(float));
            done += piece;
        }
    }
}

/* x in the first `count` lanes and `fill` in the rest. */
INLINE vec vfirst(vec x, size_t count, float fill) {
    return count >= LANES ? x : vselect(vlanes() < (int32_t)count, x, vsplat(fill));
}

/* x where the lane's bit is set, and 0 elsewhere. */
INLINE vec vkeep(vec x, uint32_t bits) {
    return (vec)((ivec)x & ((ivec)(((uvec){0} + bits) << (uvec)(31 - vlanes())) >> 31));
}

INLINE vec vabs(vec x) {
    return (vec)((ivec)x & INT32_MAX);
}

INLINE vec vclamp(vec x, float low, float high) {
    return vmin(vsplat(high), vmax(vsplat(low), x));
}

/* NaN where either is NaN. */
INLINE vec vmax_strict(vec a, vec b) {
    return (vec)((ivec)vmax(a, b) | (a != a)); // NOLINT(misc-redundant-expression): the test for NaN
}

INLINE vec vmin_strict(vec a, vec b) {
    return -vmax_strict(-a, -b);
}

INLINE float vsum(vec x) {
    typedef float four __attribute__((vector_size(16)));
    four parts[LANES / 4];
    memcpy(parts, &x, sizeof x);
    UNROLLED for (int i = 1; i < LANES / 4; i++) {
        parts[0] += parts[i];
    }
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

/* The largest lane; NaN may be lost. */
INLINE float vpeak(vec x) {
    float peak = x[0];
    UNROLLED for (int i = 1; i < LANES; i++) {
        peak = x[i] > peak ? x[i] : peak;
    }
    return peak;
}

/* At least 57 bits of a mask, from bit `first` on. */
INLINE uint64_t load_bits(const uint8_t *bits, size_t first) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "masks are read as little-endian words");
    uint64_t word;
    memcpy(&word, bits + first / 8, sizeof word);
    return word >> first % 8;
}

/* The bits of `word` that `which` selects, side by side. */
INLINE uint64_t gather_bits(uint64_t word, uint64_t which) {
#ifdef __BMI2__
    return __builtin_ia32_pext_di(word, which);
#else
    if ((which & (which + 1)) == 0)
        return word & which;
    uint64_t gathered = 0;
    for (int i = 0; which; which &= which - 1, i++)
        gathered |= (word >> __builtin_ctzll(which) & 1) << i;
    return gathered;
#endif
}
