/* Max and average pools. */
#include <math.h>

#include "core/kernels/simd/vector.h"

/* The input lines under one line of the output. */
typedef struct {
    mc_taps deep, down;
    const float *x;               /* the first of them */
    size_t slice_step, line_step; /* from one tap to the next */
} lines;

/* `line` counts through all the slices of the output. */
INLINE lines find_lines(const mc_geometry *window, const float *x, size_t line) {
    mc_strides in = mc_strides_of(window->in, window->channels);
    mc_taps deep = mc_taps_on_input(window, MC_DEPTH, line / window->out[MC_HEIGHT]);
    mc_taps down = mc_taps_on_input(window, MC_HEIGHT, line % window->out[MC_HEIGHT]);
    return (lines){deep, down, x + mc_strides_offset(&in, 0, deep.position, down.position),
                   window->dilation[MC_DEPTH] * in.slice, window->dilation[MC_HEIGHT] * in.line};
}

typedef enum { LARGEST, MEAN, PADDED_MEAN } window_kind;
enum { MAX_VECTORS = 4 };

/* One output position's `vectors` vectors of channels, whose chains hide each other's latency. */
INLINE void fold_window(size_t vectors, window_kind kind, const mc_geometry *window, const lines *in,
                        mc_taps across, size_t channel, vec *results) {
    size_t channels = window->channels, step = window->dilation[MC_WIDTH] * channels;
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        results[v] = vsplat(kind == LARGEST ? -INFINITY : 0);
    }
    const float *slice = in->x + across.position * channels + channel;
    for (size_t i = in->deep.first; i < in->deep.end; i++, slice += in->slice_step) {
        const float *line = slice;
        for (size_t j = in->down.first; j < in->down.end; j++, line += in->line_step) {
            const float *tap = line;
            for (size_t k = across.first; k < across.end; k++, tap += step) {
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    vec value = vload(tap + v * LANES);
                    results[v] = kind == LARGEST ? vmax_strict(value, results[v]) : results[v] + value;
                }
            }
        }
    }
}

INLINE void slide_channels(size_t vectors, window_kind kind, const mc_geometry *window, const lines *in,
                           size_t channel, float *out) {
    size_t channels = window->channels;
    for (size_t column = 0; column < window->out[MC_WIDTH]; column++, out += channels) {
        mc_taps across = mc_taps_on_input(window, MC_WIDTH, column);
        size_t count = kind == PADDED_MEAN
                           ? in->deep.padded * in->down.padded * across.padded
                           : (in->deep.end - in->deep.first) * (in->down.end - in->down.first) *
                                 (across.end - across.first);
        vec results[MAX_VECTORS];
        fold_window(vectors, kind, window, in, across, channel, results);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            if (kind != LARGEST)
                results[v] /= (float)(int64_t)count;
            vstore_first(out + channel + v * LANES, results[v],
                         v + 1 < vectors ? LANES : channels - channel - v * LANES);
        }
    }
}

/* One line of the output. */
INLINE void slide(window_kind kind, const mc_geometry *window, const lines *in, float *out) {
    for (size_t channel = 0; channel < window->channels; channel += (size_t)MAX_VECTORS * LANES) {
        size_t vectors = mc_size_min(MAX_VECTORS, mc_ceil_div(window->channels - channel, LANES));
        UNROLLED for (size_t known = 1; known <= MAX_VECTORS; known++) {
            if (known == vectors)
                slide_channels(known, kind, window, in, channel, out);
        }
    }
}

void KERNEL(pool)(const mc_geometry *shared, mc_reduction kind, bool count_padding, const float *x,
                  size_t first_line, size_t end_line, float *out) {
    const mc_geometry window = *shared; /* a copy that the stores can't alias */
    out += first_line * window.out[MC_WIDTH] * window.channels;
    for (size_t line = first_line; line < end_line; line++) {
        lines in = find_lines(&window, x, line);
        if (kind == MC_REDUCE_MAX)
            slide(LARGEST, &window, &in, out);
        else
            slide(count_padding ? PADDED_MEAN : MEAN, &window, &in, out);
        out += window.out[MC_WIDTH] * window.channels;
    }
}
