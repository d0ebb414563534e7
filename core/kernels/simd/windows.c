/* Kernels that slide a window over each channel alone. */
#include <math.h>

#include "core/kernels/simd/vector.h"

/* The taps of one output position that fall on the image, along one axis. */
typedef struct {
    size_t first, end;
    size_t position; /* of the first, in the image */
    size_t padded;   /* how many fall on the image or its padding */
} taps;

INLINE taps find_taps(const mc_geometry *window, int axis, size_t out) {
    size_t start = out * window->stride[axis], step = window->dilation[axis], before = window->before[axis];
    size_t limit = before + window->in[axis], size = window->size[axis];
    if (start >= before && start + (size - 1) * step < limit)
        return (taps){0, size, start - before, size};
    taps found = {.first = start < before ? mc_size_min(size, mc_ceil_div(before - start, step)) : 0};
    found.end = start < limit ? mc_size_min(size, mc_ceil_div(limit - start, step)) : 0;
    found.end = mc_size_max(found.first, found.end);
    found.position = found.first < found.end ? start + found.first * step - before : 0;
    found.padded = mc_size_min(size, mc_ceil_div(limit + window->after[axis] - start, step));
    return found;
}

/* The input lines under one line of the output. */
typedef struct {
    taps deep, down;
    const float *x;               /* the first of them */
    size_t slice_step, line_step; /* from one tap to the next */
} lines;

/* `line` counts through all the slices of the output. */
INLINE lines find_lines(const mc_geometry *window, const float *x, size_t line) {
    mc_strides in = mc_strides_of(window->in, window->channels);
    taps deep = find_taps(window, MC_DEPTH, line / window->out[MC_HEIGHT]);
    taps down = find_taps(window, MC_HEIGHT, line % window->out[MC_HEIGHT]);
    return (lines){deep, down, x + mc_strides_offset(&in, 0, deep.position, down.position),
                   window->dilation[MC_DEPTH] * in.slice, window->dilation[MC_HEIGHT] * in.line};
}

/* Where the weights of a line of taps start. */
INLINE size_t weights_offset(const mc_geometry *window, size_t slice, size_t line) {
    return (slice * window->size[MC_HEIGHT] + line) * window->size[MC_WIDTH] * window->channels;
}

INLINE vec first_sum(const mc_channelwise *filter, size_t channel) {
    return filter->bias ? vload(filter->bias + channel) : vsplat(0);
}

typedef enum { LARGEST, MEAN, PADDED_MEAN, WEIGHTED } window_kind;
enum { MAX_VECTORS = 4 };

/* One output position's `vectors` vectors of channels, whose chains hide each other's latency. */
INLINE void fold_window(size_t vectors, window_kind kind, const mc_geometry *window,
                        const mc_channelwise *filter, const lines *in, taps across, size_t channel,
                        vec *results) {
    size_t channels = window->channels, step = window->dilation[MC_WIDTH] * channels;
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        results[v] = kind == WEIGHTED ? first_sum(filter, channel + v * LANES)
                                      : vsplat(kind == LARGEST ? -INFINITY : 0);
    }
    const float *slice = in->x + across.position * channels + channel;
    for (size_t i = in->deep.first; i < in->deep.end; i++, slice += in->slice_step) {
        const float *line = slice;
        for (size_t j = in->down.first; j < in->down.end; j++, line += in->line_step) {
            const float *tap = line;
            for (size_t k = across.first; k < across.end; k++, tap += step) {
                size_t weight = weights_offset(window, i, j) + k * channels + channel;
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    vec value = vload(tap + v * LANES);
                    if (kind == WEIGHTED)
                        results[v] = vfma(value, vload(filter->weights + weight + v * LANES), results[v]);
                    else
                        results[v] = kind == LARGEST ? vmax_strict(value, results[v]) : results[v] + value;
                }
            }
        }
    }
}

INLINE void slide_channels(size_t vectors, window_kind kind, const mc_geometry *window,
                           const mc_channelwise *filter, const lines *in, size_t channel, float *out) {
    size_t channels = window->channels;
    for (size_t column = 0; column < window->out[MC_WIDTH]; column++, out += channels) {
        taps across = find_taps(window, MC_WIDTH, column);
        size_t count = kind == PADDED_MEAN
                           ? in->deep.padded * in->down.padded * across.padded
                           : (in->deep.end - in->deep.first) * (in->down.end - in->down.first) *
                                 (across.end - across.first);
        vec results[MAX_VECTORS];
        fold_window(vectors, kind, window, filter, in, across, channel, results);
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            if (kind == WEIGHTED)
                results[v] = vclamp(results[v], filter->low, filter->high);
            else if (kind != LARGEST)
                results[v] /= (float)(int64_t)count;
            vstore_first(out + channel + v * LANES, results[v],
                         v + 1 < vectors ? LANES : channels - channel - v * LANES);
        }
    }
}

