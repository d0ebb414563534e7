#include "core/heads/ending.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/heads/class_axis.h"
#include "core/ops/op.h"

static bool only_rearranges(const mc_node *node) {
    return node->op == &mc_op_reshape || node->op == &mc_op_transpose;
}

static mc_value last_operation(const mc_graph *graph, mc_value value) {
    while (only_rearranges(&graph->nodes[value]))
        value = graph->nodes[value].inputs[0];
    return value;
}

static bool is_activation(const mc_node *node, mc_activation_kind kind) {
    return node->op == &mc_op_activation && node->as.activation.kind == kind;
}

static bool is_log_softmax(const mc_node *node) {
    return node->op == &mc_op_softmax && node->as.softmax == MC_LOG_SOFTMAX;
}

/* `known` has the kinds of the earlier values. Weights and logarithms make logits again. */
static mc_ending_kind trace_kind(const mc_graph *graph, const mc_node *node, const int *known) {
    if (node->op == &mc_op_softmax)
        return is_log_softmax(node) ? MC_ENDS_LINEAR : MC_ENDS_IN_PROBABILITIES;
    if (is_activation(node, MC_SIGMOID) || is_activation(node, MC_HARD_SIGMOID))
        return MC_ENDS_IN_PROBABILITIES;
    if (is_activation(node, MC_EXP) && is_log_softmax(&graph->nodes[last_operation(graph, node->inputs[0])]))
        return MC_ENDS_IN_PROBABILITIES;
    if (node->op->pack || node->op == &mc_op_matmul || node->op == &mc_op_layer_norm ||
        is_activation(node, MC_LOG))
        return MC_ENDS_LINEAR;
    mc_ending_kind kind = MC_ENDS_LINEAR;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        bool is_index = node->op == &mc_op_gather && i > 0;
        if (!node->inputs[i] || mc_graph_data(graph, node->inputs[i]) || is_index)
            continue;
        if (known[node->inputs[i]] == MC_ENDS_LINEAR)
            return MC_ENDS_LINEAR;
        if (known[node->inputs[i]] > (int)kind)
            kind = known[node->inputs[i]];
    }
    return kind != MC_ENDS_LINEAR && node->op == &mc_op_dropout ? MC_ENDS_IN_DROPPED_PROBABILITIES : kind;
}

/* The one axis that is longer than 1, in a fixed shape that has no other; else MC_AXIS_UNKNOWN. */
static int only_long_axis(const mc_shape *shape) {
    int found = MC_AXIS_UNKNOWN;
    for (int axis = 0; axis < shape->rank && !mc_shape_is_dynamic(shape); axis++)
        if ((size_t)shape->dims[axis] == mc_shape_count(shape))
            found = axis;
    return found;
}

static int choose_class_axis(const mc_shape *shape, int traced, bool channels_first) {
    int long_axis = only_long_axis(shape);
    if (shape->rank == 0)
        return MC_AXIS_SQUEEZED;
    if (long_axis >= 0 && (shape->rank <= 2 || traced < 0)) /* a plain vector */
        return long_axis;
    if (traced != MC_AXIS_UNKNOWN)
        return traced;
    if (!channels_first || shape->rank <= 2)
        return shape->rank - 1;
    /* A sequence may have its classes last, as from a recurrent layer, or first, as from a convolution. */
    return shape->rank > 3 ? 1 : MC_AXIS_UNKNOWN;
}

static void set_class_axis(const mc_graph *graph, mc_ending *ending, int axis) {
    ending->class_axis = axis;
    if (axis >= 0)
        ending->class_count = graph->nodes[ending->value].shape.dims[axis];
    else
        ending->class_count = axis == MC_AXIS_SQUEEZED ? 1 : 0;
}

mc_status mc_ending_find(mc_graph *graph, mc_value value, bool channels_first, mc_ending *ending) {
    int *kinds = calloc(2 * (size_t)graph->count, sizeof *kinds);
    if (!kinds)
        return mc_fail_memory(graph->error);
    int *axes = kinds + graph->count;
    axes[MC_NO_VALUE] = MC_AXIS_UNKNOWN;
    for (mc_value earlier = 1; earlier <= value; earlier++) {
        kinds[earlier] = (int)trace_kind(graph, &graph->nodes[earlier], kinds);
        axes[earlier] = mc_trace_class_axis(graph, &graph->nodes[earlier], axes);
    }
    *ending = (mc_ending){.value = value, .kind = kinds[value]};
    int axis = choose_class_axis(&graph->nodes[value].shape, axes[value], channels_first);
    free(kinds);

    const mc_node *last = &graph->nodes[last_operation(graph, value)];
    if (is_activation(last, MC_SIGMOID))
        ending->kind = MC_ENDS_IN_SIGMOID;
    if (last->op == &mc_op_softmax)
        ending->kind = MC_ENDS_IN_SOFTMAX;
    set_class_axis(graph, ending, axis);
    if (last->op == &mc_op_softmax) /* whatever a reshape after it does */
        ending->class_count = last->shape.dims[last->shape.rank - 1];
    return MC_OK;
}

