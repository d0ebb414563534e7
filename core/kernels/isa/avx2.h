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

INLINE unsigned nonzero_byte(const float *x) {
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(vload(x), _mm256_setzero_ps(), _CMP_NEQ_UQ));
}
