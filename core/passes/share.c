/* Moves work from the samples to the prefix that they share. */
#include <math.h>

#include "core/passes/passes.h"

/* The product of `node` over only those parts of its input, a concatenation of channels, whose bits are set
 * in `chosen`. It has no bias and no clamp. */
static mc_node restrict_to_parts(mc_graph *graph, mc_node node, const mc_node *concat, unsigned chosen) {
    mc_value parts[MC_MAX_INPUTS], weights[MC_MAX_INPUTS];
    size_t count = 0;
    int64_t first = 0;
    for (int i = 0; i < MC_MAX_INPUTS && concat->inputs[i]; i++) {
        int64_t end = first + (int64_t)mc_last_size(&graph->nodes[concat->inputs[i]].shape);
        if (chosen >> i & 1) {
            parts[count] = concat->inputs[i];
            weights[count++] = mc_graph_slice(graph, node.inputs[MC_LINEAR_WEIGHTS], -2, first, end, 1);
        }
        first = end;
    }
    node.inputs[MC_LINEAR_X] = mc_graph_concat(graph, parts, count, -1);
    node.inputs[MC_LINEAR_WEIGHTS] = mc_graph_concat(graph, weights, count, -2);
    node.inputs[MC_LINEAR_BIAS] = MC_NO_VALUE;
    node.as.filter.low = -INFINITY;
    node.as.filter.high = INFINITY;
    return node;
}

/* The parts that pay for a product of their own, a bit each: enough channels that are common to all samples,
 * or else one part that is upsampled. */
static unsigned choose_parts(const mc_graph *graph, const mc_node *node, const mc_node *concat) {
    unsigned common = 0, upsampled = 0;
    size_t common_channels = 0;
    for (int i = 0; i < MC_MAX_INPUTS && concat->inputs[i]; i++) {
        const mc_node *part = &graph->nodes[concat->inputs[i]];
        if (part->constant || part->shape.dims[part->shape.rank - 1] == MC_DYNAMIC)
            return 0;
        common |= (unsigned)!part->sampled << i;
        common_channels += part->sampled ? 0 : mc_last_size(&part->shape);
        if (concat->inputs[1] && mc_find_upsampled(graph, node, concat->inputs[i]))
            upsampled = 1U << i;
    }
    return concat->sampled && 8 * common_channels >= mc_last_size(&concat->shape) ? common : upsampled;
}

/* conv(concat(a, b)) is conv(a) + conv(b). Where b is a skip from before the dropout, its half runs once. */
static mc_value split_product(mc_graph *graph, mc_node node) {
    mc_node concat = graph->nodes[node.inputs[MC_LINEAR_X]];
    if (!mc_is_product(&node) || node.dropout.rate > 0 || node.shape.rank < 3 || concat.op != &mc_op_concat ||
        concat.as.along.axis != concat.shape.rank - 1)
        return MC_NO_VALUE;
    unsigned chosen = choose_parts(graph, &node, &concat);
    if (!chosen)
        return MC_NO_VALUE;
    mc_node apart = restrict_to_parts(graph, node, &concat, chosen);
    apart.inputs[MC_LINEAR_BIAS] = node.inputs[MC_LINEAR_BIAS];
    mc_value rest = mc_graph_add(graph, restrict_to_parts(graph, node, &concat, ~chosen));
    mc_value sum = mc_graph_binary(graph, MC_ADD, rest, mc_graph_add(graph, apart));
    if (node.as.filter.low == -INFINITY && node.as.filter.high == INFINITY)
        return sum;
    return mc_graph_activation(graph, sum, (mc_activation){MC_CLIP, node.as.filter.low, node.as.filter.high});
}

void mc_pass_split(mc_graph *graph) {
    mc_rewrite(graph, (mc_rule[]){split_product}, 1);
}

void mc_pass_share(mc_graph *graph) {
    for (mc_value value = 1, count = graph->count; value < count && graph->status == MC_OK; value++) {
        mc_node full = graph->nodes[value];
        if (!mc_is_product(&full) || full.dropout.rate == 0 || graph->nodes[full.inputs[MC_LINEAR_X]].sampled)
            continue;
        full.dropout = (mc_dropout){0};
        full.inputs[MC_LINEAR_BIAS] = full.inputs[MC_LINEAR_ADDEND] = MC_NO_VALUE;
        full.as.filter.low = -INFINITY;
        full.as.filter.high = INFINITY;
        full.as.filter.activation.kind = MC_IDENTITY;
        full.as.filter.pooled = false;
        graph->label = full.label;
        mc_value added = mc_graph_add(graph, full);
        graph->nodes[value].inputs[MC_LINEAR_FULL] = added;
    }
    mc_graph_compact(graph);
}
