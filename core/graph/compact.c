/* Sorts a graph and deletes its dead nodes. */
#include <stdlib.h>

#include "core/graph/node.h"

/* Copies `root` and what it needs to `sorted`, depth first. `stack` has room for every node. */
static void visit(mc_graph *graph, mc_value root, mc_value *renamed, mc_value *stack, mc_graph *sorted) {
    size_t depth = 0;
    if (root && !renamed[root])
        stack[depth++] = root;
    while (depth) {
        mc_value value = stack[depth - 1];
        mc_node *node = &graph->nodes[value];
        int i = 0;
        while (i < MC_MAX_INPUTS && (!node->inputs[i] || renamed[node->inputs[i]]))
            i++;
        if (i < MC_MAX_INPUTS) {
            stack[depth++] = node->inputs[i];
            continue;
        }
        depth--;
        mc_node *copy = &sorted->nodes[renamed[value] = sorted->count++];
        *copy = *node;
        node->constant = NULL;
        for (i = 0; i < MC_MAX_INPUTS; i++)
            copy->inputs[i] = renamed[copy->inputs[i]];
        mc_node_link(sorted, copy);
    }
}

void mc_graph_compact(mc_graph *graph) {
    if (graph->status != MC_OK)
        return;
    free(graph->axis_formulas);
    graph->axis_formulas = NULL;
    size_t count = (size_t)graph->count;
    mc_value *renamed = calloc(2 * count, sizeof *renamed);
    mc_graph sorted = {.nodes = calloc(count, sizeof(mc_node)), .count = 1};
    if (renamed && sorted.nodes) {
        for (size_t i = 0; i < graph->signature.inputs.count; i++) {
            visit(graph, graph->inputs[i], renamed, renamed + count, &sorted);
            graph->inputs[i] = renamed[graph->inputs[i]];
        }
        for (size_t i = 0; i < graph->signature.outputs.count; i++) {
            visit(graph, graph->outputs[i], renamed, renamed + count, &sorted);
            graph->outputs[i] = renamed[graph->outputs[i]];
            sorted.nodes[graph->outputs[i]].uses++;
        }
        for (mc_value value = 1; value < graph->count; value++)
            mc_node_release(&graph->nodes[value]);
        mc_node *old = graph->nodes;
        graph->nodes = sorted.nodes;
        sorted.nodes = old;
        graph->count = sorted.count;
        graph->capacity = count;
    } else {
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    }
    free(sorted.nodes);
    free(renamed);
}
