/* One output line of a depthwise convolution. Its input lines are padded and one panel wide, so that the
 * loops over a window need no tests, and their offsets are constants. */
#include "core/kernels/simd/tile.h"

/* Adds one line of taps to a strip of neighbouring outputs, which share their loads. */
INLINE void add_taps(size_t size, size_t stride, size_t strip, const float *x, const float *weights,
                     vec *sums) {
    vec taps[7];
    UNROLLED for (size_t k = 0; k < size; k++) {
        taps[k] = vload(weights + k * PANEL);
    }
    UNROLLED for (size_t column = 0; column < (strip - 1) * stride + size; column++) {
        vec value = vload(x + column * PANEL);
        IN_REGISTER(value);
        UNROLLED for (size_t k = 0; k < size; k++) {
            if (column >= k && (column - k) % stride == 0 && (column - k) / stride < strip)
                sums[(column - k) / stride] = vfma(value, taps[k], sums[(column - k) / stride]);
        }
    }
}

/* The same for any window, and for the first `count` outputs only. */
INLINE void add_any_taps(const mc_depthwise_line *line, size_t count, const float *x, const float *weights,
                         vec *sums) {
    for (size_t k = 0; k < line->size; k++, x += line->dilation * PANEL, weights += PANEL) {
        UNROLLED for (size_t i = 0; i < MC_DEPTHWISE_STRIP; i++) {
            if (i < count)
                sums[i] = vfma(vload(x + i * line->stride * PANEL), vload(weights), sums[i]);
        }
    }
}

/* A `size` of 0 stands for any window. */
INLINE void convolve_strips(size_t size, size_t stride, size_t strip, const mc_depthwise_line *line) {
    for (size_t column = 0; column < line->width; column += strip) {
        for (size_t channel = 0; channel < line->channels; channel += LANES) {
            vec sums[MC_DEPTHWISE_STRIP];
            UNROLLED for (size_t i = 0; i < strip; i++) {
                sums[i] = line->bias ? vload(line->bias + channel) : vsplat(0);
            }
            for (const mc_tap_line *taps = line->taps; taps < line->taps + line->count; taps++) {
                const float *x = taps->x + column * stride * PANEL + channel;
                const float *weights = taps->weights + channel;
                OPAQUE(x);
                if (size)
                    add_taps(size, stride, strip, x, weights, sums);
                else
                    add_any_taps(line, line->width - column, x, weights, sums);
            }
            float *out = line->out + column * line->pitch + channel;
            UNROLLED for (size_t i = 0; i < strip; i++, out += line->pitch) {
                if (column + i >= line->width)
                    break;
                OPAQUE(out);
                vstore_first(out, vclamp(sums[i], line->low, line->high), line->channels - channel);
            }
        }
    }
}

/* The strips are one shorter where that wastes less at the end of the line. */
INLINE void convolve_line(size_t size, size_t stride, const mc_depthwise_line *line) {
    if (mc_round_up(line->width, MC_DEPTHWISE_STRIP - 1) < mc_round_up(line->width, MC_DEPTHWISE_STRIP))
        convolve_strips(size, stride, MC_DEPTHWISE_STRIP - 1, line);
    else
        convolve_strips(size, stride, MC_DEPTHWISE_STRIP, line);
}

void KERNEL(depthwise)(const mc_depthwise_line *shared) {
    const mc_depthwise_line line = *shared; /* a copy that the stores can't alias */
    size_t size = line.dilation == 1 ? line.size : 0;
    if (size == 3 && line.stride == 1)
        convolve_line(3, 1, &line);
    else if (size == 3 && line.stride == 2)
        convolve_line(3, 2, &line);
    else if (size == 5 && line.stride == 1)
        convolve_line(5, 1, &line);
    else if (size == 5 && line.stride == 2)
        convolve_line(5, 2, &line);
    else if (size == 7 && line.stride == 1)
        convolve_line(7, 1, &line);
    else
        convolve_strips(0, line.stride, MC_DEPTHWISE_STRIP, &line);
}
