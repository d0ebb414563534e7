/* The weights of Winograd's method, and their products with transformed patches: see winograd.c. */
#include "core/kernels/simd/winograd.h"

/* Patches in a tile, an even number: the registers hold their sums. */
enum { MAX_HEIGHT = LANES == 16 ? 12 : 6 };

/* Four points that differ along the width only make a quad. Its three taps come from those of the window's
 * lines: along each other axis they are the first line's, the last's, or a mix, which is those two plus or
 * minus the middle one. */
typedef struct {
    const float *first; /* of the taps */
    size_t tap_floats;  /* from one to the next along the width */
    size_t mixed_axes;
    size_t steps[MC_SPATIAL_AXES - 1]; /* between the lines along each of those */
    float signs[MC_SPATIAL_AXES - 1];
} recipe;

/* `panel` is [tap][channel][PANEL]. Points and taps count with the width fastest. */
INLINE recipe find_recipe(const float *panel, size_t channels, size_t quad) {
    recipe found = {.first = panel, .tap_floats = channels * PANEL};
    for (size_t step = 3 * found.tap_floats; quad; quad /= 4, step *= 3) {
        if (quad % 4 == 3) {
            found.first += 2 * step;
        } else if (quad % 4) {
            found.steps[found.mixed_axes] = step;
            found.signs[found.mixed_axes++] = quad % 4 == 1 ? 1 : -1;
        }
    }
    return found;
}

INLINE vec mix(vec first, vec middle, vec last, float sign) {
    return vfma(middle, vsplat(sign), first + last);
}

INLINE vec mix_lines(const recipe *how, const float *tap) {
    return mix(vload(tap), vload(tap + how->steps[0]), vload(tap + 2 * how->steps[0]), how->signs[0]);
}

INLINE vec load_tap(size_t mixed_axes, const recipe *how, const float *tap) {
    if (mixed_axes == 0)
        return vload(tap);
    if (mixed_axes == 1)
        return mix_lines(how, tap);
    return mix(mix_lines(how, tap), mix_lines(how, tap + how->steps[1]),
               mix_lines(how, tap + 2 * how->steps[1]), how->signs[1]);
}

/* Writes a quad's weights for `length` channels, as out[point][channel][vectors * LANES]. Its first and last
 * points are its first and last taps, and are written only with `ends`. */
INLINE void transform_channels(size_t vectors, size_t mixed_axes, bool ends, recipe how, size_t length,
                               float *out) {
    size_t plane = length * vectors * LANES;
    for (const float *tap = how.first; length; length--, tap += PANEL) {
        UNROLLED for (size_t v = 0; v < vectors; v++, out += LANES) {
            vec g[3];
            UNROLLED for (size_t i = 0; i < 3; i++) {
                g[i] = load_tap(mixed_axes, &how, tap + i * how.tap_floats + v * LANES);
            }
            if (ends) {
                vstore(out, g[0]);
                vstore(out + 3 * plane, g[2]);
            }
            vstore(out + plane, g[0] + g[2] + g[1]);
            vstore(out + 2 * plane, g[0] + g[2] - g[1]);
        }
    }
}

void KERNEL(winograd_weights)(const mc_weights *weights, const mc_winograd *method, float *out) {
    for (size_t column = 0; column < weights->columns; column += PANEL) {
        size_t vectors = stored_vectors(weights, column);
        for (size_t quad = 0; quad < mc_winograd_points(method->axes) / 4; quad++) {
            recipe how = find_recipe(tile_weights(weights, column), method->channels, quad);
            transform_channels(vectors, how.mixed_axes, true, how, method->channels, out);
            out += 4 * method->channels * vectors * LANES;
        }
    }
}

/* For a whole panel. Ends that are not mixed can be read where they are, and are left out. */
APART void transform_quad(const recipe *how, size_t length, float *out) {
    UNROLLED for (size_t known = 0; known < MC_SPATIAL_AXES; known++) {
        if (known == how->mixed_axes)
            transform_channels(2, known, known > 0, *how, length, out);
    }
}

/* Some of the channels, at one point. */
typedef struct {
    const float *weights; /* [channel][vectors * LANES] */
    size_t point, first, length;
} stretch;

INLINE void multiply_tile(size_t height, size_t vectors, const float *inputs, size_t input_line, stretch part,
                          prefetcher *upcoming, float *out) {
    vec sums[2 * MAX_HEIGHT];
    if (part.first)
        load_tile(height * vectors, out, sums);
    else
        clear_tile(height * vectors, sums);
    const float *weights = part.weights;
    for (size_t done = 0; done < part.length; done += LINE, inputs += input_line) {
        for (size_t k = 0, end = mc_size_min(LINE, part.length - done); k < end; k++) {
            prefetch_more(upcoming);
            UNROLLED for (size_t r = 0; r < height; r++) {
                vec value = vsplat(inputs[r * LINE + k]);
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    sums[r * vectors + v] = vfma(value, vload(weights + v * LANES), sums[r * vectors + v]);
                }
            }
            weights += vectors * LANES;
        }
    }
    UNROLLED for (size_t i = 0; i < height * vectors; i++) {
        vstore(out + i * LANES, sums[i]);
    }
}

