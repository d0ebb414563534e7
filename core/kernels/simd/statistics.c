/* From the graph's outputs to probabilities, entropies and moments, with one sample or position in each lane.
 * Entropies come from the logits, so a probability that rounds to 0 or 1 gives no NaN. */
#include "core/kernels/simd/functions.h"

static void softmax_columns(const mc_entry_columns *columns, size_t item) {
    float *values = columns->values + item;
    size_t stride = columns->stride, entries = columns->entries;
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
    vstore(columns->entropies + item, vlog1p(others) - weighted * share);
    memcpy(columns->classes + item, &best, sizeof best);
}

static void sigmoid_column(const mc_entry_columns *columns, size_t item) {
    vec logit = vload(columns->values + item), odds = vexp_bounded(-vabs(logit)), share = 1 / (1 + odds);
    vstore(columns->values + item, vselect(logit < 0, odds * share, share));
    vstore(columns->entropies + item, vfma(vabs(logit), odds * share, vlog1p(odds)));
}

size_t KERNEL(first_not_finite)(const float *x, size_t count) {
    uvec carries = {0}; /* adding 1 to the highest exponent carries into the sign bit */
    for (size_t i = 0; i < count; i += LANES)
        carries |= (uvec)vabs(vfirst(vload(x + i), count - i, 0)) + (1U << 23);
    size_t first = vany(carries >> 31) ? 0 : count;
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

void KERNEL(link)(mc_link link, const float *x, size_t x_stride, const mc_entry_columns *out) {
    size_t zeros = link == MC_LINK_BINARY; /* the first class's logit is 0 */
    memset(out->values, 0, zeros * out->stride * sizeof(float));
    for (size_t e = zeros; e < out->entries; e++)
        copy_column(x + e - zeros, x_stride, out->length, out->values + e * out->stride);
    for (size_t item = 0; item < out->length && link != MC_LINK_IDENTITY; item += LANES) {
        if (link == MC_LINK_SIGMOID)
            sigmoid_column(out, item);
        else
            softmax_columns(out, item);
    }
}

/* The index of the first largest of x, which is finite. */
static size_t find_peak(const float *x, size_t count) {
    float peak;
    KERNEL(reduce)(MC_REDUCE_MAX, x, count, 1, 1, &peak);
    size_t best = 0;
    while (best + LANES < count && !vany((uvec)(vload(x + best) == peak)))
        best += LANES;
    while (best + 1 < count && x[best] != peak)
        best++;
    return best;
}

void KERNEL(link_wide)(const float *x, const mc_entry_columns *out) {
    size_t entries = out->entries, best = find_peak(x, entries);
    float *values = out->values, peak = x[best];
    vec others = vsplat(0), weighted = vsplat(0); /* the best class adds exactly 1 and 0 */
    for (size_t e = 0; e < entries; e += LANES) {
        vec shifted = vmax(vsplat(-100), vfirst(vload(x + e) - peak, entries - e, -100));
        vec power = vexp_bounded(shifted);
        vstore_first(values + e, power, entries - e);
        others += best - e < LANES ? vselect(vlanes() == (int32_t)(best - e), vsplat(0), power) : power;
        weighted = vfma(power, shifted, weighted);
    }
    float rest = vsum(others), share = 1 / (1 + rest);
    for (size_t e = 0; e < entries; e += LANES)
        vstore_first(values + e, vload(values + e) * share, entries - e);
    *out->entropies = vlog1p(vsplat(rest))[0] - vsum(weighted) * share;
    *out->classes = (int32_t)best;
}

typedef double wide __attribute__((vector_size(4 * LANES)));
enum { HALF = LANES / 2 };

INLINE wide load_widened(const float *x) {
    wide values = {0};
    UNROLLED for (int lane = 0; lane < HALF; lane++) {
        values[lane] = x[lane];
    }
    return values;
}

void KERNEL(welford)(const float *x, size_t count, double share, double *mean, double *squares) {
    size_t i = 0;
    for (; i + HALF <= count; i += HALF) {
        wide means, sums;
        memcpy(&means, mean + i, sizeof means);
        wide gap = load_widened(x + i) - means;
        means += gap * share;
        memcpy(mean + i, &means, sizeof means);
        if (!squares)
            continue;
        memcpy(&sums, squares + i, sizeof sums);
        sums += gap * gap * (1 - share);
        memcpy(squares + i, &sums, sizeof sums);
    }
    for (; i < count; i++) {
        double gap = x[i] - mean[i];
        mean[i] += gap * share;
        if (squares)
            squares[i] += gap * gap * (1 - share);
    }
}

/* In double precision, about the first value, so that a large mean does not swamp a small spread. */
void KERNEL(moments)(const float *x, size_t count, double *mean, double *squares) {
    double origin = x[0], sum = 0, square = 0;
    wide sums = {0}, squared = {0};
    size_t i = 0;
    for (; i + HALF <= count; i += HALF) {
        wide offset = load_widened(x + i) - origin;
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
