/* Follows the axis of a layer's units through the operations after it. */
#pragma once

#include "core/graph/node.h"

/* The axis of `node` that holds the units of the last layer before it, MC_AXIS_UNKNOWN or MC_AXIS_SQUEEZED.
 * `known` has the same for every earlier value. */
int mc_trace_class_axis(const mc_graph *graph, const mc_node *node, const int *known);
