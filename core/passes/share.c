/* Tells what all samples share from what each computes for itself. */
#include <math.h>
#include <stdlib.h>

#include "core/passes/passes.h"

bool *mc_find_sampled(mc_graph *graph) {
    bool *sampled = calloc((size_t)graph->count, sizeof *sampled);
    if (!sampled)
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (mc_value value = 1; sampled && value < graph->count; value++) {
        sampled[value] = graph->nodes[value].dropout.rate > 0;
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            sampled[value] |= sampled[graph->nodes[value].inputs[i]];
    }
    return sampled;
}

void mc_pass_share(mc_graph *graph) {
    bool *sampled = mc_find_sampled(graph);
    for (mc_value value = 1, count = graph->count; sampled && value < count; value++) {
        mc_node full = graph->nodes[value];
        if (!full.op->pack || full.dropout.rate == 0 || sampled[full.inputs[MC_LINEAR_X]])
            continue;
        full.dropout = (mc_dropout){0};
        full.inputs[MC_LINEAR_BIAS] = MC_NO_VALUE;
        full.as.filter.low = -INFINITY;
        full.as.filter.high = INFINITY;
        full.as.filter.pooled = false;
        graph->label = full.label;
        mc_value added = mc_graph_add(graph, full);
        graph->nodes[value].inputs[MC_LINEAR_FULL] = added;
    }
    free(sampled);
    mc_graph_compact(graph);
}
