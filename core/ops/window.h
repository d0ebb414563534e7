/* The geometry of a sliding window, for convolutions and pools. */
#pragma once

#include "core/ops/op.h"

/* Checks the window against x, [n, spatial axes..., channels], and sets the spatial sizes of `out`. */
mc_status mc_window_infer(const mc_window *window, const mc_shape *x, mc_shape *out, mc_error *error);

/* Of the call's node and first input. An image is a volume of depth 1, and a sequence an image of height 1.
 */
mc_geometry mc_window_geometry(const mc_call *call);

/* Windows of `height` x `width` that lie side by side on one image, with no padding. */
mc_geometry mc_tiling_geometry(size_t in_height, size_t in_width, size_t height, size_t width,
                               size_t channels);
