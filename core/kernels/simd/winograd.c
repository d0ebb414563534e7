/* A convolution with three taps an axis, by Winograd's F(2, 3) (Lavin and Gray, 2016).
 *
 * Along an axis, two outputs take four products in place of six:
 *
 *   m0 = (d0 - d2) g0    m1 = (d1 + d2) (g0 + g1 + g2)    y0 = (m1 + m2) / 2 + m0
 *   m3 = (d3 - d1) g2    m2 = (d2 - d1) (g0 - g1 + g2)    y1 = (m1 - m2) / 2 + m3
 *
 * In an upsampled input d1 and d2 are one value, so m2 is 0.
 *
 * Each output is made of its own window's values alone, so a huge value spoils no neighbour. Larger tiles
 * would save more, and lose that. */
#include "core/kernels/simd/winograd.h"

enum { MAX_POINTS = 64 };

/* Two outputs along each axis of three taps, but for the last of an odd number. It reads four inputs along
 * each, which count with the width fastest, as its points and its outputs do. */
typedef struct {
    ptrdiff_t x;     /* of its first input, from the tile's x */
    size_t y;        /* of its first output, from the tile's y */
    size_t addend;   /* the same, from the tile's addend */
    uint64_t inputs; /* a bit for each that is on the image, and not in the padding */
    uint8_t outputs; /* a bit for each that exists */
} patch;

/* What holds for all the patches of a tile. */
typedef struct {
    mc_product product;
    mc_winograd method;
    mc_tile tile;
    ptrdiff_t input_offsets[MAX_POINTS];
    size_t output_offsets[8];
    const float *zeros; /* [channels], which the padding reads */
    float *scratch;
} convolution;

/* Brings to L2 what the next group of patches has in the place of x, if the line goes on so far. A position
 * has `channels` floats. */
INLINE void prefetch_ahead(const float *x, size_t channels) {
    uintptr_t address = (uintptr_t)x + channels * 2 * MC_PATCH_GROUP * sizeof(float);
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr): it may not exist
}

INLINE void spread(vec d[4]) {
    vec first = d[0] - d[2], sum = d[1] + d[2], difference = d[2] - d[1];
    d[3] = d[3] - d[1];
    d[0] = first;
    d[1] = sum;
    d[2] = difference;
}

INLINE void merge(vec m[4]) {
    m[0] = vfma(m[1] + m[2], vsplat(0.5F), m[0]);
    m[1] = vfma(m[1] - m[2], vsplat(0.5F), m[3]);
}

/* Transforms d[column][line], where `lines` is 4, or 1 for a window one tap high. */
INLINE void spread_slice(size_t lines, vec d[4][4], float *point, size_t plane) {
    UNROLLED for (size_t x = 0; x < 4; x++) {
        if (lines > 1)
            spread(d[x]);
    }
    UNROLLED for (size_t y = 0; y < lines; y++) {
        vec row[4] = {d[0][y], d[1][y], d[2][y], d[3][y]};
        spread(row);
        UNROLLED for (size_t x = 0; x < 4; x++, point += plane) {
            OPAQUE(point);
            vstore(point, row[x]);
        }
    }
}

INLINE void locate_inputs(size_t points, const convolution *own, const patch *at, const float **inputs) {
    if (at->inputs == UINT64_MAX >> (MAX_POINTS - points)) {
        for (size_t i = 0; i < points; i++)
            inputs[i] = own->tile.x + at->x + own->input_offsets[i];
        return;
    }
    for (size_t i = 0; i < points; i++)
        inputs[i] = at->inputs >> i & 1 ? own->tile.x + (at->x + own->input_offsets[i]) : own->zeros;
}

/* In a volume, each of the four slices of the transform comes from the sum or difference of two slices of the
 * input. */
INLINE void spread_patch(int axes, const convolution *own, const patch *at, const transforms *planes,
                         float *to) {
    static const size_t seconds[4] = {2, 2, 1, 1};
    static const float signs[4] = {-1, 1, -1, -1};
    size_t lines = axes > 1 ? 4 : 1, channels = own->method.channels;
    const float *inputs[MAX_POINTS];
    locate_inputs(mc_winograd_points(axes), own, at, inputs);
    for (size_t z = 0; z < (axes == 3 ? 4 : 1); z++, to += 16 * planes->input_plane) {
        for (size_t c = 0; c < channels; c += LANES) {
            const float **first = inputs + 16 * z, **second = inputs + 16 * seconds[z];
            OPAQUE(first);
            vec d[4][4];
            UNROLLED for (size_t i = 0; i < 4 * lines; i++) {
                vec value = vload(first[i] + c);
                if (i / 4 >= 2 && i % 4 >= 2) /* no patch above or before reads these */
                    prefetch_ahead(first[i] + c, channels);
                d[i % 4][i / 4] = axes == 3 ? vfma(vload(second[i] + c), vsplat(signs[z]), value) : value;
            }
            spread_slice(lines, d, to + c / LINE * planes->input_line + c % LINE, planes->input_plane);
        }
    }
}

