/* The sizes of open axes, in a file's shape arithmetic.
 *
 * Shapes are integer constants, which the graph folds. An open size is a NaN among them, whose payload says
 * which axis of which tensor it measures. Arithmetic on one gives a NaN that says nothing: a size that only a
 * reshape can use, by giving it what is left. */
#pragma once

#include "core/formats/onnx/node.h"

float mc_onnx_open_size(const mc_onnx_node *node, mc_value tensor, int axis);
/* Whether the size is open, and says what it measures. */
bool mc_onnx_is_traced(float size);
bool mc_onnx_has_open_sizes(const mc_onnx_node *node, mc_onnx_value value);
/* Whether two traced sizes measure one tensor, `a` on a later axis than `b`. */
bool mc_onnx_sizes_swapped(float a, float b);

mc_onnx_value mc_onnx_fail_open(const mc_onnx_node *node);

/* Vectors as long as an open size: of zeros, and of 0, 1, 2... */
mc_value mc_onnx_open_zeros(const mc_onnx_node *node, float size);
mc_value mc_onnx_open_range(const mc_onnx_node *node, float size);

/* `result` is the folded `kind` of a and b. Returns it with the right NaNs. */
mc_onnx_value mc_onnx_open_arithmetic(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                                      mc_onnx_value b, mc_onnx_value result);
