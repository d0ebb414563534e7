/* Lets a layer do its neighbours' work while the values are in cache: a residual, an activation, a gate. */
#include "core/base/sizes.h"
#include "core/passes/passes.h"

static bool can_take_activation(const mc_node *layer) {
    return mc_takes_epilogue(layer) && layer->uses == 1 && layer->as.filter.activation.kind == MC_IDENTITY;
}

static mc_value absorb_activation(mc_graph *graph, mc_node node) {
    mc_node *layer = &graph->nodes[node.inputs[0]];
    if (node.op != &mc_op_activation || !can_take_activation(layer))
        return MC_NO_VALUE;
    layer->as.filter.activation = node.as.activation;
    return node.inputs[0];
}

static mc_value absorb_addend(mc_graph *graph, mc_node node) {
    if (node.op != &mc_op_binary || node.as.binary != MC_ADD)
        return MC_NO_VALUE;
    for (int i = 0; i < 2; i++) {
        mc_node layer = graph->nodes[node.inputs[i]];
        mc_value addend = node.inputs[1 - i];
        /* A layer that runs once must not come to run for each sample. */
        if (!can_take_activation(&layer) || layer.op == &mc_op_depthwise || layer.inputs[MC_LINEAR_ADDEND] ||
            layer.sampled != node.sampled || !mc_shape_equal(&layer.shape, &graph->nodes[addend].shape))
            continue;
        layer.inputs[MC_LINEAR_ADDEND] = addend;
        graph->label = layer.label;
        return mc_graph_add(graph, layer);
    }
    return MC_NO_VALUE;
}

/* A pointwise layer that at least doubles the channels is computed by the depthwise convolution that reads
 * it. One that doesn't has a large input, which each panel of channels would read again. */
static mc_value absorb_expansion(mc_graph *graph, mc_node node) {
    mc_node dense = graph->nodes[node.inputs[MC_LINEAR_X]];
    if (node.op != &mc_op_depthwise || node.shape.rank - 2 == MC_SPATIAL_AXES || dense.op != &mc_op_dense ||
        dense.uses != 1 || dense.dropout.rate > 0 || dense.inputs[MC_LINEAR_ADDEND] ||
        dense.inputs[MC_LINEAR_GATE])
        return MC_NO_VALUE;
    mc_shape input = mc_graph_shape(graph, dense.inputs[MC_LINEAR_X]);
    if (input.dims[input.rank - 1] == MC_DYNAMIC || mc_last_size(&dense.shape) < 2 * mc_last_size(&input))
        return MC_NO_VALUE;
    dense.op = &mc_op_expand_depthwise;
    dense.inputs[MC_DEPTHWISE_WEIGHTS] = node.inputs[MC_LINEAR_WEIGHTS];
    dense.inputs[MC_DEPTHWISE_BIAS] = node.inputs[MC_LINEAR_BIAS];
    dense.inputs[MC_DEPTHWISE_SCALE] = node.inputs[MC_LINEAR_SCALE];
    dense.as.filter.window = node.as.filter.window;
    dense.as.filter.depthwise.low = node.as.filter.low;
    dense.as.filter.depthwise.high = node.as.filter.high;
    dense.as.filter.depthwise.activation = node.as.filter.activation;
    return mc_graph_add(graph, dense);
}

/* Whether `gate` has one value for each channel of each image of x. */
static bool is_channel_gate(const mc_shape *gate, const mc_shape *x) {
    return x->rank > 2 && gate->rank == x->rank && !mc_shape_is_dynamic(gate) &&
           gate->dims[0] == x->dims[0] && gate->dims[gate->rank - 1] == x->dims[x->rank - 1] &&
           mc_shape_span(gate, 1, gate->rank - 1) == 1;
}

/* The last step of squeeze-and-excite scales the channels, and the pointwise layer after it can do that. */
static mc_value absorb_gate(mc_graph *graph, mc_node node) {
    const mc_node *scaled = &graph->nodes[node.inputs[MC_LINEAR_X]];
    if (node.op != &mc_op_dense || node.dropout.rate > 0 || node.inputs[MC_LINEAR_GATE] ||
        !mc_is_binary(scaled, MC_MULTIPLY) || scaled->uses != 1)
        return MC_NO_VALUE;
    for (int i = 0; i < 2; i++) {
        if (!is_channel_gate(&graph->nodes[scaled->inputs[i]].shape,
                             &graph->nodes[scaled->inputs[1 - i]].shape))
            continue;
        node.inputs[MC_LINEAR_GATE] = scaled->inputs[i];
        node.inputs[MC_LINEAR_X] = scaled->inputs[1 - i];
        return mc_graph_add(graph, node);
    }
    return MC_NO_VALUE;
}

void mc_pass_epilogues(mc_graph *graph) {
    static const mc_rule rules[] = {absorb_addend, absorb_activation};
    mc_rewrite(graph, rules, MC_COUNT(rules));
    static const mc_rule last_rules[] = {absorb_expansion, absorb_gate, mc_absorb_upsampling};
    mc_rewrite(graph, last_rules, MC_COUNT(last_rules));
}
