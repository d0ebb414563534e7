/* Sizes that each request decides, as values that a reader can compute with.
 *
 * A size tensor is a small tensor of formulas in the sizes of the inputs' dynamic axes (formula.h). Moving
 * its entries, or doing arithmetic on them and on constants, gives another size tensor, or a constant once no
 * dynamic size is left. To every other call it is an ordinary computed tensor. The calls here also take it as
 * a shape, which they can because it is known before any value is computed. */
#pragma once

#include "core/graph/graph.h"

/* A scalar: a constant, or a size tensor if the axis is dynamic. */
mc_value mc_graph_size(mc_graph *graph, mc_value x, int axis);
bool mc_graph_is_size_tensor(const mc_graph *graph, mc_value value);

/* The vector 0, 1, 2... `count` is a constant or a size tensor, of one entry. */
mc_value mc_graph_range(mc_graph *graph, mc_value count);

/* A shape, with a size tensor of one entry for each dynamic axis. */
typedef struct {
    mc_shape shape;
    mc_value dynamic[MC_MAX_RANK];
} mc_sized_shape;

mc_value mc_graph_reshape_to(mc_graph *graph, mc_value x, const mc_sized_shape *target);
