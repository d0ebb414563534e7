/* A classifier that reads only the first step of a sequence, such as BERT's [CLS], needs no other step from
 * the last attention on. This pass computes only that step there.
 *
 * A tensor's steps lie along its first axis that is not of size 1, so the first step is the start of its
 * memory. Masks are numbered in the order of memory, so the step keeps the mask that it had. */
#include <stdlib.h>

#include "core/passes/passes.h"

typedef struct {
    bool all_wanted; /* something reads past the first step */
    mc_value first;  /* the first step alone, where the node has been narrowed to that */
    bool narrowed;
} demand;

/* The axis of the steps; -1 unless there is one, with axes of fixed size after it. */
static int step_axis(const mc_shape *shape) {
    int axis = 0;
    while (axis < shape->rank && shape->dims[axis] == 1)
        axis++;
    for (int later = axis + 1; later < shape->rank; later++)
        if (shape->dims[later] == MC_DYNAMIC)
            return -1;
    return axis < shape->rank - 1 ? axis : -1;
}

static bool picks_first_step(const mc_graph *graph, const mc_node *node) {
    int axis = step_axis(&graph->nodes[node->inputs[0]].shape);
    float id;
    if (node->op == &mc_op_slice)
        return node->as.slice.axis == axis && node->as.slice.start == 0 && node->as.slice.end == 1 &&
               node->as.slice.step == 1;
    return node->op == &mc_op_gather && node->as.along.axis == axis &&
           mc_is_scalar(graph, node->inputs[1], &id) && id == 0;
}

/* The axis of an input that lines up with the node's steps, or -1 if all steps read the whole input. */
static int aligned_axis(const mc_graph *graph, const mc_node *node, int input) {
    const mc_shape *shape = &graph->nodes[node->inputs[input]].shape;
    if (node->op == &mc_op_reshape)
        return step_axis(shape);
    int axis = step_axis(&node->shape) + shape->rank - node->shape.rank;
    if (node->op == &mc_op_attention && input >= MC_ATTENTION_SCORE_GATE)
        axis = shape->rank - 2;
    else if (node->op != &mc_op_binary && input > 0)
        return -1;
    return axis >= 0 && shape->dims[axis] != 1 ? axis : -1;
}

/* Whether the node's first step follows from the first step of its aligned inputs. */
static bool works_by_step(const mc_graph *graph, const mc_node *node) {
    const mc_op *op = node->op;
    const mc_shape *input = &graph->nodes[node->inputs[0]].shape;
    int axis = step_axis(&node->shape);
    if (axis < 0)
        return false;
    if (op == &mc_op_reshape)
        return step_axis(input) >= 0 && mc_shape_span(input, step_axis(input) + 1, input->rank) ==
                                            mc_shape_span(&node->shape, axis + 1, node->shape.rank);
    if (op == &mc_op_attention)
        return axis == node->shape.rank - 3;
    if (op == &mc_op_layer_norm)
        return axis < node->as.norm.first_axis;
    for (int i = 0; op == &mc_op_binary && i < 2; i++) {
        /* A dynamic size that has to match a fixed one is checked only while both are whole. */
        int own = aligned_axis(graph, node, i);
        if (own >= 0 && graph->nodes[node->inputs[i]].shape.dims[own] != node->shape.dims[axis])
            return false;
    }
    return op == &mc_op_binary || op == &mc_op_dense || op == &mc_op_activation || op == &mc_op_dropout;
}

static void find_demands(const mc_graph *graph, demand *demands) {
    for (size_t i = 0; i < graph->signature.outputs.count; i++)
        demands[graph->outputs[i]].all_wanted = true;
    for (mc_value value = graph->count - 1; value > 0; value--) {
        const mc_node *node = &graph->nodes[value];
        if (picks_first_step(graph, node))
            continue;
        bool narrowed = demands[value].narrowed = !demands[value].all_wanted && works_by_step(graph, node);
        for (int i = 0; i < MC_MAX_INPUTS; i++) {
            mc_value input = node->inputs[i];
            int axis = narrowed && input ? aligned_axis(graph, node, i) : -1;
            if (axis < 0 || axis != step_axis(&graph->nodes[input].shape))
                demands[input].all_wanted = true;
        }
    }
}

static mc_value add_narrowed(mc_graph *graph, const mc_node *whole, const demand *demands) {
    mc_node node = *whole;
    graph->label = whole->label;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        mc_value input = whole->inputs[i];
        int axis = input ? aligned_axis(graph, whole, i) : -1;
        if (axis >= 0)
            node.inputs[i] =
                demands[input].narrowed ? demands[input].first : mc_graph_slice(graph, input, axis, 0, 1, 1);
    }
    if (node.op != &mc_op_reshape)
        return mc_graph_add(graph, node);
    node.shape.dims[step_axis(&node.shape)] = 1;
    return mc_graph_reshape(graph, node.inputs[0], node.shape);
}

void mc_pass_first_step(mc_graph *graph) {
    if (graph->status != MC_OK)
        return;
    mc_value count = graph->count;
    demand *demands = calloc((size_t)count, sizeof *demands);
    if (!demands) {
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
        return;
    }
    find_demands(graph, demands);
    for (mc_value value = 1; value < count && graph->status == MC_OK; value++) {
        mc_node node = graph->nodes[value];
        if (demands[value].narrowed) {
            demands[value].first = add_narrowed(graph, &node, demands);
        } else if (demands[node.inputs[0]]
                       .narrowed) { /* it picks the first step, which is now all there is */
            graph->label = node.label;
            mc_value picked = mc_graph_reshape(graph, demands[node.inputs[0]].first, node.shape);
            graph->nodes[value] = graph->nodes[picked];
        }
    }
    free(demands);
    mc_graph_compact(graph);
}
