/* The formula for the size of an axis of any tensor. */
#pragma once

#include "core/ops/op.h"

/* The graph's table, which is made on first use. NULL once the graph has failed. */
mc_formulas *mc_graph_formulas(mc_graph *graph);
/* The graph must have its table, and `axis` counts from 0. */
mc_formula mc_axis_formula(mc_graph *graph, mc_value x, int axis);
