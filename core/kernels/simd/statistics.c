/* From the graph's outputs to probabilities, entropies and moments, with one sample in each lane. Entropies
 * come from the logits, so a probability that rounds to 0 or 1 gives no NaN. */
#include "core/kernels/simd/functions.h"

static void softmax_columns(const mc_outputs *outputs, size_t row) {
    float *values = outputs->values + row;
    size_t stride = outputs->stride, entries = outputs->entries;
    vec peak = vload(values);
    ivec best = {0};
    for (size_t e = 1; e < entries; e++) {
        vec logit = vload(values + e * stride);
        ivec better = logit > peak;
        best = (better & (int32_t)e) | (~better & best);
        peak = vmax(logit, peak);
    }
    vec others = vsplat(0), weighted = vsplat(0); /* the best class adds exactly 1 and 0 */
    for (size_t e = 0; e < entries; e++) {
        vec shifted = vmax(vsplat(-100), vload(values + e * stride) - peak), power = vexp_bounded(shifted);
        vstore(values + e * stride, power);
        others += vselect(best == (int32_t)e, vsplat(0), power);
        weighted = vfma(power, shifted, weighted);
    }
    vec share = 1 / (1 + others);
    for (size_t e = 0; e < entries; e++)
        vstore(values + e * stride, vload(values + e * stride) * share);
    vstore(outputs->entropies + row, vlog1p(others) - weighted * share);
    memcpy(outputs->classes + row, &best, sizeof best);
}

static void sigmoid_columns(const mc_outputs *outputs, size_t row) {
    for (size_t e = 0; e < outputs->entries; e++) {
        size_t at = e * outputs->stride + row;
        vec logit = vload(outputs->values + at), odds = vexp_bounded(-vabs(logit)), share = 1 / (1 + odds);
        vstore(outputs->values + at, vselect(logit < 0, odds * share, share));
        vstore(outputs->entropies + at, vfma(vabs(logit), odds * share, vlog1p(odds)));
    }
}

static size_t first_not_finite(const float *x, size_t count) {
    ivec finite = ~(ivec){0};
    for (size_t i = 0; i < count; i += LANES)
        finite &= vabs(vfirst(vload(x + i), count - i, 0)) < INFINITY;
    size_t first = vany(~(uvec)finite) ? 0 : count;
    while (first < count && isfinite(x[first]))
        first++;
    return first;
}

/* Every `width`-th value of x, and zeros to the end of the last vector. */
static void copy_column(const float *x, size_t width, size_t rows, float *out) {
    size_t r = 0;
    for (; r + LANES <= rows; r += LANES) {
        vec column = {0};
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
            column[lane] = x[(r + lane) * width];
        }
        vstore(out + r, column);
    }
    if (r < rows)
        vstore(out + r, vsplat(0));
    for (; r < rows; r++)
        out[r] = x[r * width];
}

size_t KERNEL(head)(mc_head head, const float *x, const mc_outputs *outputs) {
    size_t rows = outputs->rows, zeros = head == MC_HEAD_BINARY, width = outputs->entries - zeros;
    memset(outputs->values, 0, zeros * outputs->stride * sizeof(float));
    for (size_t e = 0; e < width; e++)
        copy_column(x + e, width, rows, outputs->values + (zeros + e) * outputs->stride);
    for (size_t row = 0; row < rows && head != MC_HEAD_VALUES; row += LANES) {
        if (head == MC_HEAD_SIGMOIDS)
            sigmoid_columns(outputs, row);
        else
            softmax_columns(outputs, row);
    }
    return first_not_finite(x, rows * width) / mc_size_max(1, width);
}

/* In double precision, about the first value, so that a large mean does not swamp a small spread. */
void KERNEL(moments)(const float *x, size_t count, double *mean, double *squares) {
    typedef double wide __attribute__((vector_size(4 * LANES)));
    enum { HALF = LANES / 2 };
    double origin = x[0], sum = 0, square = 0;
    wide sums = {0}, squared = {0};
    size_t i = 0;
    for (; i + HALF <= count; i += HALF) {
        wide offset;
        UNROLLED for (int lane = 0; lane < HALF; lane++) {
            offset[lane] = x[i + lane];
        }
        offset -= origin;
        sums += offset;
        squared += offset * offset;
    }
    for (; i < count; i++) {
        sum += x[i] - origin;
        square += (x[i] - origin) * (x[i] - origin);
    }
    UNROLLED for (int lane = 0; lane < HALF; lane++) {
        sum += sums[lane];
        square += squared[lane];
    }
    double shift = sum / (double)count;
    *mean = origin + shift;
    *squares = square > sum * shift ? square - sum * shift : 0;
}
