/* The weights of Winograd's method, and their products with transformed patches: see winograd.c. */
#include "core/kernels/simd/winograd.h"

/* Sums `count` lines of three taps, and transforms that along the width, into four planes of `floats`. */
INLINE void combine_taps(size_t count, const float *const *lines, const float *factors, size_t tap_floats,
                         size_t floats, float *out) {
    for (size_t i = 0; i < floats; i += LANES) {
        vec g[3];
        UNROLLED for (size_t tap = 0; tap < 3; tap++) {
            g[tap] = vload(lines[0] + tap * tap_floats + i);
            g[tap] = count > 1 ? g[tap] * factors[0] : g[tap]; /* a lone line's factor is 1 */
            UNROLLED for (size_t line = 1; line < count; line++) {
                g[tap] = vfma(vload(lines[line] + tap * tap_floats + i), vsplat(factors[line]), g[tap]);
            }
        }
        vec ends = (g[0] + g[2]) * 0.5F;
        vstore(out + i, g[0]);
        vstore(out + floats + i, vfma(g[1], vsplat(0.5F), ends));
        vstore(out + 2 * floats + i, vfma(g[1], vsplat(-0.5F), ends));
        vstore(out + 3 * floats + i, g[2]);
    }
}

/* The weights of points 4 q to 4 q + 3, which differ along the width only: out[point][channel][PANEL], for
 * `length` channels from `panel` on. That is [tap][channel][PANEL]. Points and taps count with the width
 * fastest. */
static void transform_weights(const float *panel, const mc_winograd *method, size_t q, size_t length,
                              float *out) {
    static const float shares[4][3] = {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
    size_t tap_floats = method->channels * PANEL, count = 0;
    const float *lines[9]; /* of three taps, which have a share in these points */
    float factors[9];
    for (size_t line = 0; line < 9; line++) {
        lines[count] = panel;
        factors[count] = shares[q / 4][line / 3] * shares[q % 4][line % 3];
        if (factors[count] != 0) /* along an axis of one tap the point is 0, whose only share is in tap 0 */
            lines[count++] += 3 * line * tap_floats;
    }
    UNROLLED for (size_t known = 1; known <= 9; known *= 3) {
        if (known == count)
            combine_taps(known, lines, factors, tap_floats, length * PANEL, out);
    }
}

void KERNEL(winograd_weights)(const mc_weights *weights, const mc_winograd *method, float *out) {
    for (size_t column = 0; column < weights->columns; column += PANEL)
        for (size_t q = 0; q < mc_winograd_points(method->axes) / 4; q++, out += 4 * method->channels * PANEL)
            transform_weights(tile_weights(weights, column), method, q, method->channels, out);
}

/* Brings the next stretch of weights into L2, a few cache lines with each line of channels that a tile reads.
 * They lie in a piece for each tap. */
typedef struct {
    const float *next;
    size_t each_time, left;                 /* in cache lines */
    size_t piece_lines, left_in_piece, gap; /* the gap between pieces is in floats */
} prefetcher;

INLINE void prefetch_more(prefetcher *own) {
    for (size_t i = 0; i < own->each_time && own->left; i++, own->left--) {
        __builtin_prefetch(own->next, 0, 2);
        own->next += LINE;
        if (--own->left_in_piece == 0) {
            own->left_in_piece = own->piece_lines;
            own->next += own->left ? own->gap : 0;
        }
    }
}

/* Some of the channels, at one point. */
typedef struct {
    const float *weights;
    size_t first, length;
} stretch;

/* The first `height` patches of a group. */
INLINE void multiply_tile(size_t height, size_t vectors, const float *inputs, stretch part,
                          prefetcher *upcoming, float *out) {
    vec sums[2 * GROUP];
    clear_tile(height * vectors, sums);
    UNROLLED for (size_t r = 0; r < height; r++) {
        if (part.first)
            load_tile(vectors, out + r * PANEL, sums + r * vectors);
    }
    const float *weights = part.weights;
    for (size_t done = 0; done < part.length; done += LINE, inputs += (size_t)GROUP * LINE) {
        if (upcoming)
            prefetch_more(upcoming);
        for (size_t k = 0, end = mc_size_min(LINE, part.length - done); k < end; k++, weights += PANEL) {
            UNROLLED for (size_t r = 0; r < height; r++) {
                vec value = vsplat(inputs[r * LINE + k]);
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    sums[r * vectors + v] = vfma(value, vload(weights + v * LANES), sums[r * vectors + v]);
                }
            }
        }
    }
    UNROLLED for (size_t r = 0; r < height; r++) {
        store_tile(vectors, sums + r * vectors, PANEL, out + r * PANEL);
    }
}

