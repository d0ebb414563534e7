/* Four lanes in the compiler's own vector extension, for any CPU. vector.h describes the vocabulary. */
#pragma once

#include <math.h>

#define KERNEL(name) mc_##name##_portable
#define ISA_NAME "portable"
#define LANES 4
#include "core/kernels/isa/types.h"

INLINE vec vfma(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec vmax(vec a, vec b) {
    return vselect(a > b, a, b);
}

INLINE vec vmin(vec a, vec b) {
    return vselect(a < b, a, b);
}

INLINE vec vsqrt(vec x) {
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

INLINE bool vany(uvec x) {
    return (x[0] | x[1] | x[2] | x[3]) != 0;
}

INLINE uint32_t nonzero_word(const float *x) {
    uvec bits = {0};
    UNROLLED for (int i = 0; i < 32; i += LANES) {
        bits |= (uvec)(vload(x + i) != 0) & (uvec){1, 2, 4, 8} << i;
    }
    return bits[0] | bits[1] | bits[2] | bits[3];
}
