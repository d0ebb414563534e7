/* Windows over channels-last volumes, [depth][height][width][channels]. An image is a volume of depth 1, and
 * a sequence is an image of height 1. A slice is one step of depth, and a line one step of height. */
#pragma once

#include "core/base/sizes.h"
#include "core/kernels/kinds.h"

enum { MC_DEPTH, MC_HEIGHT, MC_WIDTH };

/* A window over one volume, with its padding worked out. */
typedef struct {
    size_t in[MC_SPATIAL_AXES], out[MC_SPATIAL_AXES];
    size_t size[MC_SPATIAL_AXES], stride[MC_SPATIAL_AXES], dilation[MC_SPATIAL_AXES];
    size_t before[MC_SPATIAL_AXES], after[MC_SPATIAL_AXES];
    size_t channels;
} mc_geometry;

static inline size_t mc_volume(const size_t sizes[MC_SPATIAL_AXES]) {
    return sizes[MC_DEPTH] * sizes[MC_HEIGHT] * sizes[MC_WIDTH];
}

/* How much of the padded input `positions` windows cover along an axis. */
static inline size_t mc_covered(const mc_geometry *window, int axis, size_t positions) {
    return (positions - 1) * window->stride[axis] + (window->size[axis] - 1) * window->dilation[axis] + 1;
}

/* The taps of one output position that fall on the image, along one axis. */
typedef struct {
    size_t first, end;
    size_t position; /* of the first, in the image */
    size_t padded;   /* how many fall on the image or its padding */
} mc_taps;

static inline mc_taps mc_taps_on_input(const mc_geometry *window, int axis, size_t out) {
    size_t start = out * window->stride[axis], step = window->dilation[axis], before = window->before[axis];
    size_t limit = before + window->in[axis], size = window->size[axis];
    if (start >= before && start + (size - 1) * step < limit)
        return (mc_taps){0, size, start - before, size};
    mc_taps found = {.first = start < before ? mc_size_min(size, mc_ceil_div(before - start, step)) : 0};
    found.end = start < limit ? mc_size_min(size, mc_ceil_div(limit - start, step)) : 0;
    found.end = mc_size_max(found.first, found.end);
    found.position = found.first < found.end ? start + found.first * step - before : 0;
    found.padded = mc_size_min(size, mc_ceil_div(limit + window->after[axis] - start, step));
    return found;
}

/* In floats. */
typedef struct {
    size_t image, slice, line;
} mc_strides;

static inline mc_strides mc_strides_of(const size_t sizes[MC_SPATIAL_AXES], size_t channels) {
    size_t line = sizes[MC_WIDTH] * channels, slice = sizes[MC_HEIGHT] * line;
    return (mc_strides){sizes[MC_DEPTH] * slice, slice, line};
}

static inline size_t mc_strides_offset(const mc_strides *strides, size_t image, size_t slice, size_t line) {
    return image * strides->image + slice * strides->slice + line * strides->line;
}

/* A box of `size` window positions in each of `images` images. */
typedef struct {
    size_t images, size[MC_SPATIAL_AXES];
    const float *x;                    /* the first image */
    size_t extent[MC_SPATIAL_AXES];    /* of an image, around which all is zero */
    ptrdiff_t corner[MC_SPATIAL_AXES]; /* of the first window in it; negative in the padding */
    float *y;                          /* the first output */
    mc_strides in, out;
    const float *addend; /* NULL, or what to add to y before the clamp */
    size_t addend_image; /* from one image's to the next; within an image it lies as y does */
} mc_tile;