mc_status mc_ending_set_class_axis(mc_graph *graph, mc_ending *ending, int axis) {
    if (!mc_graph_axis(graph, ending->value, &axis))
        return graph->status;
    if (ending->kind == MC_ENDS_IN_SOFTMAX && axis != ending->class_axis)
        return mc_fail(graph->error, MC_INVALID, "the model's own softmax goes along axis %d, and not %d",
                       ending->class_axis, axis);
    set_class_axis(graph, ending, axis);
    return MC_OK;
}

mc_value mc_with_unit_axis(mc_graph *graph, mc_value x, int axis) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (shape.rank == MC_MAX_RANK)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "an output has too many axes");
    return x ? mc_graph_reshape(graph, x, mc_shape_with(&shape, axis, 1)) : MC_NO_VALUE;
}

mc_value mc_with_batch_axis(mc_graph *graph, mc_value x) {
    mc_shape shape = mc_graph_shape(graph, x);
    return shape.rank && shape.dims[0] == 1 ? x : mc_with_unit_axis(graph, x, 0);
}

/* `value` again, but made from the input of its last operation: the same reshapes and transpositions, without
 * the softmax or sigmoid. */
static mc_value skip_last_operation(mc_graph *graph, mc_value value) {
    mc_value done = last_operation(graph, value), result = graph->nodes[done].inputs[0];
    while (done != value) {
        mc_value next = value;
        while (graph->nodes[next].inputs[0] != done)
            next = graph->nodes[next].inputs[0];
        mc_node node = graph->nodes[next];
        node.inputs[0] = result;
        result = mc_graph_add(graph, node);
        done = next;
    }
    return result;
}

static mc_value safe_log(mc_graph *graph, mc_value x) {
    x = mc_graph_activation(graph, x, (mc_activation){MC_CLIP, FLT_MIN, INFINITY});
    return mc_graph_activation(graph, x, (mc_activation){.kind = MC_LOG});
}

/* In the shape of the ending's value. */
static mc_value find_logits(mc_graph *graph, const mc_ending *ending, mc_link link) {
    mc_value p = ending->value;
    if (ending->kind == MC_ENDS_LINEAR)
        return p;
    if (ending->kind == (link == MC_LINK_SOFTMAX ? MC_ENDS_IN_SOFTMAX : MC_ENDS_IN_SIGMOID))
        return skip_last_operation(graph, p);
    if (is_log_softmax(&graph->nodes[last_operation(graph, p)]))
        p = mc_graph_activation(graph, p, (mc_activation){.kind = MC_EXP});
    mc_value log_p = safe_log(graph, p);
    if (link == MC_LINK_SOFTMAX)
        return log_p;
    mc_value rest = mc_graph_binary(graph, MC_SUBTRACT, mc_graph_scalar(graph, 1), p);
    return mc_graph_binary(graph, MC_SUBTRACT, log_p, safe_log(graph, rest));
}

static mc_value move_classes_last(mc_graph *graph, mc_value x, int class_axis) {
    int rank = mc_graph_shape(graph, x).rank, order[MC_MAX_RANK];
    if (class_axis == MC_AXIS_SQUEEZED)
        return mc_with_unit_axis(graph, x, rank);
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < class_axis ? axis : axis + 1;
    order[rank - 1] = class_axis;
    return class_axis == rank - 1 ? x : mc_graph_transpose(graph, x, order);
}

/* The batch axis comes first, also where the file has it after the steps. One position is no axis at all. */
static mc_value move_batch_first(mc_graph *graph, mc_value x) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (shape.rank == 0)
        return MC_NO_VALUE;
    mc_shape positions = mc_shape_without(&shape, shape.rank - 1);
    if (!mc_shape_is_dynamic(&positions) && mc_shape_count(&positions) == 1)
        return mc_graph_reshape(graph, x, MC_SHAPE(1, shape.dims[shape.rank - 1]));
    if (positions.rank > 1 && shape.dims[0] != 1 && shape.dims[1] == 1)
        x = mc_graph_reshape(graph, x, mc_shape_without(&shape, 1));
    return mc_with_batch_axis(graph, x);
}

mc_value mc_ending_logits(mc_graph *graph, const mc_ending *ending, mc_link link) {
    mc_shape shape = mc_graph_shape(graph, ending->value);
    if (ending->kind == MC_ENDS_IN_DROPPED_PROBABILITIES)
        return mc_graph_fail(
            graph, MC_INVALID,
            "dropout follows the last softmax or sigmoid, so the outputs are not probabilities. "
            "{@task} regression gives their mean and spread");
    mc_value last = last_operation(graph, ending->value);
    bool hides_classes = ending->class_axis < 0 || shape.dims[ending->class_axis] != ending->class_count;
    if (ending->kind == MC_ENDS_IN_SOFTMAX && link == MC_LINK_SOFTMAX && hides_classes)
        return move_batch_first(graph, graph->nodes[last].inputs[0]);
    if (ending->class_axis == MC_AXIS_UNKNOWN)
        return mc_graph_fail(
            graph, MC_INVALID,
            "the output has the shape %s, and nothing in the model says which axis holds the "
            "classes. Give it with {@class-axis}",
            mc_shape_format(&shape).text);
    graph->label = graph->nodes[last].label;
    mc_value logits = find_logits(graph, ending, link);
    if (!logits)
        return MC_NO_VALUE;
    return move_batch_first(graph, move_classes_last(graph, logits, ending->class_axis));
}
