#include "core/train/loops.h"

#include <math.h>
#include <string.h>

/* ThreadSanitizer crashes in the resolver of a clone, which runs before it has started. Clang 14 doesn't
 * export clones to other files. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define CLONED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define CLONED
#endif

enum { VECTOR_LANES = 8, TILE_VECTORS = 8, TILE_LANES = TILE_VECTORS * VECTOR_LANES };
typedef float vector __attribute__((vector_size(VECTOR_LANES * sizeof(float)), aligned(4), may_alias));

/* MurmurHash3's finaliser. Each unit's draw is independent of the last, so the loop is vectorised. */
static inline uint32_t mix(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85EBCA6B;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35;
    return bits ^ bits >> 16;
}

CLONED void mc_train_drop(const float *in, size_t count, float floor, float rate, uint32_t key, float *out) {
    uint32_t dropped_below = (uint32_t)(rate * 0x1p32);
    float scale = 1 / (1 - rate);
    for (size_t i = 0; i < count; i++, key += 0x9E3779B9) {
        float kept = (in[i] < floor ? floor : in[i]) * scale;
        out[i] = mix(key) < dropped_below ? 0 : kept;
    }
}

CLONED size_t mc_train_count_terms(const float *values, size_t count) {
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += values[i] != 0;
    return found;
}

size_t mc_train_list_terms(const float *values, size_t count, size_t stride, mc_term *terms) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i * stride, sizeof bits);
        terms[found] = (mc_term){(uint32_t)i, values[i * stride]};
        found += bits << 1 != 0; /* no branch: which values are zero can't be predicted */
    }
    return found;
}

/* Inlined with a constant `vectors`, so that the sums stay in registers. */
static inline __attribute__((always_inline)) void
combine_tile(const mc_term *terms, size_t count, const float *rows, size_t stride, int vectors, float *out) {
    vector sums[TILE_VECTORS];
    for (int v = 0; v < vectors; v++)
        sums[v] = (vector){0};
    for (size_t t = 0; t < count; t++) {
        const vector *row = (const vector *)(rows + terms[t].index * stride);
        for (int v = 0; v < vectors; v++)
            sums[v] += terms[t].value * row[v];
    }
    for (int v = 0; v < vectors; v++)
        ((vector *)out)[v] = sums[v];
}

CLONED void mc_train_combine(const mc_term *terms, size_t count, const float *rows, size_t stride,
                             size_t width, float *out) {
    size_t done = 0;
    for (; done + TILE_LANES <= width; done += TILE_LANES)
        combine_tile(terms, count, rows + done, stride, TILE_VECTORS, out + done);
    size_t vectors = (width - done) / VECTOR_LANES;
    if (vectors == 6)
        combine_tile(terms, count, rows + done, stride, 6, out + done);
    else if (vectors == 4)
        combine_tile(terms, count, rows + done, stride, 4, out + done);
    else if (vectors == 2)
        combine_tile(terms, count, rows + done, stride, 2, out + done);
}

CLONED void mc_train_dots(const mc_term *terms, size_t count, const float *rows, const float *with,
                          size_t width, float scale, float *out, size_t out_stride) {
    const vector *left = (const vector *)with;
    for (size_t t = 0; t < count; t++) {
        const vector *right = (const vector *)(rows + terms[t].index * width);
        vector even = {0}, odd = {0};
        for (size_t v = 0; v < width / VECTOR_LANES; v += 2) {
            even += left[v] * right[v];
            odd += left[v + 1] * right[v + 1];
        }
        vector sum = even + odd;
        out[terms[t].index * out_stride] =
            scale * (((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7])));
    }
}

/* The moments of an idle weight decay towards denormal numbers, which some CPUs take 100 times longer over.
 */
static inline float flush(float value) {
    return fabsf(value) < 1e-25F ? 0 : value;
}

CLONED void mc_train_nadam(const mc_nadam_step *step, const float *restrict gradients, size_t count,
                           float *restrict weights, float *restrict means, float *restrict squares) {
    const mc_nadam_step s = *step;
    for (size_t i = 0; i < count; i++) {
        float gradient = gradients[i];
        float mean = flush(s.beta1 * means[i] + (1 - s.beta1) * gradient);
        float square = s.beta2 * squares[i] + ((1 - s.beta2) * gradient * gradient + 1e-30F);
        float move = (s.gradient_factor * gradient + s.mean_factor * mean) /
                     (sqrtf(square) * s.square_factor + s.epsilon);
        means[i] = mean;
        squares[i] = square;
        weights[i] = flush(weights[i] * s.decay_factor - move);
    }
}
