/* Readers put a transposition on each side of a channels-first layer. These rules push them on through the
 * layers between, until they meet and cancel. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/passes/passes.h"

typedef struct {
    int rank;
    int order[MC_MAX_RANK], inverse[MC_MAX_RANK];
} permutation;

static permutation permutation_of(const mc_node *transpose) {
    permutation moved = {.rank = transpose->shape.rank};
    for (int axis = 0; axis < moved.rank; axis++) {
        moved.order[axis] = transpose->as.order[axis];
        moved.inverse[moved.order[axis]] = axis;
    }
    return moved;
}

/* Where a set of axes was before the transposition. */
static unsigned axes_before(const permutation *moved, unsigned axes) {
    unsigned before = 0;
    for (int axis = 0; axis < moved->rank; axis++)
        before |= (axes >> axis & 1) << moved->order[axis];
    return before;
}

static bool is_moved_by(const mc_node *node, const permutation *moved) {
    return node->op == &mc_op_transpose && node->shape.rank == moved->rank &&
           memcmp(node->as.order, moved->order, (size_t)moved->rank * sizeof(int)) == 0;
}

/* Whether undoing the transposition on an operand costs nothing at run time. */
static bool can_undo(const mc_node *operand, const permutation *moved) {
    int long_axes = 0;
    for (int axis = 0; axis < operand->shape.rank; axis++)
        long_axes += operand->shape.dims[axis] != 1;
    return operand->shape.rank <= moved->rank &&
           (operand->constant || long_axes <= 1 || is_moved_by(operand, moved));
}

static mc_value undo(mc_graph *graph, mc_value operand, const permutation *moved) {
    const mc_node *node = &graph->nodes[operand];
    if (is_moved_by(node, moved))
        return node->inputs[0];
    mc_shape full = {.rank = moved->rank};
    for (int axis = 0, own = node->shape.rank - full.rank; axis < full.rank; axis++, own++)
        full.dims[axis] = own < 0 ? 1 : node->shape.dims[own];
    return mc_graph_transpose(graph, mc_graph_reshape(graph, operand, full), moved->inverse);
}

static mc_value add_before(mc_graph *graph, mc_node node, const permutation *moved) {
    if (node.op == &mc_op_reduce) {
        unsigned axes = (1U << node.as.reduce.end) - (1U << node.as.reduce.first);
        return mc_graph_reduce(graph, node.inputs[0], node.as.reduce.kind, axes_before(moved, axes), true);
    }
    if (node.op == &mc_op_slice)
        node.as.slice.axis = moved->order[node.as.slice.axis];
    if (node.op == &mc_op_concat)
        node.as.along.axis = moved->order[node.as.along.axis];
    node.dropout.shared_axes = axes_before(moved, node.dropout.shared_axes);
    return mc_graph_add(graph, node);
}

/* f(transpose(x)) becomes transpose(f(x)). */
static mc_value sink_transpose(mc_graph *graph, mc_node node) {
    const mc_op *op = node.op;
    if (op != &mc_op_activation && op != &mc_op_binary && op != &mc_op_dropout && op != &mc_op_concat &&
        op != &mc_op_slice && op != &mc_op_reduce)
        return MC_NO_VALUE;
    const mc_node *transpose = NULL;
    for (int i = 0; i < MC_MAX_INPUTS && !transpose; i++)
        if (graph->nodes[node.inputs[i]].op == &mc_op_transpose)
            transpose = &graph->nodes[node.inputs[i]];
    if (!transpose)
        return MC_NO_VALUE;
    permutation moved = permutation_of(transpose);
    for (int i = 0; i < MC_MAX_INPUTS && node.inputs[i]; i++)
        if (!can_undo(&graph->nodes[node.inputs[i]], &moved))
            return MC_NO_VALUE;
    for (int i = 0; i < MC_MAX_INPUTS && node.inputs[i]; i++)
        node.inputs[i] = undo(graph, node.inputs[i], &moved);
    return mc_graph_transpose(graph, add_before(graph, node, &moved), moved.order);
}

