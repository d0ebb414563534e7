/* x86-64 with AVX2, FMA and BMI2. vector.h describes the vocabulary. */
#pragma once

#include <immintrin.h>

#define KERNEL(name) mc_##name##_avx2
#define ISA_NAME "avx2"
#define LANES 8
#include "core/kernels/isa/types.h"

INLINE vec vfma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vmax(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

INLINE vec vmin(vec a, vec b) {
    return _mm256_min_ps(a, b);
}

INLINE vec vsqrt(vec x) {
    return _mm256_sqrt_ps(x);
}

INLINE bool vany(uvec x) {
    return !_mm256_testz_si256((__m256i)x, (__m256i)x);
}

INLINE uint32_t nonzero_word(const float *x) {
    __m256i low = _mm256_packs_epi32((__m256i)(vload(x) != 0), (__m256i)(vload(x + 8) != 0));
    __m256i high = _mm256_packs_epi32((__m256i)(vload(x + 16) != 0), (__m256i)(vload(x + 24) != 0));
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7); /* packing works within each half */
    return (uint32_t)_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
}
