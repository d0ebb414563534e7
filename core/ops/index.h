/* What the operators that look up values by index share. */
#pragma once

#include "core/ops/op.h"

extern const mc_op mc_op_scatter_elements, mc_op_scatter_nd, mc_op_argsort, mc_op_pool_argmax;

/* Whether the indices are counted along an axis, as the positions of a sequence are. One that is out of range
 * then means that the input is too long. */
bool mc_indices_are_positions(const mc_graph *graph, mc_value indices);

/* Reads entry `entry` of the call's second input in `row`, as a place on an axis of `length`. */
mc_status mc_read_index(const mc_call *call, size_t row, size_t entry, size_t length, size_t *place);

/* Where in a row of the first input an entry of the second points, when it indexes one axis and otherwise
 * keeps its own coordinates. */
mc_status mc_locate_element(const mc_call *call, size_t row, size_t entry, size_t *offset);
/* The same when the last axis of the second input lists coordinates, each list of which picks a slice. */
mc_status mc_locate_slice(const mc_call *call, size_t row, size_t pick, size_t *offset);
size_t mc_slice_size(const mc_call *call);
