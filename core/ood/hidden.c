#include "core/ood/hidden.h"

#include <stdlib.h>

#include "core/ops/op.h"

enum {
    FEWEST_FEATURES = 4, /* for a direction to say anything */

    FEWEST_CHANNELS = 16, /* with fewer, a small tensor says more whole than averaged */
    MOST_UNPOOLED = 1024,
};

static bool is_product(const mc_node *node) {
    return node->op == &mc_op_dense || node->op == &mc_op_conv || node->op == &mc_op_depthwise;
}

static bool is_embedding(const mc_graph *graph, const mc_node *node) {
    return node->op == &mc_op_gather && mc_graph_data(graph, node->inputs[0]);
}

/* Gives the inputs of the products that have the fewest and the most layers of weights before them, but not
 * none. `depths` has room for a number for each value. */
static void find_ends(const mc_graph *graph, mc_value end, int *depths, mc_value *early, mc_value *late) {
    for (mc_value value = 1; value < end; value++) {
        const mc_node *node = &graph->nodes[value];
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            if (depths[node->inputs[i]] > depths[value])
                depths[value] = depths[node->inputs[i]];
        depths[value] += is_product(node) || is_embedding(graph, node) || node->op == &mc_op_recurrent;
        mc_value input = node->inputs[0];
        if (!is_product(node) || depths[input] == 0)
            continue;
        if (!*early || depths[input] < depths[*early])
            *early = input;
        if (depths[input] >= depths[*late])
            *late = input;
    }
}

/* The value as its layer made it, with its channels last. */
static mc_value as_computed(const mc_graph *graph, mc_value value) {
    while (graph->nodes[value].op == &mc_op_dropout || graph->nodes[value].op == &mc_op_reshape ||
           graph->nodes[value].op == &mc_op_transpose)
        value = graph->nodes[value].inputs[0];
    return value;
}

static void add_output(mc_graph *graph, mc_value value) {
    mc_shape shape = mc_graph_shape(graph, value);
    if (shape.rank == 0 || shape.dims[shape.rank - 1] == MC_DYNAMIC)
        return;
    size_t channels = mc_last_size(&shape), count = mc_shape_count(&shape);
    bool pools = mc_shape_is_dynamic(&shape) ||
                 (count > channels && (channels >= FEWEST_CHANNELS || count > MOST_UNPOOLED));
    size_t size = pools ? channels : count;
    if (size < FEWEST_FEATURES || size > MC_MOST_HIDDEN_FEATURES ||
        graph->signature.outputs.count == MC_MAX_OUTPUTS)
        return;
    mc_graph_label(graph, "hidden features");
    if (pools)
        value = mc_graph_reduce(graph, value, MC_REDUCE_MEAN, (1U << (shape.rank - 1)) - 1, true);
    mc_graph_add_output(graph, graph->hidden_count ? "late hidden features" : "early hidden features", value);
    graph->hidden_count++;
}

mc_status mc_hidden_add_outputs(mc_graph *graph, mc_value end) {
    int *depths = calloc((size_t)graph->count, sizeof *depths);
    if (!depths)
        return mc_fail_memory(graph->error);
    mc_value early = MC_NO_VALUE, late = MC_NO_VALUE;
    find_ends(graph, end, depths, &early, &late);
    free(depths);
    if (!early)
        return MC_OK;
    early = as_computed(graph, early);
    late = as_computed(graph, late);
    add_output(graph, early);
    if (late != early)
        add_output(graph, late);
    return mc_graph_status(graph);
}
