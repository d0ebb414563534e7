/* A convolution with three taps an axis, by Winograd's F(2, 3) (Lavin and Gray, 2016).
 *
 * Along an axis, two outputs take four products in place of six:
 *
 *   m0 = (d0 - d2) g0    m1 = (d1 + d2) (g0 + g1 + g2) / 2    y0 = m0 + m1 + m2
 *   m3 = (d1 - d3) g2    m2 = (d2 - d1) (g0 - g1 + g2) / 2    y1 = m1 - m2 - m3
 *
 * Each output is made of its own window's values alone, so a huge value spoils no neighbour. Larger tiles
 * would save more, and lose that. */
#include <math.h>

#include "core/kernels/simd/tile.h"

/* Two outputs along each axis of three taps, but for the last of an odd number. */
typedef struct {
    const float *x;
    float *out;
    bool short_down, short_across;
} patch;

/* `points` has a plane for each product, and in it a row for each patch. */
typedef struct {
    float *points;
    size_t plane, stride;
} planes;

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

/* `lines` is 4, or 1 for a window one tap high. A short patch has no d3, which only its missing output needs.
 */
INLINE void spread_patch(size_t lines, patch own, size_t line, size_t channels, float *to, size_t plane) {
    size_t down[4] = {0, line, 2 * line, (3 - own.short_down) * line};
    size_t across[4] = {0, channels, 2 * channels, (3 - own.short_across) * channels};
    for (size_t c = 0; c < channels; c += LANES) {
        vec d[4][4];
        UNROLLED for (size_t x = 0; x < 4; x++) {
            UNROLLED for (size_t y = 0; y < lines; y++) {
                d[x][y] = vload(own.x + down[y] + across[x] + c);
            }
            if (lines > 1)
                spread(d[x]);
        }
        float *point = to + c;
        UNROLLED for (size_t y = 0; y < lines; y++) {
            vec row[4] = {d[0][y], d[1][y], d[2][y], d[3][y]};
            spread(row);
            UNROLLED for (size_t x = 0; x < 4; x++, point += plane) {
                OPAQUE(point);
                vstore(point, row[x]);
            }
        }
    }
}

INLINE void merge_patch(size_t lines, bool pooled, const mc_product *product, patch own, size_t out_line,
                        const float *from, size_t plane) {
    size_t filters = product->out_stride;
    for (size_t f = 0; f < filters; f += LANES) {
        const float *point = from + f;
        vec columns[2][4];
        UNROLLED for (size_t y = 0; y < lines; y++) {
            vec row[4];
            UNROLLED for (size_t x = 0; x < 4; x++, point += plane) {
                OPAQUE(point);
                row[x] = vload(point);
            }
            merge(row);
            columns[0][y] = row[0];
            columns[1][y] = row[1];
        }
        if (lines > 1) {
            merge(columns[0]);
            merge(columns[1]);
        }
        if (pooled) {
            vec largest = vmax_strict(columns[0][0], columns[1][0]);
            if (lines > 1)
                largest = vmax_strict(largest, vmax_strict(columns[0][1], columns[1][1]));
            finish_tile(1, product, f, &largest);
            vstore_first(own.out + f, largest, filters - f);
            continue;
        }
        UNROLLED for (size_t i = 0; i < (lines + 1) / 2 * 2; i++) {
            size_t y = i / 2, x = i % 2;
            finish_tile(1, product, f, &columns[x][y]);
            if (!(x && own.short_across) && !(y && own.short_down))
                vstore_first(own.out + y * out_line + x * filters + f, columns[x][y], filters - f);
        }
    }
}

INLINE void convolve_patches(size_t lines, const mc_product *shared, const mc_winograd *input,
                             const patch *patches, size_t count, planes spreads, planes sums) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    size_t channels = input->window->channels, line = input->line;
    size_t out_line = input->window->out[1] * product.out_stride;
    for (size_t i = 0; i < count; i++)
        spread_patch(lines, patches[i], line, channels, spreads.points + i * spreads.stride, spreads.plane);
    const float *rows[MC_MAX_ROWS];
    for (size_t i = 0; i < count; i++)
        rows[i] = spreads.points + i * spreads.stride;
    mc_weights weights = *product.weights;
    mc_product part = {&weights, NULL, 1, -INFINITY, INFINITY, sums.points, sums.stride, count};
    for (size_t point = 0; point < 4 * lines; point++) {
        KERNEL(dense)(&part, rows, &(mc_pieces){&(size_t){point * spreads.plane}, 1, channels});
        weights.panels += channels * PANEL;
        part.out += sums.plane;
    }
    for (size_t i = 0; i < count; i++)
        merge_patch(lines, input->pooled, &product, patches[i], out_line, sums.points + i * sums.stride,
                    sums.plane);
}

static void convolve(const mc_product *product, const mc_winograd *input, const patch *patches, size_t count,
                     float *scratch) {
    size_t channels = input->window->channels, filters = product->out_stride;
    planes spreads = {scratch, mc_winograd_plane(channels, count), mc_round_up(channels, 16)};
    planes sums = {scratch + 16 * spreads.plane, mc_winograd_plane(filters, count), mc_round_up(filters, 16)};
    if (input->window->size[0] == 1)
        convolve_patches(1, product, input, patches, count, spreads, sums);
    else
        convolve_patches(4, product, input, patches, count, spreads, sums);
}

void KERNEL(winograd)(const mc_product *product, const mc_winograd *input, float *scratch) {
    const mc_geometry *window = input->window;
    size_t step = window->size[0] == 1 ? 1 : 2, count = 0, done = 0;
    size_t height = input->pooled ? window->out[0] / step * step : window->out[0];
    size_t width = input->pooled ? window->out[1] / 2 * 2 : window->out[1];
    size_t left = input->count * mc_ceil_div(height, step) * mc_ceil_div(width, 2);
    patch patches[MC_MAX_ROWS];
    for (size_t image = 0; image < input->count; image++) {
        for (size_t y = 0; y < height; y += step) {
            for (size_t x = 0; x < width; x += 2, done++) {
                size_t position = input->pooled ? done : (image * height + y) * width + x;
                patches[count++] =
                    (patch){input->images + image * input->image + y * input->line + x * window->channels,
                            product->out + position * product->out_stride, y + 1 == height, x + 1 == width};
                if (--left == 0 || (count == input->patches && left >= 6)) {
                    convolve(product, input, patches, count, scratch);
                    count = 0;
                }
            }
        }
    }
}
