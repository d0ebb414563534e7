/* A file exported with a fixed batch of N carries N in its shapes and constants, but the graph computes one
 * input. So each computed tensor remembers where its batch lies. The file's shape arithmetic runs on the
 * file's shapes, and the graph gets that axis N times smaller. This is exact as long as no node combines the
 * inputs of a batch or treats them differently; one that does fails the graph and sets reader->mixes_batch.
 *
 * x[arange(n), steps] treats the inputs differently only in that each looks into its own part. Such indices
 * carry a row step (mc_onnx_row_step), and may go nowhere but into a lookup that undoes it.
 *
 * With a batch of 1 no tensor has a batch, and the file's shapes are the graph's. */
#pragma once

#include "core/formats/onnx/node.h"

/* The shape as the file has it. */
mc_shape mc_onnx_shape(const mc_onnx_node *node, mc_onnx_value value);

mc_onnx_value mc_onnx_fail_mixing(const mc_onnx_node *node);
/* For a node that works along these axes of x: fails if the batch is among them. */
void mc_onnx_work_along(const mc_onnx_node *node, mc_onnx_value x, unsigned axes);
/* The same for one axis as the file gives it, which is returned as 0..rank-1. */
int mc_onnx_working_axis(const mc_onnx_node *node, mc_onnx_value x, int64_t axis);

/* Readies values to be combined, with their last axes lined up: their batches must coincide, and constants
 * that repeat for each input are cut down to one. Returns the batch of the combination. Only in
 * Add, Sub, Max and Concat may a constant's parts differ by a row step. */
mc_onnx_batch mc_onnx_align(const mc_onnx_node *node, mc_onnx_value *values, size_t count);

/* One input's part of a constant, if its batch lies at `place` and the others' parts follow by `step`. */
mc_onnx_value mc_onnx_narrow(const mc_onnx_node *node, mc_onnx_value constant, mc_onnx_batch place,
                             mc_onnx_row_step step);
/* Indices that must have this row step, without it. */
mc_onnx_value mc_onnx_own_indices(const mc_onnx_node *node, mc_onnx_value indices, mc_onnx_row_step step);
/* Fails if an input's row step can't be followed through the node. Returns the step of a node that only
 * reshapes. */
mc_onnx_row_step mc_onnx_check_steps(const mc_onnx_node *node);
/* The row step of the node's aligned inputs, once they are joined along `axis`. */
mc_onnx_row_step mc_onnx_joined_step(const mc_onnx_node *node, int axis);

/* mc_graph_binary and mc_graph_reshape in the file's shapes. A combination has the type of `a`. */
mc_onnx_value mc_onnx_combine(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                              mc_onnx_value b);
mc_onnx_value mc_onnx_reshape(const mc_onnx_node *node, mc_onnx_value x, mc_shape shape);
mc_onnx_value mc_onnx_reshape_to(const mc_onnx_node *node, mc_onnx_value x, mc_sized_shape to);
mc_onnx_value mc_onnx_transpose(const mc_onnx_node *node, mc_onnx_value x, const int *order);
