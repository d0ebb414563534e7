/* Functions of each value alone. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <math.h>
#include <string.h>

static mc_onnx_value activate(const mc_onnx_node *node, mc_activation activation) {
    return mc_onnx_like(node->inputs[0], mc_graph_activation(node->graph, node->inputs[0].id, activation));
}

mc_activation mc_onnx_default_activation(mc_activation_kind kind) {
    switch (kind) {
    case MC_LEAKY_RELU:
        return (mc_activation){kind, 0.01F, 0};
    case MC_THRESHOLD_RELU:
        return (mc_activation){kind, 1, 0};
    case MC_ELU:
        return (mc_activation){kind, 1, 1};
    case MC_HARD_SIGMOID:
        return (mc_activation){kind, 0.2F, 0.5F};
    default:
        return (mc_activation){.kind = kind};
    }
}

mc_onnx_value mc_onnx_op_function(mc_onnx_node *node) {
    mc_activation activation = mc_onnx_default_activation(node->row->variant);
    activation.alpha = mc_onnx_float(node, "alpha", activation.alpha);
    activation.beta = mc_onnx_float(node, "beta", activation.beta);
    return activate(node, activation);
}

mc_onnx_value mc_onnx_op_selu(mc_onnx_node *node) {
    return activate(node, (mc_activation){MC_ELU, mc_onnx_float(node, "alpha", 1.67326319F),
                                          mc_onnx_float(node, "gamma", 1.05070102F)});
}

mc_onnx_value mc_onnx_op_celu(mc_onnx_node *node) {
    float alpha = mc_onnx_float(node, "alpha", 1);
    if (!(alpha > 0))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "Celu needs an alpha above 0");
    mc_value scaled = mc_graph_with_scalar(node->graph, MC_DIVIDE, node->inputs[0].id, alpha);
    return mc_onnx_like(node->inputs[0],
                        mc_graph_activation(node->graph, scaled, (mc_activation){MC_ELU, 1, alpha}));
}

mc_onnx_value mc_onnx_op_gelu(mc_onnx_node *node) {
    bool approximate = strcmp(mc_onnx_text(node, "approximate", "none"), "tanh") == 0;
    return activate(node, (mc_activation){.kind = approximate ? MC_GELU_TANH : MC_GELU});
}

mc_onnx_value mc_onnx_op_swish(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    float alpha = mc_onnx_float(node, "alpha", 1);
    if (alpha == 1)
        return activate(node, (mc_activation){.kind = MC_SILU});
    mc_value gate = mc_graph_apply(graph, MC_SIGMOID, mc_graph_with_scalar(graph, MC_MULTIPLY, x.id, alpha));
    return mc_onnx_like(x, mc_graph_binary(graph, MC_MULTIPLY, x.id, gate));
}

mc_onnx_value mc_onnx_op_clip(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0], lower = mc_onnx_input(node, 1), upper = mc_onnx_input(node, 2);
    if ((lower.id && !mc_graph_data(node->graph, lower.id)) ||
        (upper.id && !mc_graph_data(node->graph, upper.id))) {
        x = lower.id ? mc_onnx_combine(node, MC_MAXIMUM, x, lower) : x;
        return upper.id ? mc_onnx_combine(node, MC_MINIMUM, x, upper) : x;
    }
    float low = mc_onnx_number(node, "min", 1, -INFINITY), high = mc_onnx_number(node, "max", 2, INFINITY);
    return activate(node, (mc_activation){MC_CLIP, fminf(low, high), high});
}

mc_onnx_value mc_onnx_op_round(mc_onnx_node *node) {
    return mc_onnx_like(node->inputs[0],
                        mc_graph_round(node->graph, node->inputs[0].id, MC_ROUND_TO_INTEGER));
}

static mc_value negate(mc_graph *graph, mc_value x) {
    return mc_graph_with_scalar(graph, MC_MULTIPLY, x, -1);
}

mc_onnx_value mc_onnx_op_neg(mc_onnx_node *node) {
    return mc_onnx_like(node->inputs[0], negate(node->graph, node->inputs[0].id));
}

mc_onnx_value mc_onnx_op_reciprocal(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    return mc_onnx_like(x, mc_graph_binary(node->graph, MC_DIVIDE, mc_graph_scalar(node->graph, 1), x.id));
}

mc_onnx_value mc_onnx_op_ceil(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    return mc_onnx_like(x, negate(graph, mc_graph_apply(graph, MC_FLOOR, negate(graph, x.id))));
}

mc_onnx_value mc_onnx_op_sign(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_value positive = mc_graph_binary(graph, MC_LESS, mc_graph_scalar(graph, 0), x.id);
    return mc_onnx_like(
        x, mc_graph_binary(graph, MC_SUBTRACT, positive, mc_graph_with_scalar(graph, MC_LESS, x.id, 0)));
}

/* Not part of ONNX, but tf2onnx writes it for GELU. */
mc_onnx_value mc_onnx_op_erfc(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_value erf = mc_graph_apply(graph, MC_ERF, node->inputs[0].id);
    return mc_onnx_like(node->inputs[0], mc_graph_binary(graph, MC_SUBTRACT, mc_graph_scalar(graph, 1), erf));
}

mc_onnx_value mc_onnx_op_trigonometric(mc_onnx_node *node) {
    return mc_onnx_like(node->inputs[0],
                        mc_graph_trigonometric(node->graph, node->inputs[0].id, node->row->variant));
}

mc_onnx_value mc_onnx_op_is_inf(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    /* Nothing equals NaN. */
    mc_value above =
        mc_graph_with_scalar(graph, MC_EQUAL, x.id, mc_onnx_int(node, "detect_positive", 1) ? INFINITY : NAN);
    mc_value below = mc_graph_with_scalar(graph, MC_EQUAL, x.id,
                                          mc_onnx_int(node, "detect_negative", 1) ? -INFINITY : NAN);
    return mc_onnx_like((mc_onnx_value){.type = MC_ONNX_BOOLEAN, .batch = x.batch},
                        mc_graph_binary(graph, MC_ADD, above, below));
}
