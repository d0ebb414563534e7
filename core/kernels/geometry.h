/* Windows over channels-last volumes, [depth][height][width][channels]. An image is a volume of depth 1, and
 * a sequence is an image of height 1. A slice is one step of depth, and a line one step of height. */
#pragma once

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

/* A box of `size` window positions in each of `images` images. `x` is the corner of their input, which has
 * its padding, and `y` that of their output. */
typedef struct {
    size_t images, size[MC_SPATIAL_AXES];
    const float *x;
    float *y;
    mc_strides in, out;
} mc_tile;
