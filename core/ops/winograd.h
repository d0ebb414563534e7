/* When and how a convolution uses the `winograd` kernel. Its second matrix holds the weights for that. */
#pragma once

#include "core/ops/conv.h"

/* Leaves `weights` empty for a convolution that can't use the kernel, or would not gain. */
mc_status mc_winograd_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                           mc_weights *weights, mc_error *error);

/* For one output position; infinite where the call has no such weights. */
float mc_winograd_cycles(const mc_call *call, const mc_geometry *window);
size_t mc_winograd_scratch_bytes(const mc_call *call, const mc_geometry *window);

/* Computes the tile's output, but for the epilogue. */
void mc_winograd_run(const mc_call *call, const mc_conv *conv, const mc_tile *tile, float *scratch);