/* The outputs of one slice of the transform: y[line * 2 + column]. */
INLINE void merge_slice(size_t lines, const float *point, size_t plane, vec y[4]) {
    vec columns[2][4];
    UNROLLED for (size_t line = 0; line < lines; line++) {
        vec row[4];
        UNROLLED for (size_t x = 0; x < 4; x++, point += plane) {
            OPAQUE(point);
            row[x] = vload(point);
        }
        merge(row);
        columns[0][line] = row[0];
        columns[1][line] = row[1];
    }
    UNROLLED for (size_t x = 0; x < 2; x++) {
        if (lines > 1)
            merge(columns[x]);
        y[x] = columns[x][0];
        y[2 + x] = columns[x][lines > 1];
    }
}

/* One vector of filters of the patch's outputs: y[slice * 4 + line * 2 + column]. */
INLINE void merge_points(int axes, const float *point, size_t plane, vec y[8]) {
    if (axes < 3) {
        merge_slice(axes > 1 ? 4 : 1, point, plane, y);
        return;
    }
    vec slices[4][4];
    UNROLLED for (size_t z = 0; z < 4; z++) {
        merge_slice(4, point + 16 * z * plane, plane, slices[z]);
    }
    UNROLLED for (size_t i = 0; i < 4; i++) {
        vec deep[4] = {slices[0][i], slices[1][i], slices[2][i], slices[3][i]};
        merge(deep);
        y[i] = deep[0];
        y[4 + i] = deep[1];
    }
}

/* Writes one vector of filters of all the patches, whose sums are `stride` apart. */
INLINE void merge_patches(int axes, const convolution *own, const patch *patches, const transforms *planes,
                          size_t filter, const float *sums, size_t stride) {
    const mc_product product = own->product; /* copies that the stores can't alias */
    size_t filters = product.weights->columns - filter, outputs = (size_t)1 << axes;
    vec bias = product.bias ? vload(product.bias + filter) : vsplat(0);
    float *out = own->tile.y + filter;
    const float *addend = own->tile.addend;
    bool pooled = axes < 3 && own->method.pooled;
    for (const patch *at = patches; at < patches + planes->count; at++, sums += stride) {
        vec y[8];
        merge_points(axes, sums, planes->sum_plane, y);
        const patch place = *at;
        if (pooled) {
            UNROLLED for (size_t i = 1; i < outputs; i++) {
                y[0] = vmax_strict(y[0], y[i]);
            }
        }
        UNROLLED for (size_t i = 0; i < outputs; i++) {
            if (!(place.outputs >> i & 1))
                continue;
            size_t offset = own->output_offsets[i];
            vec value = vfma(y[i], vsplat(product.scale), bias);
            if (addend) {
                value += vload(addend + place.addend + offset + filter);
                prefetch_ahead(addend + place.addend + offset + filter, product.out_stride);
            }
            prefetch_ahead(out + place.y + offset, product.out_stride);
            vstore_first(out + place.y + offset, vclamp(value, product.low, product.high), filters);
        }
    }
}

INLINE size_t sum_width(const convolution *own, size_t column) {
    return own->method.weights ? stored_vectors(own->product.weights, column) * LANES : PANEL;
}

INLINE void convolve_patches(int axes, const convolution *own, const patch *patches, size_t count) {
    const mc_weights *weights = own->product.weights;
    size_t points = mc_winograd_points(axes);
    transforms planes = {.count = count,
                         .upsamples = own->method.upsamples,
                         .inputs = own->scratch,
                         .input_plane = mc_winograd_plane(own->method.channels, count),
                         .input_line = mc_round_up(count, 2) * LINE,
                         .sum_plane = mc_winograd_plane(sum_width(own, 0), count)};
    planes.two_line_count = count;
    while (!own->method.pooled && planes.two_line_count && !(patches[planes.two_line_count - 1].outputs & 4))
        planes.two_line_count--;
    planes.sums = planes.inputs + points * planes.input_plane;
    planes.weights = planes.sums + points * planes.sum_plane;
    for (size_t i = 0; i < count; i++)
        spread_patch(axes, own, &patches[i], &planes, planes.inputs + i * LINE);
    for (size_t column = 0; column < weights->columns; column += PANEL) {
        const transforms copy = planes; /* so that `planes` stays in registers */
        KERNEL(winograd_products)(weights, &own->method, column, &copy);
        for (size_t i = 0; i < PANEL && column + i < weights->columns; i += LANES)
            merge_patches(axes, own, patches, &planes, column + i, planes.sums + i, sum_width(own, column));
    }
}

