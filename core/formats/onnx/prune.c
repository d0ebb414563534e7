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

static bool has_output(const Onnx__Graph *graph, const char *name) {
    for (size_t i = 0; i < graph->n_output; i++)
        if (strcmp(graph->output[i]->name, name) == 0)
            return true;
    return false;
}

bool mc_onnx_is_wanted(const Onnx__Graph *graph, const mc_names *chosen, const char *output) {
    for (size_t i = 0; i < chosen->count; i++)
        if (strcmp(chosen->items[i], output) == 0 || !has_output(graph, chosen->items[i]))
            return true;
    return chosen->count == 0;
}

static void prune_nodes(Onnx__Graph *graph, const mc_names *chosen) {
    void *needed = NULL;
    bool keep_all = false; /* for lack of memory, or because a branch may read any tensor before it */
    for (size_t i = 0; i < graph->n_output; i++)
        if (mc_onnx_is_wanted(graph, chosen, graph->output[i]->name))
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

mc_status mc_onnx_prune(Onnx__Graph *graph, const mc_names *chosen, mc_error *error) {
    if (graph->n_output > MC_MAX_OUTPUTS)
        return mc_fail(error, MC_TOO_LARGE, "the model has more than %d outputs", MC_MAX_OUTPUTS);
    prune_nodes(graph, chosen);
    return prune_inputs(graph) ? MC_OK : mc_fail_memory(error);
}