/* A tile may run past the last patch, on whatever the scratch holds. Nothing reads those sums. */
INLINE void multiply_point(size_t vectors, const transforms *own, size_t channels, size_t point, stretch part,
                           prefetcher *upcoming) {
    const float *inputs = own->inputs + point * own->input_plane + part.first * GROUP;
    float *out = own->sums + point * own->sum_plane;
    for (size_t first = 0; first < own->count; first += GROUP) {
        size_t left = own->count - first;
        if (left > 2 * GROUP / 3)
            multiply_tile(GROUP, vectors, inputs, part, upcoming, out);
        else if (left > GROUP / 3)
            multiply_tile(2 * GROUP / 3, vectors, inputs, part, upcoming, out);
        else
            multiply_tile(GROUP / 3, vectors, inputs, part, upcoming, out);
        inputs += (channels + LINE - 1) / LINE * LINE * GROUP;
        out += (size_t)GROUP * PANEL;
    }
}

static void multiply_stored(const mc_winograd *method, size_t column, bool narrow, const transforms *shared) {
    const transforms own = *shared; /* a copy that the stores can't alias */
    size_t channels = method->channels, points = mc_winograd_points(method->axes);
    stretch all = {method->weights + column * points * channels, 0, channels};
    for (size_t point = 0; point < points; point++, all.weights += channels * PANEL) {
        if (narrow)
            multiply_point(1, &own, channels, point, all, NULL);
        else
            multiply_point(2, &own, channels, point, all, NULL);
    }
}

/* For the stretch that follows channels ..end-1 of a panel, spread over `turns` calls. */
static prefetcher plan_prefetch(const mc_weights *weights, size_t channels, size_t column, size_t end,
                                size_t turns) {
    size_t first = end % channels, floats = mc_size_min(MC_WINOGRAD_STRETCH, channels - first) * PANEL;
    column += first ? 0 : PANEL;
    if (column >= weights->columns || floats < LINE)
        return (prefetcher){0};
    size_t piece_lines = floats / LINE, lines = weights->depth / channels * piece_lines;
    return (prefetcher){.next = tile_weights(weights, column) + first * PANEL,
                        .each_time = mc_ceil_div(lines, turns),
                        .left = lines,
                        .piece_lines = piece_lines,
                        .left_in_piece = piece_lines,
                        .gap = channels * PANEL - piece_lines * LINE};
}

/* A stretch of channels at four points at a time, so that the transformed weights never leave L1. */
static void transform_and_multiply(const mc_weights *weights, const mc_winograd *method, size_t column,
                                   const transforms *shared) {
    const transforms own = *shared;
    size_t channels = method->channels, points = mc_winograd_points(method->axes);
    for (size_t first = 0; first < channels; first += MC_WINOGRAD_STRETCH) {
        size_t length = mc_size_min(MC_WINOGRAD_STRETCH, channels - first);
        size_t turns = points * mc_ceil_div(own.count, GROUP) * mc_ceil_div(length, LINE);
        prefetcher upcoming = plan_prefetch(weights, channels, column, first + length, turns);
        for (size_t point = 0; point < points; point++) {
            if (point % 4 == 0)
                transform_weights(tile_weights(weights, column) + first * PANEL, method, point / 4, length,
                                  own.weights);
            stretch part = {own.weights + point % 4 * length * PANEL, first, length};
            multiply_point(2, &own, channels, point, part, &upcoming);
        }
    }
}

void KERNEL(winograd_products)(const mc_weights *weights, const mc_winograd *method, size_t column,
                               const transforms *own) {
    if (method->weights)
        multiply_stored(method, column, weights->columns - column <= LANES, own);
    else
        transform_and_multiply(weights, method, column, own);
}
