/* x86-64 with AVX-512 F, DQ and VL. vector.h describes the vocabulary. */
#pragma once

#ifdef MC_EMULATE_AVX512
#include <simde/x86/avx512.h>
#define X86(name) simde##name
#else
#include <immintrin.h>
#define X86(name) name
#endif

#define KERNEL(name) mc_##name##_avx512
#define ISA_NAME "avx512"
#define LANES 16
#include "core/kernels/isa/types.h"

INLINE vec vfma(vec a, vec b, vec c) {
    return X86(_mm512_fmadd_ps)(a, b, c);
}

INLINE vec vmax(vec a, vec b) {
    return X86(_mm512_max_ps)(a, b);
}

INLINE vec vmin(vec a, vec b) {
    return X86(_mm512_min_ps)(a, b);
}

INLINE vec vsqrt(vec x) {
    return X86(_mm512_sqrt_ps)(x);
}

INLINE bool vany(uvec x) {
    return X86(_mm512_test_epi32_mask)((X86(__m512i))x, (X86(__m512i))x) != 0;
}

INLINE uint32_t nonzero_word(const float *x) {
    enum { NOT_EQUAL_OR_NAN = 4 };
    uint32_t low = X86(_mm512_cmp_ps_mask)(vload(x), vsplat(0), NOT_EQUAL_OR_NAN);
    uint32_t high = X86(_mm512_cmp_ps_mask)(vload(x + 16), vsplat(0), NOT_EQUAL_OR_NAN);
    return low | high << 16;
}
