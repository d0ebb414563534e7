#include "core/ops/conv_tiles.h"

#include <assert.h>
#include <string.h>

#include "core/base/sizes.h"

enum {
    SMALL_TILE_FLOATS = 16 * 1024, /* small images are grouped up to this */
    LARGE_TILE_FLOATS = 48 * 1024, /* large ones are cut down to this, which leaves most of L2 to the rest */
    FEWEST_POSITIONS = 512,        /* but each tile reads all the weights, and needs enough work for that */
};

static mc_strides padded_strides(const mc_geometry *window, const size_t *size) {
    size_t width = window->before[MC_WIDTH] + window->in[MC_WIDTH] + window->after[MC_WIDTH];
    return mc_strides_of((size_t[]){mc_covered(window, MC_DEPTH, size[MC_DEPTH]),
                                    mc_covered(window, MC_HEIGHT, size[MC_HEIGHT]), width},
                         window->channels);
}

mc_tiling mc_tiling_choose(const mc_conv *conv) {
    const mc_geometry *window = &conv->window;
    mc_tiling tiling = {0};
    for (int axis = 0; axis < MC_SPATIAL_AXES; axis++) {
        tiling.size[axis] = conv->out[axis] * conv->pool[axis];
        tiling.is_padded |= window->before[axis] || window->after[axis];
    }
    tiling.padded = padded_strides(window, tiling.size);
    size_t for_weights = mc_size_min(FEWEST_POSITIONS / 2 / mc_volume(tiling.size),
                                     (size_t)4 * LARGE_TILE_FLOATS / tiling.padded.image);
    tiling.images = mc_size_max(for_weights, mc_ceil_div(SMALL_TILE_FLOATS, tiling.padded.image));
    while (tiling.padded.image > LARGE_TILE_FLOATS && mc_volume(tiling.size) / 2 >= FEWEST_POSITIONS) {
        size_t *longer = &tiling.size[tiling.size[MC_DEPTH] >= tiling.size[MC_HEIGHT] ? MC_DEPTH : MC_HEIGHT];
        if (*longer <= 2)
            break;
        *longer = mc_round_up(mc_ceil_div(*longer, 2), 2); /* pools and Winograd's method work on pairs */
        tiling.padded = padded_strides(window, tiling.size);
    }
    return tiling;
}

/* Copies the line that starts `at` floats into a row's input. */
static void copy_line(const mc_call *call, size_t row, size_t at, size_t length, float *to) {
    const float *from = mc_operand_row(&call->in[MC_LINEAR_X], row) + at;
    if (!call->masks) {
        memcpy(to, from, length * sizeof(float));
        return;
    }
    /* The mask is periodic: it spans whole lines, or repeats a whole number of times within one. */
    size_t period = mc_size_min(length, call->mask_units);
    assert(length % period == 0);
    mc_row_mask mask = {call->masks[row], at % call->mask_units};
    for (size_t done = 0; done < length; done += period)
        call->kernels->drop(from + done, mask, 1, period, to + done);
}

static void copy_image(const mc_call *call, const mc_conv *conv, const mc_tile *tile, const mc_tile *padded,
                       size_t image, float *to) {
    const mc_geometry *window = &conv->window;
    size_t per_row = (size_t)call->shape->dims[0];
    size_t before = window->before[MC_WIDTH] * window->channels,
           after = window->after[MC_WIDTH] * window->channels;
    for (size_t i = 0; i < padded->extent[MC_DEPTH]; i++) {
        for (size_t j = 0; j < padded->extent[MC_HEIGHT]; j++) {
            /* In the padding before the image these wrap around, and so are out of range too. */
            size_t slice = (size_t)tile->corner[MC_DEPTH] + i, line = (size_t)tile->corner[MC_HEIGHT] + j;
            float *start = to + mc_strides_offset(&padded->in, 0, i, j);
            if (slice >= window->in[MC_DEPTH] || line >= window->in[MC_HEIGHT]) {
                memset(start, 0, padded->in.line * sizeof(float));
                continue;
            }
            memset(start, 0, before * sizeof(float));
            copy_line(call, image / per_row, mc_strides_offset(&conv->in, image % per_row, slice, line),
                      conv->in.line, start + before);
            memset(start + before + conv->in.line, 0, after * sizeof(float));
        }
    }
}

static size_t tiles_along(const mc_conv *conv, const mc_tiling *tiling, int axis) {
    return mc_ceil_div(conv->out[axis] * conv->pool[axis], tiling->size[axis]);
}

size_t mc_tiling_count(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling) {
    return mc_ceil_div(mc_count_images(call), tiling->images) * tiles_along(conv, tiling, MC_DEPTH) *
           tiles_along(conv, tiling, MC_HEIGHT);
}

mc_tile mc_tile_locate(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling, size_t index) {
    const mc_geometry *window = &conv->window;
    size_t down = tiles_along(conv, tiling, MC_HEIGHT), deep = tiles_along(conv, tiling, MC_DEPTH);
    size_t first[] = {index / down % deep * tiling->size[MC_DEPTH], index % down * tiling->size[MC_HEIGHT],
                      0};
    size_t image = index / down / deep * tiling->images;
    mc_tile tile = {.images = mc_size_min(tiling->images, mc_count_images(call) - image),
                    .in = conv->in,
                    .out = mc_strides_of(conv->out, call->weights->columns)};
    for (int axis = 0; axis < MC_SPATIAL_AXES; axis++) {
        tile.size[axis] = mc_size_min(tiling->size[axis], conv->out[axis] * conv->pool[axis] - first[axis]);
        tile.extent[axis] = window->in[axis];
        size_t start = call->node->as.filter.upsamples ? first[axis] / 2 : first[axis] * window->stride[axis];
        tile.corner[axis] = (ptrdiff_t)start - (ptrdiff_t)window->before[axis];
    }
    tile.y = call->out +
             mc_strides_offset(&tile.out, image, first[MC_DEPTH], first[MC_HEIGHT] / conv->pool[MC_HEIGHT]);
    return mc_tile_images(call, &tile, 0, tile.images);
}

static size_t first_image(const mc_call *call, const mc_tile *tile) {
    return (size_t)(tile->y - call->out) / tile->out.image;
}

mc_tile mc_tile_images(const mc_call *call, const mc_tile *tile, size_t first, size_t end) {
    mc_tile part = *tile;
    part.images = end - first;
    part.y += first * tile->out.image;
    part.x = mc_operand_image(&call->in[MC_LINEAR_X], first_image(call, &part), tile->in.image);
    return part;
}

bool mc_tile_needs_copy(const mc_call *call, const mc_tile *tile) {
    return call->masks || (tile->images > 1 && call->in[MC_LINEAR_X].stride == 0);
}

mc_tile mc_tile_copy(const mc_call *call, const mc_conv *conv, const mc_tile *tile, float *copy) {
    assert(!call->node->as.filter.upsamples); /* it has no masks, and an input of its own for each row */
    mc_tile padded = *tile;
    padded.x = copy;
    padded.in = padded_strides(&conv->window, tile->size);
    for (int axis = 0; axis < MC_SPATIAL_AXES; axis++) {
        padded.extent[axis] = mc_covered(&conv->window, axis, tile->size[axis]);
        padded.corner[axis] = 0;
    }
    for (size_t i = 0; i < tile->images; i++)
        copy_image(call, conv, tile, &padded, first_image(call, tile) + i, copy + i * padded.in.image);
    return padded;
}
