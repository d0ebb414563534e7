/* Kernels that sum or compare along an axis. */
#include "core/kernels/simd/functions.h"

INLINE float identity_of(mc_reduction kind) {
    if (kind == MC_REDUCE_MAX)
        return -INFINITY;
    return kind == MC_REDUCE_MIN ? INFINITY : 0;
}

INLINE vec fold(mc_reduction kind, vec a, vec b) {
    if (kind == MC_REDUCE_MAX)
        return vmax_strict(a, b);
    return kind == MC_REDUCE_MIN ? vmin_strict(a, b) : a + b;
}

/* Folds `count` vectors that lie `stride` apart. Four chains hide the latency, and halving long runs keeps
 * a sum's rounding error small. */
static vec fold_vectors(mc_reduction kind, const float *x, size_t count, size_t stride) {
    if (count > 512) {
        size_t half = count / 2;
        return fold(kind, fold_vectors(kind, x, half, stride),
                    fold_vectors(kind, x + half * stride, count - half, stride));
    }
    vec start = vsplat(identity_of(kind)), chains[4] = {start, start, start, start};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        UNROLLED for (size_t chain = 0; chain < 4; chain++) {
            chains[chain] = fold(kind, chains[chain], vload(x + (i + chain) * stride));
        }
    }
    for (; i < count; i++)
        chains[0] = fold(kind, chains[0], vload(x + i * stride));
    return fold(kind, fold(kind, chains[0], chains[1]), fold(kind, chains[2], chains[3]));
}

INLINE float fold_row(mc_reduction kind, const float *x, size_t count) {
    vec tail = vfirst(vload(x + count / LANES * LANES), count % LANES, identity_of(kind));
    vec lanes = fold(kind, fold_vectors(kind, x, count / LANES, LANES), tail);
    if (kind == MC_REDUCE_SUM || kind == MC_REDUCE_MEAN)
        return vsum(lanes);
    if (vany((uvec)(lanes != lanes))) // NOLINT(misc-redundant-expression): the test for NaN
        return NAN;
    return kind == MC_REDUCE_MAX ? vpeak(lanes) : -vpeak(-lanes);
}

void KERNEL(reduce)(mc_reduction kind, const float *x, size_t count, size_t inner, size_t columns,
                    float *out) {
    float divisor = kind == MC_REDUCE_MEAN ? (float)count : 1;
    if (inner == 1) {
        *out = fold_row(kind, x, count) / divisor;
        return;
    }
    for (size_t i = 0; i < columns; i += LANES)
        vstore_first(out + i, fold_vectors(kind, x + i, count, inner) / divisor, columns - i);
}

void KERNEL(softmax)(const float *x, size_t count, bool logarithm, float *out) {
    float peak = fold_row(MC_REDUCE_MAX, x, count);
    vec sums = vsplat(0);
    for (size_t i = 0; i < count; i += LANES) {
        vec shifted = vload(x + i) - peak, power = vfirst(vexp_bounded(shifted), count - i, 0);
        sums += power;
        vstore_first(out + i, logarithm ? shifted : power, count - i);
    }
    float sum = vsum(sums);
    vec scale = vsplat(logarithm ? 1 : 1 / sum), shift = vsplat(logarithm ? -logf(sum) : 0);
    for (size_t i = 0; i < count; i += LANES)
        vstore_first(out + i, vfma(vload(out + i), scale, shift), count - i);
}

void KERNEL(layer_norm)(const float *x, size_t count, float epsilon, float *out) {
    float mean = fold_row(MC_REDUCE_SUM, x, count) / (float)count;
    vec squares = vsplat(0);
    for (size_t i = 0; i < count; i += LANES) {
        vec centred = vfirst(vload(x + i) - mean, count - i, 0);
        squares = vfma(centred, centred, squares);
    }
    float variance = vsum(squares) / (float)count;
    /* A variance that overflowed would give zeros, which look like an answer. */
    float scale = variance < INFINITY ? 1 / sqrtf(variance + epsilon) : NAN;
    for (size_t i = 0; i < count; i += LANES)
        vstore_first(out + i, (vload(x + i) - mean) * scale, count - i);
}
