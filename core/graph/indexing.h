/* Writing by index, and finding the indices of extremes. graph.h has the lookups. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
    MC_SCATTER_REPLACE,
    MC_SCATTER_ADD,
    MC_SCATTER_MULTIPLY,
    MC_SCATTER_MAX,
    MC_SCATTER_MIN
} mc_scatter_kind;

/* A copy of x in which the places that mc_graph_gather_elements or mc_graph_gather_nd would read take
 * `updates`, in order. */
mc_value mc_graph_scatter_elements(mc_graph *graph, mc_value x, mc_value indices, mc_value updates, int axis,
                                   mc_scatter_kind kind);
mc_value mc_graph_scatter_nd(mc_graph *graph, mc_value x, mc_value coordinates, mc_value updates,
                             mc_scatter_kind kind);

/* The indices that sort x along its last axis. Equal values keep their order, and NaN is the largest. */
mc_value mc_graph_argsort(mc_graph *graph, mc_value x, bool descending);

/* A max pool's window along one axis. */
typedef struct {
    int32_t size, stride, dilation, before;
} mc_pool_axis;

/* For each value of `pooled`, the index in the flattened x of the first place in its window that holds it.
 * There is a window for every axis of x. */
mc_value mc_graph_pool_argmax(mc_graph *graph, mc_value x, mc_value pooled, const mc_pool_axis *windows);
