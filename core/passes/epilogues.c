/* Lets a layer add a residual and apply its activation while its output is in cache. */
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
        dense.uses != 1 || dense.dropout.rate > 0 || dense.inputs[MC_LINEAR_ADDEND])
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

void mc_pass_epilogues(mc_graph *graph) {
    static const mc_rule rules[] = {absorb_addend, absorb_activation};
    mc_rewrite(graph, rules, MC_COUNT(rules));
    mc_rewrite(graph, (mc_rule[]){absorb_expansion}, 1);
}
