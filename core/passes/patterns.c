/* Questions about nodes that several passes ask. */
#include <math.h>

#include "core/passes/passes.h"

bool mc_is_binary(const mc_node *node, mc_binary_kind kind) {
    return node->op == &mc_op_binary && node->as.binary == kind;
}

bool mc_is_scalar(const mc_graph *graph, mc_value value, float *number) {
    const float *data = mc_graph_data(graph, value);
    if (!data || mc_shape_count(&graph->nodes[value].shape) != 1)
        return false;
    *number = *data;
    return true;
}

bool mc_is_scaling(const mc_graph *graph, const mc_node *node, float *factor) {
    bool divides = mc_is_binary(node, MC_DIVIDE);
    if ((!divides && !mc_is_binary(node, MC_MULTIPLY)) || !mc_is_scalar(graph, node->inputs[1], factor))
        return false;
    if (divides)
        *factor = 1 / *factor;
    return isnormal(*factor) && mc_shape_equal(&node->shape, &graph->nodes[node->inputs[0]].shape);
}

bool mc_is_unit_dropout(const mc_node *node) {
    return node->op == &mc_op_dropout && node->dropout.kind == MC_DROPOUT_PLAIN && !node->dropout.shared_axes;
}
