/* Which source pixels make each output pixel, along one axis. Private to core/image. */
#pragma once

#include "core/image/image.h"

#include <stdint.h>

/* Pillow's fixed point: a weighted sum of bytes, with room to overshoot, fits in 32 bits. */
enum { MC_WEIGHT_BITS = 22 };

/* `source` pixels are resized to `resized`, of which `outputs` are kept, from `crop_start` on. If `mirrored`,
 * the file stores the axis backwards. */
typedef struct {
    size_t source, resized, crop_start, outputs;
    bool mirrored;
} mc_resize_axis;

typedef struct {
    uint32_t first, count; /* of the source pixels */
    float fraction;        /* without antialiasing: the last pixel's share, beside the first's */
} mc_filter_window;

/* Source pixels and outputs are both in the file's order, so that windows never move backwards. */
typedef struct {
    size_t outputs, taps;      /* no window counts more than `taps` */
    mc_filter_window *windows; /* [outputs] */
    int32_t *weights;          /* [outputs][taps], with antialiasing only */
} mc_filter;

static inline bool mc_resize_antialiases(mc_resize_method method) {
    return method == MC_RESIZE_BILINEAR_ANTIALIAS || method == MC_RESIZE_BICUBIC_ANTIALIAS;
}

size_t mc_filter_taps(const mc_resize_axis *axis, mc_resize_method method);

/* False when out of memory. Free the filter in either case. */
bool mc_filter_init(mc_filter *filter, const mc_resize_axis *axis, mc_resize_method method);
void mc_filter_free(mc_filter *filter);
