/* Kernels on the columns of x[rows][columns], which are the channels of an image. */
#include "core/kernels/simd/vector.h"

enum { CHAINS = 4 }; /* of sums, to hide the latency of an addition */

/* The sum of a vector of columns, or of its squares about `center`. */
INLINE vec sum_rows(bool squared, const float *x, size_t rows, size_t stride, vec center) {
    vec sums[CHAINS] = {0};
    for (size_t row = 0; row < rows; row += CHAINS) {
        UNROLLED for (size_t i = 0; i < CHAINS; i++) {
            if (row + i < rows) {
                vec value = vload(x + (row + i) * stride) - center;
                sums[i] = squared ? vfma(value, value, sums[i]) : sums[i] + value;
            }
        }
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void KERNEL(column_moments)(const float *x, size_t rows, size_t columns, float *means, float *squares) {
    for (size_t c = 0; c < columns; c += LANES) {
        vec mean = sum_rows(false, x + c, rows, columns, vsplat(0)) / (float)rows;
        vstore_first(means + c, mean, columns - c);
        vstore_first(squares + c, sum_rows(true, x + c, rows, columns, mean), columns - c);
    }
}

void KERNEL(normalize_columns)(const float *x, size_t rows, size_t columns, const float *means,
                               const mc_channelwise *affine, float *out) {
    const mc_channelwise own = *affine; /* a copy that the stores can't alias */
    for (size_t row = 0; row < rows; row++, x += columns, out += columns) {
        for (size_t c = 0; c < columns; c += LANES) {
            vec bias = own.bias ? vload(own.bias + c) : vsplat(0);
            vec value = vfma(vload(x + c) - vload(means + c), vload(own.weights + c), bias);
            vstore_first(out + c, vclamp(value, own.low, own.high), columns - c);
        }
    }
}

void KERNEL(interpolate)(const float *x, const mc_blend *blends, size_t rows, size_t columns, float *out) {
    /* A row's last vector may spill into the next row, which is written after it. */
    for (size_t row = 0, left = rows * columns; row < rows; row++, out += columns, left -= columns) {
        const float *first = x + blends[row].row * columns;
        float share = blends[row].share;
        for (size_t c = 0; c < columns; c += LANES) {
            vec value = vload(first + c);
            if (share != 0)
                value = vfma(vload(first + columns + c) - value, vsplat(share), value);
            vstore_first(out + c, value, left - c);
        }
    }
}
