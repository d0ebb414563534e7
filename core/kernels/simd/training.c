/* The inner loops of training that are not dense matrix products. */
#include "core/kernels/simd/tile.h"

enum { COMBINED_VECTORS = LANES == 16 ? 4 : 8 };

INLINE void combine_tile(size_t vectors, const mc_term *terms, size_t count, const float *rows, size_t stride,
                         float *out) {
    vec sums[MAX_TILE];
    clear_tile(vectors, sums);
    for (size_t t = 0; t < count; t++) {
        const float *row = rows + terms[t].index * stride;
        vec value = vsplat(terms[t].value);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = vfma(value, vload(row + v * LANES), sums[v]);
        }
    }
    store_tile(vectors, sums, vectors * LANES, out);
}

void KERNEL(combine_rows)(const mc_term *terms, size_t count, const float *rows, size_t stride, size_t width,
                          float *out) {
    size_t column = 0, tile = (size_t)COMBINED_VECTORS * LANES;
    for (; column + tile <= width; column += tile)
        combine_tile(COMBINED_VECTORS, terms, count, rows + column, stride, out + column);
    if (column < width)
        WITH_TILE((width - column) / LANES, combine_tile, terms, count, rows + column, stride, out + column);
}

void KERNEL(dot_rows)(const mc_term *terms, size_t count, const float *rows, const float *x, size_t width,
                      float scale, float *out, size_t out_stride) {
    for (size_t t = 0; t < count; t++) {
        const float *row = rows + terms[t].index * width;
        vec even = {0}, odd = {0}; /* two sums, so that neither waits for the other */
        size_t i = 0;
        for (; i + PANEL <= width; i += PANEL) {
            even = vfma(vload(x + i), vload(row + i), even);
            odd = vfma(vload(x + i + LANES), vload(row + i + LANES), odd);
        }
        if (i < width)
            even = vfma(vload(x + i), vload(row + i), even);
        out[terms[t].index * out_stride] = scale * vsum(even + odd);
    }
}

/* The moments of an idle weight decay towards denormal numbers, which some CPUs take 100 times longer on. */
INLINE vec flush(vec x) {
    return (vec)((ivec)x & ~(vabs(x) < 1e-25F));
}

void KERNEL(nadam)(const mc_nadam_step *step, const float *gradients, size_t count, float *weights,
                   float *means, float *squares) {
    const mc_nadam_step s = *step; /* a copy that the stores can't alias */
    for (size_t i = 0; i < count; i += LANES) {
        vec gradient = vload(gradients + i);
        vec mean = flush(vfma(vsplat(s.beta1), vload(means + i), (1 - s.beta1) * gradient));
        vec added_square = vfma((1 - s.beta2) * gradient, gradient, vsplat(1e-30F));
        vec square = vfma(vsplat(s.beta2), vload(squares + i), added_square);
        vec direction = vfma(vsplat(s.gradient_factor), gradient, s.mean_factor * mean);
        vec move = direction / vfma(vsqrt(square), vsplat(s.square_factor), vsplat(s.epsilon));
        vstore(means + i, mean);
        vstore(squares + i, square);
        vstore(weights + i, flush(vfma(vload(weights + i), vsplat(s.decay_factor), -move)));
    }
}
