/* A convolution with three taps an axis, by Winograd's F(2, 3) (Lavin and Gray, 2016).
 *
 * Along an axis, two outputs take four products in place of six:
 *
 *   m0 = (d0 - d2) g0    m1 = (d1 + d2) (g0 + g1 + g2) / 2    y0 = m0 + m1 + m2
 *   m3 = (d1 - d3) g2    m2 = (d2 - d1) (g0 - g1 + g2) / 2    y1 = m1 - m2 - m3
 *
 * Each output is made of its own window's values alone, so a huge value spoils no neighbour. Larger tiles
 * would save more, and lose that. */
#include "core/kernels/simd/winograd.h"

/* Two outputs along each axis of three taps, but for the last of an odd number. */
typedef struct {
    const float *x;
    float *out;
    bool is_short[MC_SPATIAL_AXES];
} patch;

INLINE void spread(vec d[4]) {
    vec first = d[0] - d[2], sum = d[1] + d[2], difference = d[2] - d[1];
    d[3] = d[1] - d[3];
    d[0] = first;
    d[1] = sum;
    d[2] = difference;
}

INLINE void merge(vec m[4]) {
    vec first = m[0] + m[1] + m[2];
    m[1] = m[1] - m[2] - m[3];
    m[0] = first;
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

/* A short patch has no d3, which only its missing output needs, and reads d2 in its place. In a volume, each
 * of the four slices of the transform comes from the sum or difference of two slices of the input. */
INLINE void spread_patch(int axes, patch own, const mc_strides *in, size_t channels, float *to,
                         size_t plane) {
    static const size_t firsts[4] = {0, 1, 2, 1}, seconds[4] = {2, 2, 1, 3};
    static const float signs[4] = {-1, 1, -1, -1};
    size_t lines = axes > 1 ? 4 : 1;
    size_t deep[4] = {0, in->slice, 2 * in->slice, (3 - own.is_short[MC_DEPTH]) * in->slice};
    size_t down[4] = {0, in->line, 2 * in->line, (3 - own.is_short[MC_HEIGHT]) * in->line};
    size_t across[4] = {0, channels, 2 * channels, (3 - own.is_short[MC_WIDTH]) * channels};
    for (size_t z = 0; z < (axes == 3 ? 4 : 1); z++, to += 16 * plane) {
        for (size_t c = 0; c < channels; c += LANES) {
            vec d[4][4];
            UNROLLED for (size_t y = 0; y < lines; y++) {
                const float *first = own.x + deep[firsts[z]] + down[y] + c;
                const float *second = axes == 3 ? own.x + deep[seconds[z]] + down[y] + c : first;
                OPAQUE(first);
                OPAQUE(second);
                UNROLLED for (size_t x = 0; x < 4; x++) {
                    d[x][y] = vload(first + across[x]);
                    if (axes == 3)
                        d[x][y] = vfma(vload(second + across[x]), vsplat(signs[z]), d[x][y]);
                }
            }
            spread_slice(lines, d, to + c / LINE * LINE * GROUP + c % LINE, plane);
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
    merge_slice(axes > 1 ? 4 : 1, point, plane, y);
    if (axes < 3)
        return;
    UNROLLED for (size_t z = 1; z < 4; z++) {
        vec slice[4];
        merge_slice(4, point + 16 * z * plane, plane, slice);
        UNROLLED for (size_t i = 0; i < 4; i++) {
            if (z < 3)
                y[i] += slice[i];
            y[4 + i] = z == 1 ? slice[i] : y[4 + i] - slice[i];
        }
    }
}

INLINE void merge_patch(int axes, bool pooled, const mc_product *product, patch own, const mc_strides *out,
                        size_t column, const float *from, size_t plane) {
    size_t filters = product->weights->columns, outputs = (size_t)1 << axes;
    for (size_t f = column; f < filters && f < column + PANEL; f += LANES) {
        vec y[8];
        merge_points(axes, from + (f - column), plane, y);
        if (axes < 3 && pooled) {
            UNROLLED for (size_t i = 1; i < outputs; i++) {
                y[0] = vmax_strict(y[0], y[i]);
            }
            finish_tile(1, product, f, y);
            vstore_first(own.out + f, y[0], filters - f);
            continue;
        }
        UNROLLED for (size_t i = 0; i < outputs; i++) {
            size_t slice = i / 4, line = i / 2 % 2, x = i % 2;
            finish_tile(1, product, f, &y[i]);
            if (!(slice && own.is_short[MC_DEPTH]) && !(line && own.is_short[MC_HEIGHT]) &&
                !(x && own.is_short[MC_WIDTH]))
                vstore_first(own.out + mc_strides_offset(out, 0, slice, line) + x * product->out_stride + f,
                             y[i], filters - f);
        }
    }
}

INLINE void convolve_patches(int axes, const mc_product *shared, const mc_winograd *method,
                             const mc_tile *tile, const patch *patches, size_t count, float *scratch) {
    const mc_product product = *shared; /* copies that the stores can't alias */
    const mc_strides in = tile->in, out = tile->out;
    size_t channels = method->channels, points = mc_winograd_points(axes);
    size_t input_plane = mc_winograd_plane(channels, count), sum_plane = mc_winograd_plane(PANEL, count);
    float *sums = scratch + points * input_plane;
    transforms own = {count, scratch, sums, input_plane, sum_plane, sums + points * sum_plane};
    for (size_t i = 0; i < count; i++) {
        size_t row = i / GROUP * GROUP * mc_round_up(channels, LINE) + i % GROUP * LINE;
        spread_patch(axes, patches[i], &in, channels, scratch + row, input_plane);
    }
    for (size_t column = 0; column < product.weights->columns; column += PANEL) {
        KERNEL(winograd_products)(product.weights, method, column, &own);
        for (size_t i = 0; i < count; i++)
            merge_patch(axes, method->pooled, &product, patches[i], &out, column, sums + i * PANEL,
                        sum_plane);
    }
}

static void convolve(const mc_product *product, const mc_winograd *method, const mc_tile *tile,
                     const patch *patches, size_t count, float *scratch) {
    UNROLLED for (int axes = 1; axes <= MC_SPATIAL_AXES; axes++) {
        if (axes == method->axes)
            convolve_patches(axes, product, method, tile, patches, count, scratch);
    }
}

void KERNEL(winograd)(const mc_product *product, const mc_winograd *method, const mc_tile *tile,
                      float *scratch) {
    size_t depth = tile->size[MC_DEPTH], height = tile->size[MC_HEIGHT], width = tile->size[MC_WIDTH];
    size_t deep = method->axes > 2 ? 2 : 1, down = method->axes > 1 ? 2 : 1; /* a patch's size */
    size_t halved = method->pooled;                                          /* a shift */
    size_t left = tile->images * mc_ceil_div(depth, deep) * mc_ceil_div(height, down) * mc_ceil_div(width, 2);
    size_t count = 0;
    patch patches[MC_MAX_ROWS];
    for (size_t image = 0; image < tile->images; image++) {
        for (size_t z = 0; z < depth; z += deep) {
            for (size_t y = 0; y < height; y += down) {
                const float *line = tile->x + mc_strides_offset(&tile->in, image, z, y);
                float *out = tile->y + mc_strides_offset(&tile->out, image, z, y >> halved);
                for (size_t x = 0; x < width; x += 2) {
                    patches[count++] = (patch){line + x * method->channels,
                                               out + (x >> halved) * product->out_stride,
                                               {z + 1 == depth, y + 1 == height, x + 1 == width}};
                    if (--left == 0 || (count == method->patches && left >= MC_PATCH_GROUP)) {
                        convolve(product, method, tile, patches, count, scratch);
                        count = 0;
                    }
                }
            }
        }
    }
}
