/* When and how a convolution uses the `winograd` kernel. */
#pragma once

#include "core/ops/linear.h"

/* How many of a convolution's last axes have three taps, provided that the others have one, nothing is
 * strided or dilated, and the channels are enough. Otherwise 0. */
int mc_winograd_axes(const mc_node *node, size_t channels);

/* Given the packed weights[0], sets weights[1] to their transform, where that is worth storing. */
mc_status mc_winograd_pack(const mc_node *node, const mc_kernels *kernels, mc_weights *weights,
                           mc_error *error);

/* For one output position; infinite where the method does not apply. */
float mc_winograd_cycles(const mc_call *call, const mc_geometry *window);
size_t mc_winograd_scratch_bytes(const mc_call *call);

/* Computes the tile's output. The product has the call's filters from `first_filter`
 * on, which starts a panel. */
void mc_winograd_run(const mc_call *call, const mc_product *product, size_t first_filter, mc_tile tile,
                     float *scratch);
