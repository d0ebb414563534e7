/* Exporters leave nodes behind, such as the ArgMax beside the ReduceMax of x.max(1).values. They must not get
 * a model refused. */
#include "core/formats/onnx/walk.h"

#include <search.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

static void keep_name(void *name) {
    (void)name;
}

static bool gives_any(const Onnx__Node *node, void *const *needed) {
    for (size_t i = 0; i < node->n_output; i++)
        if (node->output[i][0] && tfind(node->output[i], needed, compare_names))
            return true;
    return false;
}

static bool has_branches(const Onnx__Node *node) {
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->has_g)
            return true;
    return false;
}

static void prune_nodes(Onnx__Graph *graph) {
    void *needed = NULL;
    bool keep_all = false; /* for lack of memory, or because a branch may read any tensor before it */
    for (size_t i = 0; i < graph->n_output; i++)
        keep_all |= !tsearch(graph->output[i]->name, &needed, compare_names);
    size_t first = graph->n_node;
    for (size_t i = graph->n_node; i-- > 0;) {
        Onnx__Node *node = graph->node[i];
        if (!keep_all && !gives_any(node, &needed)) {
            protobuf_c_message_free_unpacked(&node->base, NULL);
            continue;
        }
        graph->node[--first] = node;
        keep_all |= has_branches(node);
        for (size_t j = 0; j < node->n_input; j++)
            keep_all |= !tsearch(node->input[j], &needed, compare_names);
    }
    tdestroy(needed, keep_name);
    graph->n_node -= first;
    if (first)
        memmove(graph->node, graph->node + first, graph->n_node * sizeof *graph->node);
}

/* Older files list their weights among the inputs. */
static bool prune_inputs(Onnx__Graph *graph) {
    void *weights = NULL;
    bool listed = true;
    for (size_t i = 0; i < graph->n_initializer; i++)
        listed &= tsearch(graph->initializer[i]->name, &weights, compare_names) != NULL;
    size_t kept = 0;
    for (size_t i = 0; i < graph->n_input; i++) {
        if (tfind(graph->input[i]->name, &weights, compare_names))
            protobuf_c_message_free_unpacked(&graph->input[i]->base, NULL);
        else
            graph->input[kept++] = graph->input[i];
    }
    graph->n_input = kept;
    tdestroy(weights, keep_name);
    return listed;
}

mc_status mc_onnx_prune(Onnx__Graph *graph, mc_error *error) {
    prune_nodes(graph);
    return prune_inputs(graph) ? MC_OK : mc_fail_memory(error);
}
