/* 64-bit ARM. vector.h describes the vocabulary. */
#pragma once

#include <arm_neon.h>

#define KERNEL(name) mc_##name##_neon
#define ISA_NAME "neon"
#define LANES 4
#include "core/kernels/isa/types.h"

INLINE vec vfma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

INLINE vec vmax(vec a, vec b) {
    return vmaxq_f32(a, b);
}

INLINE vec vmin(vec a, vec b) {
    return vminq_f32(a, b);
}

INLINE vec vsqrt(vec x) {
    return vsqrtq_f32(x);
}

INLINE bool vany(uvec x) {
    return vmaxvq_u32(x) != 0;
}

INLINE uint32_t nonzero_word(const float *x) {
    uvec bits = {0};
    UNROLLED for (int i = 0; i < 32; i += LANES) {
        bits |= (uvec)(vload(x + i) != 0) & (uvec){1, 2, 4, 8} << i;
    }
    return vaddvq_u32(bits);
}
