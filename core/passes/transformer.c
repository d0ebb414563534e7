/* Joins the small steps between a transformer's products: GELU, and a layer norm with what surrounds it. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/passes/passes.h"

static bool is_near(float value, double wanted) {
    return fabs(value - wanted) <= 2e-7 * wanted;
}

/* The x of 1 + erf(x / sqrt(2)), or MC_NO_VALUE. */
static mc_value twice_normal_cdf_of(const mc_graph *graph, mc_value value) {
    const mc_node *sum = &graph->nodes[value], *erf = &graph->nodes[sum->inputs[0]];
    const mc_node *scaled = &graph->nodes[erf->inputs[0]];
    float one, factor;
    if (!mc_is_binary(sum, MC_ADD) || !mc_is_scalar(graph, sum->inputs[1], &one) || one != 1 ||
        erf->op != &mc_op_activation || erf->as.activation.kind != MC_ERF ||
        !mc_is_scaling(graph, scaled, &factor) || !is_near(factor, M_SQRT1_2))
        return MC_NO_VALUE;
    return scaled->inputs[0];
}

/* Moves *value past a halving, and says whether there was one. */
static bool take_half(const mc_graph *graph, mc_value *value) {
    float factor;
    if (!mc_is_scaling(graph, &graph->nodes[*value], &factor) || factor != 0.5F)
        return false;
    *value = graph->nodes[*value].inputs[0];
    return true;
}

/* Before opset 20, ONNX has GELU as x (1 + erf(x / sqrt(2))) / 2, with the half in any of three places. */
static mc_value find_gelu(mc_graph *graph, mc_node node) {
    float factor;
    bool halved_last = mc_is_scaling(graph, &node, &factor) && factor == 0.5F;
    mc_node product = halved_last ? graph->nodes[node.inputs[0]] : node;
    for (int i = 0; mc_is_binary(&product, MC_MULTIPLY) && i < 2; i++) {
        mc_value x = product.inputs[i], cdf = product.inputs[1 - i];
        bool halved = halved_last || take_half(graph, &cdf) || take_half(graph, &x);
        if (halved && twice_normal_cdf_of(graph, cdf) == x &&
            mc_shape_equal(&node.shape, &graph->nodes[x].shape))
            return mc_graph_activation(graph, x, (mc_activation){.kind = MC_GELU});
    }
    return MC_NO_VALUE;
}

/* norm(x) * scale + offset, where those are constant vectors along the one normalised axis. */
static mc_value absorb_scale_and_offset(mc_graph *graph, mc_node node) {
    mc_node norm = graph->nodes[node.inputs[0]];
    bool scales = mc_is_binary(&node, MC_MULTIPLY);
    if ((!scales && !mc_is_binary(&node, MC_ADD)) || norm.op != &mc_op_layer_norm || norm.uses != 1 ||
        norm.as.norm.first_axis != norm.shape.rank - 1 || norm.inputs[MC_NORM_OFFSET] ||
        (scales && norm.inputs[MC_NORM_SCALE]))
        return MC_NO_VALUE;
    const mc_node *vector = &graph->nodes[node.inputs[1]];
    size_t width = mc_last_size(&norm.shape);
    if (!vector->constant || mc_shape_count(&vector->shape) != width ||
        mc_last_size(&vector->shape) != width || !mc_shape_equal(&node.shape, &norm.shape))
        return MC_NO_VALUE;
    norm.inputs[scales ? MC_NORM_SCALE : MC_NORM_OFFSET] = node.inputs[1];
    graph->label = norm.label;
    return mc_graph_add(graph, norm);
}

static bool is_private_dropout(const mc_graph *graph, mc_value value) {
    const mc_node *node = &graph->nodes[value];
    return mc_is_unit_dropout(node) && node->uses == 1 && !mc_graph_data(graph, node->inputs[0]);
}

/* norm(dropout(x) + residual), with or without the dropout. */
static mc_value absorb_residual(mc_graph *graph, mc_node node) {
    const mc_node *sum = &graph->nodes[node.inputs[MC_NORM_X]];
    if (node.op != &mc_op_layer_norm || node.inputs[MC_NORM_RESIDUAL] || !mc_is_binary(sum, MC_ADD) ||
        sum->uses != 1 || mc_graph_data(graph, sum->inputs[1]) ||
        !mc_shape_equal(&graph->nodes[sum->inputs[0]].shape, &graph->nodes[sum->inputs[1]].shape))
        return MC_NO_VALUE;
    int branch = is_private_dropout(graph, sum->inputs[1]) ? 1 : 0;
    mc_value x = sum->inputs[branch];
    /* The norm may write over its first input, which must then not be the residual too. */
    if (is_private_dropout(graph, x) && graph->nodes[x].inputs[0] != sum->inputs[1 - branch]) {
        node.dropout = graph->nodes[x].dropout;
        x = graph->nodes[x].inputs[0];
    }
    node.inputs[MC_NORM_X] = x;
    node.inputs[MC_NORM_RESIDUAL] = sum->inputs[1 - branch];
    return mc_graph_add(graph, node);
}

void mc_pass_transformer(mc_graph *graph) {
    mc_pass_attention(graph);
    mc_pass_first_step(graph);
    static const mc_rule rules[] = {mc_project_single_query, find_gelu, absorb_scale_and_offset,
                                    absorb_residual};
    mc_rewrite(graph, rules, MC_COUNT(rules));
}
