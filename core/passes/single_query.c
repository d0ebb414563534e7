/* Attention with one query, as in the last layer of a classifier, need not project every step x to a key x K
 * and a value x V. Products associate, so in each head
 *
 *     q . (x K) = (q K^T) . x      and      sum of w (x V) = (sum of w x) V
 *
 * and two vectors are projected in their place. A 1 after each x stands for the biases. */
#include "core/passes/passes.h"

/* Smaller heads have too little to save. */
enum { LEAST_HEAD_SIZE = 16 };

typedef struct {
    mc_value x, weights, bias; /* [1, steps, width], [width, heads * size], and [heads * size] or none */
} projection;

static bool find_projection(const mc_graph *graph, mc_value value, projection *found) {
    const mc_node *split = &graph->nodes[value], *node = &graph->nodes[split->inputs[0]];
    if (split->op != &mc_op_reshape || split->uses != 1 || split->shape.rank != 4 || node->shape.rank != 3 ||
        split->shape.dims[3] < LEAST_HEAD_SIZE || node->uses != 1 ||
        split->shape.dims[2] * split->shape.dims[3] != node->shape.dims[2] || node->shape.dims[0] != 1)
        return false;
    *found = (projection){0};
    const mc_node *bias = &graph->nodes[node->inputs[1]];
    if (mc_is_binary(node, MC_ADD) && bias->constant &&
        mc_shape_count(&bias->shape) == mc_last_size(&bias->shape) &&
        mc_last_size(&bias->shape) == mc_last_size(&node->shape) &&
        mc_shape_equal(&node->shape, &graph->nodes[node->inputs[0]].shape)) {
        found->bias = node->inputs[1];
        node = &graph->nodes[node->inputs[0]];
    }
    found->x = node->inputs[MC_LINEAR_X];
    found->weights = node->inputs[MC_LINEAR_WEIGHTS];
    return node->op == &mc_op_dense && node->uses == 1 && graph->nodes[found->x].shape.dims[2] != MC_DYNAMIC;
}

/* [width + 1, heads * size], with the bias as the last row. */
static mc_value with_bias_row(mc_graph *graph, const projection *own) {
    if (!own->bias)
        return mc_graph_pad(graph, own->weights, 0, 0, 1, 0);
    mc_value rows[] = {own->weights, mc_graph_reshape(graph, own->bias, MC_SHAPE(1, MC_DYNAMIC))};
    return mc_graph_concat(graph, rows, 2, 0);
}

/* Multiplies each head of [1, 1, heads, inputs] by its own matrix, from [1, inputs, heads * outputs]. */
static mc_value multiply_by_head(mc_graph *graph, mc_value x, mc_value matrices, int64_t heads) {
    x = mc_graph_reshape(graph, x, MC_SHAPE(1, 1, MC_DYNAMIC));
    x = mc_graph_conv(graph, x, matrices, (mc_window){.stride = {1}, .dilation = {1}}, heads);
    return mc_graph_reshape(graph, x, MC_SHAPE(1, 1, heads, MC_DYNAMIC));
}

mc_value mc_project_single_query(mc_graph *graph, mc_node node) {
    projection keys, values;
    if (node.op != &mc_op_attention || node.shape.rank != 4 || node.shape.dims[1] != 1 ||
        !find_projection(graph, node.inputs[MC_ATTENTION_KEYS], &keys) ||
        !find_projection(graph, node.inputs[MC_ATTENTION_VALUES], &values) || keys.x != values.x)
        return MC_NO_VALUE;
    mc_shape x = mc_graph_shape(graph, keys.x);
    int64_t heads = node.shape.dims[2], width = x.dims[2] + 1;

    mc_value matrices =
        mc_graph_reshape(graph, with_bias_row(graph, &keys), MC_SHAPE(1, width, heads, MC_DYNAMIC));
    matrices = mc_graph_transpose(graph, matrices, (int[]){0, 3, 2, 1});
    matrices = mc_graph_reshape(graph, matrices, MC_SHAPE(1, MC_DYNAMIC, heads * width));
    node.inputs[MC_ATTENTION_QUERIES] =
        multiply_by_head(graph, node.inputs[MC_ATTENTION_QUERIES], matrices, heads);

    mc_value steps =
        mc_graph_reshape(graph, mc_graph_pad(graph, keys.x, 2, 0, 1, 1), MC_SHAPE(1, x.dims[1], 1, width));
    node.inputs[MC_ATTENTION_KEYS] = node.inputs[MC_ATTENTION_VALUES] = steps;
    mc_value mixed = mc_graph_add(graph, node);

    matrices = mc_graph_reshape(graph, with_bias_row(graph, &values), MC_SHAPE(1, width, MC_DYNAMIC));
    return multiply_by_head(graph, mixed, matrices, heads);
}
