#include "core/heads/class_axis.h"

#include "core/heads/ending.h"
#include "core/ops/op.h"

/* Whether as much follows axis `a` of one shape as axis `b` of the other. */
static bool same_stride(const mc_shape *from, int a, const mc_shape *to, int b) {
    int dynamic_axes = 0;
    for (int axis = a + 1; axis < from->rank; axis++)
        dynamic_axes += from->dims[axis] == MC_DYNAMIC;
    for (int axis = b + 1; axis < to->rank; axis++)
        dynamic_axes -= to->dims[axis] == MC_DYNAMIC;
    return dynamic_axes == 0 && mc_shape_span(from, a + 1, from->rank) == mc_shape_span(to, b + 1, to->rank);
}

/* One unit may be moved anywhere by a reshape, so any axis of size 1 but the batch's will do. */
static int find_unit_axis(const mc_shape *from, int axis, const mc_shape *to) {
    int found = MC_AXIS_SQUEEZED;
    for (int candidate = 1; candidate < to->rank; candidate++)
        if (to->dims[candidate] == 1 && (found < 0 || same_stride(from, axis, to, candidate)))
            found = candidate;
    return found;
}

/* Units that are split into several axes, as into tasks and their classes, have the classes last. */
static int through_reshape(const mc_shape *from, int axis, const mc_shape *to) {
    int64_t units = from->dims[axis];
    if (units == 1)
        return find_unit_axis(from, axis, to);
    for (int candidate = 0; candidate < to->rank; candidate++) {
        int64_t size = to->dims[candidate];
        bool divides = size == units || (size > 1 && units > 1 && units % size == 0);
        if (divides && same_stride(from, axis, to, candidate))
            return candidate;
    }
    return MC_AXIS_UNKNOWN;
}

static int through_gather(const mc_graph *graph, const mc_node *node, int axis) {
    int along = node->as.along.axis, id_axes = graph->nodes[node->inputs[1]].shape.rank;
    if (axis == along)
        return id_axes == 1 ? axis : MC_AXIS_UNKNOWN;
    return axis < along ? axis : axis + id_axes - 1;
}

/* Of operands that broadcast, the one that gives the axis its size decides. */
static int through_elementwise(const mc_graph *graph, const mc_node *node, const int *known) {
    int found = MC_AXIS_UNKNOWN;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        const mc_shape *from = &graph->nodes[node->inputs[i]].shape;
        int axis = node->inputs[i] ? known[node->inputs[i]] : MC_AXIS_UNKNOWN;
        if (axis == MC_AXIS_SQUEEZED && found == MC_AXIS_UNKNOWN)
            found = axis;
        if (axis < 0 || from->rank > node->shape.rank)
            continue;
        found = axis + node->shape.rank - from->rank;
        if (node->shape.dims[found] == from->dims[axis])
            break;
    }
    return found;
}

int mc_trace_class_axis(const mc_graph *graph, const mc_node *node, const int *known) {
    const mc_node *input = &graph->nodes[node->inputs[0]];
    int last = node->shape.rank - 1, axis = known[node->inputs[0]];
    if (node->op == &mc_op_matmul) /* weights on the left make the rows the units */
        return input->constant && last > 0 ? last - 1 : last;
    if (node->op->pack || node->op == &mc_op_softmax)
        return last;
    if (node->op == &mc_op_gather && input->constant) /* an embedding */
        return last;
    if (axis < 0 && (node->op == &mc_op_reshape || node->op == &mc_op_transpose || node->op == &mc_op_gather))
        return axis;
    if (node->op == &mc_op_reshape)
        return through_reshape(&input->shape, axis, &node->shape);
    if (node->op == &mc_op_gather)
        return through_gather(graph, node, axis);
    if (node->op != &mc_op_transpose)
        return through_elementwise(graph, node, known);
    int moved = 0;
    while (node->as.order[moved] != axis)
        moved++;
    return moved;
}