/* One line of the output, for any window. */
INLINE void slide(window_kind kind, const mc_geometry *window, const mc_channelwise *filter, const lines *in,
                  float *out) {
    for (size_t channel = 0; channel < window->channels; channel += (size_t)MAX_VECTORS * LANES) {
        size_t vectors = mc_size_min(MAX_VECTORS, mc_ceil_div(window->channels - channel, LANES));
        UNROLLED for (size_t known = 1; known <= MAX_VECTORS; known++) {
            if (known == vectors)
                slide_channels(known, kind, window, filter, in, channel, out);
        }
    }
}

void KERNEL(pool)(const mc_geometry *shared, mc_reduction kind, bool count_padding, const float *x,
                  float *out) {
    const mc_geometry window = *shared; /* a copy that the stores can't alias */
    for (size_t line = 0; line < window.out[MC_DEPTH] * window.out[MC_HEIGHT]; line++) {
        lines in = find_lines(&window, x, line);
        if (kind == MC_REDUCE_MAX)
            slide(LARGEST, &window, NULL, &in, out);
        else
            slide(count_padding ? PADDED_MEAN : MEAN, &window, NULL, &in, out);
        out += window.out[MC_WIDTH] * window.channels;
    }
}

enum { STRIP = 8 }; /* neighbouring outputs, which share their loads of the input and the weights */

/* Adds one line of `size` taps to a strip's sums. The strip's first input column, at x[at], may lie in the
 * padding; only columns first..end-1 from there are read. */
INLINE void add_line(size_t size, size_t stride, const float *x, ptrdiff_t at, size_t first, size_t end,
                     const float *weights, size_t channels, vec *sums) {
    vec line_weights[7];
    UNROLLED for (size_t k = 0; k < size; k++) {
        line_weights[k] = vload(weights + k * channels);
    }
    UNROLLED for (size_t column = 0; column < (STRIP - 1) * stride + size;
                  column++, at += (ptrdiff_t)channels) {
        if (column >= end)
            break;
        if (column < size && column < first)
            continue;
        OPAQUE(at);
        vec value = vload(x + at);
        UNROLLED for (size_t k = 0; k < size; k++) {
            if (column >= k && (column - k) % stride == 0 && (column - k) / stride < STRIP)
                sums[(column - k) / stride] = vfma(value, line_weights[k], sums[(column - k) / stride]);
        }
    }
}

/* One line of the output, for a window `size` wide, with less padding than that and no
 * dilation. */
INLINE void slide_strips(size_t size, size_t stride, const mc_geometry *window, const mc_channelwise *filter,
                         const lines *in, float *out) {
    size_t channels = window->channels, before = window->before[MC_WIDTH];
    for (size_t column = 0; column < window->out[MC_WIDTH]; column += STRIP, out += STRIP * channels) {
        size_t start = column * stride, limit = before + window->in[MC_WIDTH]; /* in the padded line */
        size_t first = start < before ? before - start : 0, end = start < limit ? limit - start : 0;
        size_t outputs = window->out[MC_WIDTH] - column;
        for (size_t channel = 0; channel < channels; channel += LANES) {
            vec sums[STRIP];
            UNROLLED for (size_t i = 0; i < STRIP; i++) {
                sums[i] = first_sum(filter, channel);
            }
            ptrdiff_t at = ((ptrdiff_t)start - (ptrdiff_t)before) * (ptrdiff_t)channels;
            const float *slice = in->x + channel;
            for (size_t i = in->deep.first; i < in->deep.end; i++, slice += in->slice_step) {
                const float *line = slice,
                            *weights = filter->weights + weights_offset(window, i, in->down.first) + channel;
                for (size_t j = in->down.first; j < in->down.end;
                     j++, line += in->line_step, weights += size * channels)
                    add_line(size, stride, line, at, first, end, weights, channels, sums);
            }
            float *to = out + channel;
            UNROLLED for (size_t i = 0; i < STRIP; i++, to += channels) {
                if (i >= outputs)
                    break;
                OPAQUE(to);
                vstore_first(to, vclamp(sums[i], filter->low, filter->high), channels - channel);
            }
        }
    }
}

void KERNEL(depthwise)(const mc_geometry *shared, const mc_channelwise *shared_filter, const float *x,
                       size_t first_line, size_t line_count, float *out) {
    const mc_geometry window = *shared; /* copies that the stores can't alias */
    const mc_channelwise filter = *shared_filter;
    size_t size = window.size[MC_WIDTH], stride = window.stride[MC_WIDTH];
    if (window.dilation[MC_WIDTH] != 1 || window.before[MC_WIDTH] >= size)
        size = 0;
    for (size_t line = first_line; line < first_line + line_count; line++) {
        lines in = find_lines(&window, x, line);
        if (size == 3 && stride == 1)
            slide_strips(3, 1, &window, &filter, &in, out);
        else if (size == 3 && stride == 2)
            slide_strips(3, 2, &window, &filter, &in, out);
        else if (size == 5 && stride == 1)
            slide_strips(5, 1, &window, &filter, &in, out);
        else if (size == 5 && stride == 2)
            slide_strips(5, 2, &window, &filter, &in, out);
        else if (size == 7 && stride == 1)
            slide_strips(7, 1, &window, &filter, &in, out);
        else
            slide(WEIGHTED, &window, &filter, &in, out);
        out += window.out[MC_WIDTH] * window.channels;
    }
}
