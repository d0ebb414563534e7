/* What the operators that look up values by index share. */
#pragma once

#include "core/ops/op.h"

/* Whether the indices are counted along an axis, as the positions of a sequence are. One that is out of range
 * then means that the input is too long. */
bool mc_indices_are_positions(const mc_graph *graph, mc_value indices);

/* Reads entry `entry` of the call's second input in `row`, as a place on an axis of `length`. */
mc_status mc_read_index(const mc_call *call, size_t row, size_t entry, size_t length, size_t *place);
