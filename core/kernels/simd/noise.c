/* Masks, from the counter-based generator Threefry-4x32-12 (Salmon and others, 2011), a counter a lane.
 *
 *   key     = (seed's low half, seed's high half, site, digit)
 *   counter = (word, sample / 4, line's low half, line's high half)
 *
 * Output sample % 4 holds one binary digit of a uniform number for each of the word's 32 units, and a unit
 * is dropped when its number is below the rate. Digits are drawn only until all the comparisons are decided:
 * two at rate 0.25, and about twelve at most. */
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
INLINE void threefry(const stream *from, uvec digit, uint32_t count, uvec word, uvec quad, uvec x[2][4]) {
    static const int rotations[8][2] = {{R_32x4_0_0, R_32x4_0_1}, {R_32x4_1_0, R_32x4_1_1},
                                        {R_32x4_2_0, R_32x4_2_1}, {R_32x4_3_0, R_32x4_3_1},
                                        {R_32x4_4_0, R_32x4_4_1}, {R_32x4_5_0, R_32x4_5_1},
                                        {R_32x4_6_0, R_32x4_6_1}, {R_32x4_7_0, R_32x4_7_1}};
    UNROLLED for (uint32_t d = 0; d < count; d++) {
        x[d][0] = word + from->key[0];
        x[d][1] = quad + from->key[1];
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

/* A unit that is undecided has matched the rate's digits so far. */
INLINE void compare_digit(bool rate_digit, const uvec random[4], uvec undecided[4], uvec kept[4]) {
    UNROLLED for (int i = 0; i < 4; i++) {
        if (rate_digit)
            kept[i] &= ~undecided[i] | random[i];
        undecided[i] &= rate_digit ? random[i] : ~random[i];
    }
}

INLINE void draw_bits(const stream *from, uint32_t threshold, uvec word, uvec quad, uvec kept[4]) {
    uvec random[2][4], undecided[4], digit = {0};
    if (threshold == 1U << 31) {
        threefry(from, digit, 1, word, quad, random);
        memcpy(kept, random[0], sizeof random[0]);
        return;
    }
    if (threshold == 1U << 30) {
        threefry(from, digit, 2, word, quad, random);
        UNROLLED for (int i = 0; i < 4; i++) {
            kept[i] = random[0][i] | random[1][i];
        }
        return;
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        kept[i] = undecided[i] = ~(uvec){0};
    }
    for (int drawn = 2; threshold; drawn += 2, digit += 2, threshold <<= 2) {
        threefry(from, digit, 2, word, quad, random);
        UNROLLED for (int d = 0; d < 2; d++) {
            if (threshold << d >> 31)
                compare_digit(true, random[d], undecided, kept);
            else
                compare_digit(false, random[d], undecided, kept);
        }
        if (drawn >= 12 && !vany(undecided[0] | undecided[1] | undecided[2] | undecided[3]))
            break;
    }
}

/* Strictly between 0 and 1. */
INLINE vec uniform(uvec random) {
    return (__builtin_convertvector((ivec)(random >> 9), vec) + 0.5F) * 0x1p-23F;
}

/* Box and Muller's transform, with digit 0 for the radius and digit 1 for the angle. */
INLINE void draw_factors(const stream *from, float rate, uvec word, uvec quad, uvec factors[4]) {
    float variance = rate / (1 - rate);
    uvec random[2][4];
    threefry(from, (uvec){0}, 2, word, quad, random);
    UNROLLED for (int i = 0; i < 4; i++) {
        vec radius = vsqrt(-2 * variance * vlog_normal(uniform(random[0][i])));
        factors[i] =
            (uvec)vfma(radius, vsin_half_turn((uniform(random[1][i]) - 0.5F) * (float)M_PI), vsplat(1));
    }
}

INLINE void fill(bool gaussian, const mc_noise *shared) {
    const mc_noise noise = *shared; /* a copy that the stores can't alias */
    uint32_t words = (uint32_t)noise.words, threshold = (uint32_t)((double)noise.rate * 0x1p32);
    stream own = open_stream(&noise), *from = &own;
    OPAQUE(from); /* so that it stays in memory, and leaves the registers to the rounds */
    uvec word = (uvec)vlanes() % words, quad = (uvec)vlanes() / words + noise.first_quad;
    for (size_t at = 0; at < noise.quads * noise.words; at += LANES) {
        uvec drawn[4];
        if (gaussian)
            draw_factors(from, noise.rate, word, quad, drawn);
        else
            draw_bits(from, threshold, word, quad, drawn);
        UNROLLED for (size_t i = 0; i < 4; i++) {
            vstore((float *)(noise.out + i * noise.plane + at), (vec)drawn[i]);
        }
        word += LANES % words;
        uvec wrapped = (uvec)((ivec)word >= (int32_t)words);
        word -= wrapped & words;
        quad += LANES / words - wrapped;
    }
}

void KERNEL(bernoulli)(const mc_noise *noise) {
    fill(false, noise);
}

void KERNEL(gaussian)(const mc_noise *noise) {
    fill(true, noise);
}
