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

typedef enum { LARGEST, MEAN, WEIGHTED } window_kind;

/* Folds one position's window for `vectors` vectors of channels, whose chains hide each other's latency. */
INLINE void fold_window(size_t vectors, window_kind kind, const mc_geometry *window, taps down, taps across,
                        const float *weights, const float *x, vec *results) {
    size_t channels = window->channels, step = window->dilation[1] * channels;
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        results[v] = vsplat(kind == LARGEST ? -INFINITY : 0);
    }
    for (size_t i = down.first; i < down.end; i++, x += window->dilation[0] * window->in[1] * channels) {
        const float *tap = x;
        for (size_t j = across.first; j < across.end; j++, tap += step) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                vec value = vload(tap + v * LANES);
                if (kind == WEIGHTED)
                    results[v] = vfma(
                        value, vload(weights + (i * window->size[1] + j) * channels + v * LANES), results[v]);
                else
                    results[v] = kind == LARGEST ? vmax_strict(value, results[v]) : results[v] + value;
            }
        }
    }
}

INLINE void slide_channels(size_t vectors, window_kind kind, const mc_geometry *window, bool count_padding,
                           size_t first, const float *weights, const float *x, float *out) {
    size_t channels = window->channels;
    for (size_t row = 0; row < window->out[0]; row++) {
        taps down = find_taps(window, 0, row);
        for (size_t column = 0; column < window->out[1]; column++, out += channels) {
            taps across = find_taps(window, 1, column);
            size_t count = count_padding ? down.padded * across.padded
                                         : (down.end - down.first) * (across.end - across.first);
            vec results[4];
            fold_window(vectors, kind, window, down, across, weights ? weights + first : NULL,
                        x + (down.position * window->in[1] + across.position) * channels + first, results);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                vec result = kind == MEAN ? results[v] / (float)(int64_t)count : results[v];
                vstore_first(out + first + v * LANES, result,
                             v + 1 < vectors ? LANES : channels - first - v * LANES);
            }
        }
    }
}

INLINE void slide(window_kind kind, const mc_geometry *shared, bool count_padding, const float *weights,
                  const float *x, float *out) {
    const mc_geometry window = *shared; /* a copy that the stores can't alias */
    for (size_t first = 0; first < window.channels; first += (size_t)4 * LANES) {
        size_t vectors = mc_size_min(4, mc_ceil_div(window.channels - first, LANES));
        UNROLLED for (size_t known = 1; known <= 4; known++) {
            if (known == vectors)
                slide_channels(known, kind, &window, count_padding, first, weights, x, out);
        }
    }
}

void KERNEL(pool)(const mc_geometry *window, mc_reduction kind, bool count_padding, const float *x,
                  float *out) {
    if (kind == MC_REDUCE_MAX)
        slide(LARGEST, window, false, NULL, x, out);
    else
        slide(MEAN, window, count_padding, NULL, x, out);
}

void KERNEL(depthwise)(const mc_geometry *window, const float *weights, const float *x, float *out) {
    slide(WEIGHTED, window, false, weights, x, out);
}
