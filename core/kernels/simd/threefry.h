/* The counter-based generator Threefry-4x32-12 (Salmon and others, 2011), a counter a lane.
 *
 *   key     = (seed's low half, seed's high half, site, digit)
 *   counter = (word, group of samples, line's low half, line's high half) */
#pragma once

#include <Random123/threefry.h>

#include "core/kernels/simd/functions.h"

INLINE void mix(uvec *a, uvec *b, int rotation) {
    *a += *b;
    *b = (*b << rotation | *b >> (32 - rotation)) ^ *a;
}

/* What is the same in all lanes and all draws. */
typedef struct {
    uvec key[3], parity, line[2];
} stream;

INLINE stream open_stream(const mc_noise *noise) {
    uvec zero = {0}, low = zero + (uint32_t)noise->seed, high = zero + (uint32_t)(noise->seed >> 32);
    return (stream){{low, high, zero + noise->site},
                    low ^ high ^ noise->site ^ SKEIN_KS_PARITY32,
                    {zero + (uint32_t)noise->line + noise->site, zero + (uint32_t)(noise->line >> 32)}};
}

/* Draws one or two digits from `digit` on. A round waits for the last, so two take little longer. */
INLINE void threefry(const stream *from, uvec digit, uint32_t count, uvec word, uvec group, uvec x[2][4]) {
    static const int rotations[8][2] = {{R_32x4_0_0, R_32x4_0_1}, {R_32x4_1_0, R_32x4_1_1},
                                        {R_32x4_2_0, R_32x4_2_1}, {R_32x4_3_0, R_32x4_3_1},
                                        {R_32x4_4_0, R_32x4_4_1}, {R_32x4_5_0, R_32x4_5_1},
                                        {R_32x4_6_0, R_32x4_6_1}, {R_32x4_7_0, R_32x4_7_1}};
    UNROLLED for (uint32_t d = 0; d < count; d++) {
        x[d][0] = word + from->key[0];
        x[d][1] = group + from->key[1];
        x[d][2] = from->line[0];
        x[d][3] = from->line[1] + (digit + d);
    }
    UNROLLED for (uint32_t step = 0; step < 12 * count; step++) {
        uint32_t round = step / count, d = step % count, injection = round / 4 + 1;
        mix(&x[d][0], &x[d][round % 2 ? 3 : 1], rotations[round % 8][0]);
        mix(&x[d][2], &x[d][round % 2 ? 1 : 3], rotations[round % 8][1]);
        UNROLLED for (uint32_t i = 0; i < 4; i++) {
            uint32_t k = (injection + i) % 5;
            uvec key = k < 3 ? from->key[k] : k == 3 ? digit + d : from->parity ^ (digit + d);
            if (round % 4 == 3)
                x[d][i] += key + (i == 3 ? injection : 0);
        }
    }
}

/* Strictly between 0 and 1. */
INLINE vec uniform(uvec random) {
    return (__builtin_convertvector((ivec)(random >> 9), vec) + 0.5F) * 0x1p-23F;
}

/* Four normal numbers about `mean`, by Box and Muller's transform: `digit` gives the radius, and the next the
 * angle. */
INLINE void draw_normals(const stream *from, uint32_t digit, uvec word, uvec group, float mean,
                         float variance, vec normals[4]) {
    uvec random[2][4];
    threefry(from, (uvec){0} + digit, 2, word, group, random);
    UNROLLED for (int i = 0; i < 4; i++) {
        vec radius = vsqrt(-2 * variance * vlog_normal(uniform(random[0][i])));
        normals[i] = vfma(radius, vsin_half_turn((uniform(random[1][i]) - 0.5F) * (float)M_PI), vsplat(mean));
    }
}
