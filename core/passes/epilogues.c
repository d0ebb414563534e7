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
        if (!can_take_activation(&layer) || layer.inputs[MC_LINEAR_ADDEND] || layer.sampled != node.sampled ||
            !mc_shape_equal(&layer.shape, &graph->nodes[addend].shape))
            continue;
        layer.inputs[MC_LINEAR_ADDEND] = addend;
        graph->label = layer.label;
        return mc_graph_add(graph, layer);
    }
    return MC_NO_VALUE;
}

void mc_pass_epilogues(mc_graph *graph) {
    static const mc_rule rules[] = {absorb_addend, absorb_activation};
    mc_rewrite(graph, rules, MC_COUNT(rules));
}
