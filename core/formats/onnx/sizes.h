/* The sizes in a file's shape arithmetic. Each is a constant or, where it follows a dynamic axis, a size
 * tensor (core/graph/dynamic_sizes.h). They are the file's sizes, so they count its whole batch. */
#pragma once

#include "core/formats/onnx/node.h"

/* These give scalars: the size of an axis, the product of those of axes first..end-1, and an input's entry.
 */
mc_value mc_onnx_size(const mc_onnx_node *node, mc_onnx_value x, int axis);
mc_value mc_onnx_span(const mc_onnx_node *node, mc_onnx_value x, int first, int end);
mc_value mc_onnx_size_entry(const mc_onnx_node *node, size_t input, size_t index);

/* Whether an input is a size tensor, and how many entries any input has. */
bool mc_onnx_has_dynamic_sizes(const mc_onnx_node *node, size_t input);
size_t mc_onnx_entry_count(const mc_onnx_node *node, size_t input);

void mc_onnx_set_size(const mc_onnx_node *node, mc_sized_shape *shape, int axis, mc_value size);
/* The shape that an input lists. An entry of -1 gives a dynamic axis without a size. */
mc_sized_shape mc_onnx_read_shape(const mc_onnx_node *node, size_t input);

/* For a node that can't work on a dynamic axis. */
mc_onnx_value mc_onnx_fail_dynamic(const mc_onnx_node *node);
