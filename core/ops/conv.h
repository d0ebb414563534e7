/* The two ways of running a convolution, which may have absorbed a max pool over pairs. */
#pragma once

#include "core/ops/linear.h"

/* Each output is the largest of `pool` window positions: 2 along the last one or two axes of a convolution
 * that has absorbed a pool, and otherwise 1. One that upsamples has twice the positions that its input has.
 */
typedef struct {
    mc_geometry window;
    size_t out[MC_SPATIAL_AXES], pool[MC_SPATIAL_AXES];
    mc_strides in; /* of the input */
} mc_conv;

/* One product whose rows are the windows of all the samples. */
size_t mc_conv_stacked_bytes(const mc_call *call, const mc_conv *conv);
void mc_conv_stacked(const mc_call *call, const mc_conv *conv);

/* A window position at a time, where all the samples thin the same input. */
size_t mc_conv_thinned_bytes(const mc_call *call, const mc_conv *conv);
void mc_conv_thinned(const mc_call *call, const mc_conv *conv);
