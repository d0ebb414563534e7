/* Dropout masks, a word of 32 units a lane.
 *
 * Independent masks come in groups of four samples. Output i of the generator holds, for sample i of the
 * group, one binary digit of a uniform number for each unit, and a unit is dropped when its number is below
 * the rate. Digits are drawn only until all the comparisons are decided: two at rate 0.25, and about twelve
 * at most. */
#include "core/kernels/simd/balanced.h"

/* A unit that is undecided has matched the rate's digits so far. */
INLINE void compare_digit(bool rate_digit, const uvec random[4], uvec undecided[4], uvec kept[4]) {
    UNROLLED for (int i = 0; i < 4; i++) {
        if (rate_digit)
            kept[i] &= ~undecided[i] | random[i];
        undecided[i] &= rate_digit ? random[i] : ~random[i];
    }
}

INLINE void draw_bits(const stream *from, uint32_t threshold, uvec word, uvec group, uvec kept[4]) {
    uvec random[2][4], undecided[4], digit = {0};
    if (threshold == 1U << 31) {
        threefry(from, digit, 1, word, group, random);
        memcpy(kept, random[0], sizeof random[0]);
        return;
    }
    if (threshold == 1U << 30) {
        threefry(from, digit, 2, word, group, random);
        UNROLLED for (int i = 0; i < 4; i++) {
            kept[i] = random[0][i] | random[1][i];
        }
        return;
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        kept[i] = undecided[i] = ~(uvec){0};
    }
    for (int drawn = 2; threshold; drawn += 2, digit += 2, threshold <<= 2) {
        threefry(from, digit, 2, word, group, random);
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

INLINE void fill(bool gaussian, uint32_t group_size, const mc_noise *shared) {
    const mc_noise noise = *shared; /* a copy that the stores can't alias */
    uint32_t words = (uint32_t)noise.words, threshold = (uint32_t)((double)noise.rate * 0x1p32);
    float variance = noise.rate / (1 - noise.rate);
    bool balanced = group_size != MC_INDEPENDENT_GROUP;
    mc_quota quota = balanced && !gaussian ? mc_balance_quota(group_size, noise.rate) : (mc_quota){0};
    stream own = open_stream(&noise), *from = &own;
    OPAQUE(from); /* so that it stays in memory, and leaves the registers to the rounds */
    uvec word = (uvec)vlanes() % words, group = (uvec)vlanes() / words + noise.first_group;
    for (size_t at = 0; at < noise.groups * noise.words; at += LANES) {
        uvec kept[MC_LARGE_GROUP];
        vec factors[MC_LARGE_GROUP];
        if (gaussian && balanced)
            draw_balanced_factors(from, group_size, variance, word, group, factors);
        else if (gaussian)
            draw_normals(from, 0, word, group, 1, variance, factors);
        else if (balanced)
            draw_balanced_bits(from, group_size, quota, word, group, kept);
        else
            draw_bits(from, threshold, word, group, kept);
        UNROLLED for (size_t i = 0; i < group_size; i++) {
            vstore((float *)(noise.out + i * noise.plane + at), gaussian ? factors[i] : (vec)kept[i]);
        }
        word += LANES % words;
        uvec wrapped = (uvec)((ivec)word >= (int32_t)words);
        word -= wrapped & words;
        group += LANES / words - wrapped;
    }
}

/* Each size is compiled as a constant. */
INLINE void fill_any_size(bool gaussian, const mc_noise *noise) {
    if (noise->group_size == MC_LARGE_GROUP)
        fill(gaussian, MC_LARGE_GROUP, noise);
    else if (noise->group_size == MC_SMALL_GROUP)
        fill(gaussian, MC_SMALL_GROUP, noise);
    else
        fill(gaussian, MC_INDEPENDENT_GROUP, noise);
}

void KERNEL(bernoulli)(const mc_noise *noise) {
    fill_any_size(false, noise);
}

void KERNEL(gaussian)(const mc_noise *noise) {
    fill_any_size(true, noise);
}