/* The first `count` patches go in tiles of one height, but for the last. That may run one past the last
 * patch, on whatever the scratch holds. Nothing reads those sums. */
typedef struct {
    size_t count, tiles, height;
} tiling;

INLINE tiling cut_evenly(size_t count) {
    size_t tiles = mc_size_max(1, mc_ceil_div(count, MAX_HEIGHT));
    return (tiling){count, tiles, mc_round_up(mc_ceil_div(count, tiles), 2)};
}

INLINE void multiply_point(size_t vectors, const transforms *own, tiling patches, stretch part,
                           prefetcher *upcoming) {
    const float *inputs = own->inputs + part.point * own->input_plane + part.first / LINE * own->input_line;
    float *out = own->sums + part.point * own->sum_plane;
    if (own->upsamples && (part.point >> 1 & ~part.point & 0x15)) { /* it is m2 along some axis */
        if (!part.first)
            memset(out, 0, patches.count * vectors * sizeof(vec));
        return;
    }
    for (size_t first = 0; first < patches.count; first += patches.height) {
        size_t height = mc_size_min(patches.height, mc_round_up(patches.count - first, 2));
        UNROLLED for (size_t known = MAX_HEIGHT; known > 0; known -= 2) {
            if (known == height)
                multiply_tile(known, vectors, inputs + first * LINE, own->input_line, part, upcoming,
                              out + first * vectors * LANES);
        }
    }
}

/* With `streams`, the weights come from memory, and each point fetches the next one's. */
INLINE void multiply_points(size_t vectors, bool streams, const mc_winograd *method, size_t column,
                            const transforms *own) {
    size_t channels = method->channels, points = mc_winograd_points(method->axes);
    stretch all = {method->weights + column * points * channels, .length = channels};
    for (tiling patches = cut_evenly(own->count); all.point < points; all.point++) {
        const float *next = all.weights + channels * vectors * LANES;
        prefetcher upcoming = {(const char *)next, prefetch_step(PANEL * sizeof(float), patches.tiles)};
        multiply_point(vectors, own, patches, all, streams ? &upcoming : NULL);
        all.weights = next;
    }
}

APART void multiply_stored(size_t vectors, const mc_winograd *method, size_t column,
                           const transforms *shared) {
    const transforms own = *shared; /* a copy that the stores can't alias */
    if (vectors == 1)
        multiply_points(1, false, method, column, &own);
    else if (!method->streams)
        multiply_points(2, false, method, column, &own);
    else
        multiply_points(2, true, method, column, &own);
}

/* A stretch of channels at a quad of points at a time, so that the transformed weights never leave L1. Each
 * of the first points meanwhile fetches one tap of the next stretch from memory. */
APART void transform_and_multiply(const mc_weights *weights, const mc_winograd *method, size_t column,
                                  const transforms *shared) {
    const transforms own = *shared;
    size_t channels = method->channels, taps = weights->depth / channels;
    tiling all = cut_evenly(own.count), with_two_lines = cut_evenly(own.two_line_count);
    size_t step = prefetch_step(PANEL * sizeof(float), all.tiles);
    const float *panel = tile_weights(weights, column);
    for (size_t first = 0; first < channels; first += MC_WINOGRAD_STRETCH) {
        size_t length = mc_size_min(MC_WINOGRAD_STRETCH, channels - first);
        const float *next = panel + (first + length) * PANEL;
        if (first + length == channels)
            next = column + PANEL < weights->columns ? panel + weights->panel_stride : panel;
        for (size_t quad = 0; quad < mc_winograd_points(method->axes) / 4; quad++) {
            recipe how = find_recipe(panel + first * PANEL, channels, quad);
            transform_quad(&how, length, own.weights);
            for (size_t i = 0; i < 4; i++) {
                stretch part = {own.weights + i * length * PANEL, 4 * quad + i, first, length};
                if (!how.mixed_axes && (i == 0 || i == 3))
                    part.weights = how.first + (i ? 2 * how.tap_floats : 0);
                prefetcher upcoming = {(const char *)next, 0};
                if (part.point < taps)
                    upcoming = (prefetcher){(const char *)(next + part.point * how.tap_floats), step};
                multiply_point(2, &own, quad % 4 == 3 ? with_two_lines : all, part, &upcoming);
            }
        }
    }
}

void KERNEL(winograd_products)(const mc_weights *weights, const mc_winograd *method, size_t column,
                               const transforms *own) {
    if (method->weights)
        multiply_stored(stored_vectors(weights, column), method, column, own);
    else
        transform_and_multiply(weights, method, column, own);
}
