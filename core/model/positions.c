/* For each tensor that numbers a sequence's tokens, it works out the last token's number less the count of
 * tokens: -1 for 0, 1, 2 ..., and 1 for RoBERTa's 2, 3, 4 .... Any other tensor has NaN. */
#include "core/model/positions.h"

#include <math.h>
#include <stdlib.h>

#include "core/ops/op.h"

static bool counts_up(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != values[0] + (float)i)
            return false;
    return true;
}

static double offset_of_binary(const mc_graph *graph, const mc_node *node, const double *offsets) {
    int side = isnan(offsets[node->inputs[0]]) ? 1 : 0;
    double offset = offsets[node->inputs[side]];
    mc_value other = node->inputs[1 - side];
    const float *constant = mc_graph_data(graph, other);
    if (node->as.binary == MC_ADD && constant && mc_shape_count(&graph->nodes[other].shape) == 1)
        return offset + *constant;
    bool masks_padding =
        (node->as.binary == MC_MULTIPLY || node->as.binary == MC_GATE) && !constant && isnan(offsets[other]);
    return masks_padding ? offset : NAN;
}

static double offset_of(const mc_graph *graph, const mc_node *node, const double *offsets) {
    if (node->op == &mc_op_range)
        return -1;
    if (node->op == &mc_op_cumulative_sum)
        return 0;
    if (mc_node_keeps_ids(node))
        return offsets[node->inputs[0]];
    if (node->op == &mc_op_binary)
        return offset_of_binary(graph, node, offsets);
    const float *table = node->op == &mc_op_gather ? mc_graph_data(graph, node->inputs[0]) : NULL;
    if (table && counts_up(table, mc_shape_count(&graph->nodes[node->inputs[0]].shape)))
        return offsets[node->inputs[1]] + table[0];
    return NAN;
}

bool mc_node_keeps_ids(const mc_node *node) {
    return node->op == &mc_op_reshape || node->op == &mc_op_transpose || node->op == &mc_op_guard ||
           (node->op == &mc_op_activation && node->as.activation.kind == MC_TRUNCATE);
}

mc_status mc_positions_limit(const mc_graph *graph, size_t *limit, mc_error *error) {
    double *offsets = calloc((size_t)graph->count, sizeof *offsets), most = INFINITY;
    if (!offsets)
        return mc_fail_memory(error);
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        offsets[value] = offset_of(graph, node, offsets);
        if (node->op != &mc_op_gather || !mc_graph_data(graph, node->inputs[0]))
            continue;
        /* A table of one row is only being repeated. fmin passes over NaN. */
        int64_t rows = graph->nodes[node->inputs[0]].shape.dims[node->as.along.axis];
        if (rows > 1)
            most = fmin(most, (double)rows - 1 - offsets[node->inputs[1]]);
    }
    free(offsets);
    *limit = most >= 1 && most < INT32_MAX ? (size_t)most : 0;
    return MC_OK;
}