/* The same for the operators that work along one axis of their first input, whatever their others are. */
static mc_value sink_transpose_along_axis(mc_graph *graph, mc_node node) {
    const mc_node *transpose = &graph->nodes[node.inputs[0]];
    int *axis = NULL;
    if (node.op == &mc_op_pad)
        axis = &node.as.pad.axis;
    else if (node.op == &mc_op_resize)
        axis = &node.as.resize.axis;
    else if (node.op == &mc_op_gather && graph->nodes[node.inputs[1]].shape.rank == 1)
        axis = &node.as.along.axis;
    if (!axis || transpose->op != &mc_op_transpose)
        return MC_NO_VALUE;
    permutation moved = permutation_of(transpose);
    node.inputs[0] = transpose->inputs[0];
    *axis = moved.order[*axis];
    return mc_graph_transpose(graph, mc_graph_add(graph, node), moved.order);
}

mc_value mc_merge_transposes(mc_graph *graph, mc_node node) {
    const mc_node *first = &graph->nodes[node.inputs[0]];
    if (node.op != &mc_op_transpose || first->op != &mc_op_transpose)
        return MC_NO_VALUE;
    int order[MC_MAX_RANK];
    bool cancels = true;
    for (int axis = 0; axis < node.shape.rank; axis++) {
        order[axis] = first->as.order[node.as.order[axis]];
        cancels &= order[axis] == axis;
    }
    return cancels ? first->inputs[0] : mc_graph_transpose(graph, first->inputs[0], order);
}

/* Whether the dynamic axes of a reshape are those of its input, in order. */
static bool keeps_dynamic_axes(const mc_graph *graph, const mc_node *reshape) {
    return reshape->as.reshape.copies_dynamic ||
           !mc_shape_is_dynamic(&graph->nodes[reshape->inputs[0]].shape);
}

static mc_value merge_reshapes(mc_graph *graph, mc_node node) {
    const mc_node *first = &graph->nodes[node.inputs[0]];
    if (node.op != &mc_op_reshape)
        return MC_NO_VALUE;
    if (mc_shape_equal(&first->shape, &node.shape))
        return node.inputs[0];
    if (first->op != &mc_op_reshape || !keeps_dynamic_axes(graph, first))
        return MC_NO_VALUE;
    return mc_graph_reshape(graph, first->inputs[0], node.shape);
}

/* dense(flatten(transpose(x))) becomes dense(flatten(x)), with the weights' rows in x's order. */
static mc_value transpose_weights(mc_graph *graph, mc_node node) {
    const mc_node *flatten = &graph->nodes[node.inputs[0]], *transpose = &graph->nodes[flatten->inputs[0]];
    if (node.op != &mc_op_dense || flatten->op != &mc_op_reshape || transpose->op != &mc_op_transpose ||
        transpose->shape.rank == MC_MAX_RANK || mc_shape_is_dynamic(&transpose->shape) ||
        mc_shape_count(&transpose->shape) != mc_last_size(&flatten->shape))
        return MC_NO_VALUE;
    permutation moved = permutation_of(transpose);
    mc_shape matrix = mc_graph_shape(graph, node.inputs[MC_LINEAR_WEIGHTS]), split = transpose->shape;
    moved.inverse[split.rank] = split.rank;
    split.dims[split.rank++] = matrix.dims[1];
    node.inputs[MC_LINEAR_X] = mc_graph_reshape(graph, transpose->inputs[0], flatten->shape);
    mc_value weights = mc_graph_reshape(graph, node.inputs[MC_LINEAR_WEIGHTS], split);
    weights = mc_graph_transpose(graph, weights, moved.inverse);
    node.inputs[MC_LINEAR_WEIGHTS] = mc_graph_reshape(graph, weights, matrix);
    return mc_graph_add(graph, node);
}

void mc_pass_layout(mc_graph *graph) {
    static const mc_rule rules[] = {mc_merge_transposes, merge_reshapes, sink_transpose,
                                    sink_transpose_along_axis, transpose_weights};
    mc_rewrite(graph, rules, MC_COUNT(rules));
}
