/* Packs a matrix for the product kernels. */
#pragma once

#include "core/kernels/kernels.h"

/* `matrix` has `depth` rows, `stride` apart. Column j is multiplied by column_scales[j], if they are given.
 * Weights that are not finite are refused: skipping a zero would hide them. */
mc_status mc_weights_pack(mc_weights *weights, const mc_kernels *kernels, const float *matrix, size_t depth,
                          size_t columns, size_t stride, const float *column_scales, mc_error *error);
void mc_weights_free(mc_weights *weights);
/* Columns first..end-1, where `first` starts a panel. */
mc_weights mc_weights_columns(const mc_weights *weights, const mc_kernels *kernels, size_t first, size_t end);

/* Packs a computed matrix for the `dense` kernel alone, into mc_weights_floats of the caller's memory. Its
 * entry (i, j) is matrix[i * row_stride + j * column_stride]. */
mc_weights mc_weights_arrange(const mc_kernels *kernels, const float *matrix, size_t depth, size_t columns,
                              size_t row_stride, size_t column_stride, float *memory);
size_t mc_weights_floats(const mc_kernels *kernels, size_t depth, size_t columns);
