/* Loops over two strided tensors at once, for copying and broadcasting. */
#pragma once

#include "core/ops/op.h"

/* Start from {0}, and add axes from the outermost. */
typedef struct {
    int rank;
    size_t sizes[MC_MAX_RANK + 1];
    ptrdiff_t strides[2][MC_MAX_RANK + 1];
} mc_loops;

/* Merges the axis with the last one where the strides allow. */
void mc_loops_add(mc_loops *loops, size_t size, ptrdiff_t first_stride, ptrdiff_t second_stride);
/* The number of steps of the axes before `end`, and both tensors' offsets at one of them. */
size_t mc_loops_count(const mc_loops *loops, int end);
void mc_loops_offsets(const mc_loops *loops, int end, size_t step, ptrdiff_t offsets[2]);

/* The first strides are those of `from`. */
void mc_copy_strided(mc_loops loops, const float *from, float *to);

/* Copies `size` positions along `axis` of each row of x, from `start` by `step`, to `out` from `at` on. */
void mc_copy_range(const mc_call *call, const mc_operand *x, int axis, int64_t start, int64_t step,
                   size_t size, size_t at);

/* Broadcasts the axes of a and b before their last `skip`, as NumPy does. A dynamic size gives way to any
 * but 1. */
mc_status mc_broadcast_shapes(const mc_shape *a, const mc_shape *b, int skip, mc_shape *out, mc_error *error);
/* The loops over the rows and then the first `rank` axes of `shape`, to which a and b are broadcast. */
mc_loops mc_broadcast_loops(const mc_operand *a, const mc_operand *b, size_t rows, const mc_shape *shape,
                            int rank);
void mc_broadcast_binary(const mc_kernels *kernels, mc_binary_kind kind, const mc_operand *a,
                         const mc_operand *b, size_t rows, const mc_shape *shape, float *out);
