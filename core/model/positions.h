/* Finds the longest text that a transformer takes, which its ONNX file states only by the size of a table. */
#pragma once

#include "core/graph/node.h"

/* Whether it gives its input's whole numbers, at most rearranged, checked or cast to integers. */
bool mc_node_keeps_ids(const mc_node *node);

/* The most tokens for which every table that is indexed by position has a row, or 0 if there is no such
 * table. */
mc_status mc_positions_limit(const mc_graph *graph, size_t *limit, mc_error *error);
