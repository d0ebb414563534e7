#include <stdlib.h>

#include "core/passes/passes.h"

/* Tries the rules once on each node, in order. Nodes that the rules add wait for the next sweep. */
static bool sweep(mc_graph *graph, const mc_rule *rules, size_t rule_count, mc_value *replaced) {
    bool changed = false;
    mc_value count = graph->count;
    for (mc_value value = 1; value < count && graph->status == MC_OK; value++) {
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            graph->nodes[value].inputs[i] = replaced[graph->nodes[value].inputs[i]];
        mc_node node = graph->nodes[value];
        graph->label = node.label;
        mc_value better = MC_NO_VALUE;
        for (size_t rule = 0; rule < rule_count && !better; rule++)
            better = rules[rule](graph, node);
        replaced[value] = better ? better : value;
        if (!better)
            continue;
        changed = true;
        graph->nodes[better].uses += node.uses;
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            graph->nodes[node.inputs[i]].uses--;
    }
    for (size_t i = 0; i < graph->signature.outputs.count; i++)
        graph->outputs[i] = replaced[graph->outputs[i]];
    return changed;
}

void mc_rewrite(mc_graph *graph, const mc_rule *rules, size_t rule_count) {
    enum { MAX_SWEEPS = 64 }; /* the graph is right after any number, so a contrived one need not finish */
    mc_graph_compact(graph);
    bool changed = true;
    for (int i = 0; i < MAX_SWEEPS && changed && graph->status == MC_OK; i++) {
        mc_value *replaced = calloc((size_t)graph->count, sizeof *replaced);
        if (replaced)
            changed = sweep(graph, rules, rule_count, replaced);
        else
            mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
        free(replaced);
        mc_graph_compact(graph);
    }
    graph->label = "";
}
