/* Packs a matrix for the product kernels. */
#pragma once

#include "core/kernels/kernels.h"

/* `matrix` has `depth` rows, `stride` apart. Column j is multiplied by column_scales[j], if they are given.
 * Weights that are not finite are refused: skipping a zero would hide them. */
mc_status mc_weights_pack(mc_weights *weights, const mc_kernels *kernels, const float *matrix, size_t depth,
                          size_t columns, size_t stride, const float *column_scales, mc_error *error);
void mc_weights_free(mc_weights *weights);