static void convolve(const convolution *own, const patch *patches, size_t count) {
    UNROLLED for (int axes = 1; axes <= MC_SPATIAL_AXES; axes++) {
        if (axes == own->method.axes)
            convolve_patches(axes, own, patches, count);
    }
}

/* How far a patch's input i lies from its first, along an axis. */
INLINE size_t input_distance(const mc_winograd *method, size_t i) {
    return method->upsamples ? (i + 1) / 2 : i;
}

/* What one axis says of the patches that start at the tile's output `at` along it. */
INLINE patch along(const convolution *own, int axis, size_t at) {
    static const uint64_t input_bits[MC_SPATIAL_AXES] = {0xffff, 0x000f000f000f000f, 0x1111111111111111};
    static const uint8_t first_outputs[MC_SPATIAL_AXES] = {0x0f, 0x33, 0x55};
    const mc_tile *tile = &own->tile;
    size_t in_steps[] = {tile->in.slice, tile->in.line, own->method.channels};
    size_t out_steps[] = {tile->out.slice, tile->out.line, own->product.out_stride};
    size_t later = (size_t)(MC_WIDTH - axis);
    bool has_three_taps = (int)later < own->method.axes;
    ptrdiff_t first = tile->corner[axis] + (ptrdiff_t)(own->method.upsamples ? at / 2 : at);
    patch found = {.x = first * (ptrdiff_t)in_steps[axis], .outputs = first_outputs[axis]};
    found.y = found.addend = (has_three_taps && own->method.pooled ? at / 2 : at) * out_steps[axis];
    /* A position before the image wraps around, to one beyond it. */
    for (size_t i = 0; i < (has_three_taps ? 4 : 1); i++)
        if ((size_t)first + input_distance(&own->method, i) < tile->extent[axis])
            found.inputs |= input_bits[axis] << (i << 2 * later);
    if (has_three_taps && at + 1 < tile->size[axis] && !own->method.pooled)
        found.outputs = 0xff;
    return found;
}

INLINE patch join(patch a, patch b) {
    return (patch){a.x + b.x, a.y + b.y, a.addend + b.addend, a.inputs & b.inputs, a.outputs & b.outputs};
}

void KERNEL(winograd)(const mc_product *product, const mc_winograd *method, const mc_tile *tile,
                      float *scratch) {
    convolution own = {*product, *method, *tile, .zeros = scratch,
                       .scratch = scratch + mc_round_up(method->channels, LINE)};
    memset(scratch, 0, method->channels * sizeof(float));
    for (size_t i = 0; i < mc_winograd_points(method->axes); i++) {
        size_t line = mc_strides_offset(&tile->in, 0, input_distance(method, i / 16),
                                        input_distance(method, i / 4 % 4));
        own.input_offsets[i] = (ptrdiff_t)(line + input_distance(method, i % 4) * method->channels);
    }
    for (size_t i = 0; i < MC_COUNT(own.output_offsets); i++)
        own.output_offsets[i] =
            mc_strides_offset(&tile->out, 0, i / 4, i / 2 % 2) + i % 2 * product->out_stride;

    size_t depth = tile->size[MC_DEPTH], height = tile->size[MC_HEIGHT], width = tile->size[MC_WIDTH];
    size_t deep = method->axes > 2 ? 2 : 1, down = method->axes > 1 ? 2 : 1; /* a patch's size */
    size_t left = tile->images * mc_ceil_div(depth, deep) * mc_ceil_div(height, down) * mc_ceil_div(width, 2);
    size_t count = 0;
    patch patches[MC_MAX_ROWS];
    for (size_t image = 0; image < tile->images; image++) {
        patch whole = {(ptrdiff_t)(image * tile->in.image), image * tile->out.image,
                       image * tile->addend_image, UINT64_MAX, UINT8_MAX};
        for (size_t z = 0; z < depth; z += deep) {
            patch slice = join(whole, along(&own, MC_DEPTH, z));
            for (size_t y = 0; y < height; y += down) {
                patch line = join(slice, along(&own, MC_HEIGHT, y));
                for (size_t x = 0; x < width; x += 2) {
                    patches[count++] = join(line, along(&own, MC_WIDTH, x));
                    if (--left == 0 || (count == method->patches && left >= MC_PATCH_GROUP)) {
                        convolve(&own, patches, count);
                        count = 0;
                    }
                }
            }
        }
    }
}
