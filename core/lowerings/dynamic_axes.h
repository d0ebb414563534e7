/* Slices, padding and repeats by amounts that follow dynamic sizes. Each amount is a scalar, a constant or a
 * size tensor (core/graph/dynamic_sizes.h). */
#pragma once

#include "core/graph/dynamic_sizes.h"

/* Python's x[start:end:step]. A constant x, such as a table of positions, must reach an `end` that is
 * dynamic.
 */
mc_value mc_graph_slice_between(mc_graph *graph, mc_value x, int axis, mc_value start, mc_value end,
                                int64_t step);

typedef enum { MC_BORDER_CONSTANT, MC_BORDER_EDGE, MC_BORDER_REFLECT, MC_BORDER_WRAP } mc_border;

/* A negative amount crops. `fill` is for MC_BORDER_CONSTANT. */
mc_value mc_graph_pad_by(mc_graph *graph, mc_value x, int axis, mc_value before, mc_value after,
                         mc_border border, float fill);
/* NumPy's tile, on one axis. */
mc_value mc_graph_tile_by(mc_graph *graph, mc_value x, int axis, mc_value times);
/* first, first + step, ... up to and without `limit`. */
mc_value mc_graph_range_between(mc_graph *graph, mc_value first, mc_value limit, float step);
