#include "core/ops/strided.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)error;
    for (int axis = 0; axis < out->rank; axis++)
        out->dims[axis] = in[0]->dims[node->as.order[axis]];
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    const mc_shape *x = call->in[0].shape;
    mc_loops loops = {0};
    mc_loops_add(&loops, call->rows, (ptrdiff_t)call->size, (ptrdiff_t)call->size);
    for (int axis = 0; axis < x->rank; axis++)
        mc_loops_add(&loops, (size_t)call->shape->dims[axis],
                     (ptrdiff_t)mc_shape_span(x, call->node->as.order[axis] + 1, x->rank),
                     (ptrdiff_t)mc_shape_span(call->shape, axis + 1, x->rank));
    mc_copy_strided(loops, call->in[0].data, call->out);
    return MC_OK;
}

const mc_op mc_op_transpose = {.name = "transpose", .infer = infer, .run = run};

mc_value mc_graph_transpose(mc_graph *graph, mc_value x, const int *order) {
    mc_node node = {.op = &mc_op_transpose, .inputs = {x}};
    mc_shape shape = mc_graph_shape(graph, x), moved = shape;
    unsigned seen = 0;
    int last_long = -1;
    bool moves_values = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        int from = order[axis];
        if (!mc_graph_axis(graph, x, &from))
            return MC_NO_VALUE;
        if (seen >> from & 1)
            return mc_graph_fail(graph, MC_INVALID, "its order of axes names axis %d twice", from);
        seen |= 1U << from;
        node.as.order[axis] = from;
        moved.dims[axis] = shape.dims[from];
        if (shape.dims[from] != 1) {
            moves_values |= from < last_long;
            last_long = from;
        }
    }
    return moves_values ? mc_graph_add(graph, node) : mc_graph_reshape(graph, x, moved);
}

mc_value mc_graph_move_axis(mc_graph *graph, mc_value x, int from, int to) {
    if (!mc_graph_axis(graph, x, &from) || !mc_graph_axis(graph, x, &to))
        return MC_NO_VALUE;
    int order[MC_MAX_RANK];
    for (int axis = 0, next = 0; axis < MC_MAX_RANK; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return from == to ? x : mc_graph_transpose(graph, x, order);
}
