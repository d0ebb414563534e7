#include "core/base/sizes.h"
#include "core/ops/strided.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    for (int i = 1; i < MC_MAX_INPUTS && in[i]; i++) {
        bool fits = in[i]->rank == out->rank;
        for (int axis = 0; fits && axis < out->rank; axis++) {
            int64_t *size = &out->dims[axis], own = in[i]->dims[axis];
            if (axis == node->as.along.axis)
                *size = *size == MC_DYNAMIC || own == MC_DYNAMIC ? MC_DYNAMIC : *size + own;
            else if (*size == MC_DYNAMIC)
                *size = own;
            else
                fits = own == *size || own == MC_DYNAMIC;
        }
        if (!fits)
            return mc_fail(error, MC_INVALID, "the shapes %s and %s can't be joined on axis %d",
                           mc_shape_format(in[0]).text, mc_shape_format(in[i]).text, node->as.along.axis);
    }
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    int axis = call->node->as.along.axis;
    size_t at = 0;
    for (int i = 0; i < MC_MAX_INPUTS && call->in[i].data; i++) {
        size_t size = (size_t)call->in[i].shape->dims[axis];
        mc_copy_range(call, &call->in[i], axis, 0, 1, size, at);
        at += size;
    }
    return MC_OK;
}

const mc_op mc_op_concat = {.name = "concatenation", .infer = infer, .run = run};

mc_value mc_graph_concat(mc_graph *graph, const mc_value *parts, size_t count, int axis) {
    if (count == 0 || !parts[0])
        return mc_graph_fail(graph, MC_INVALID, "a concatenation lacks an input");
    if (count == 1)
        return graph->status == MC_OK ? parts[0] : MC_NO_VALUE;
    /* More parts than a node takes are joined as a tree. Empty ones are left out. */
    mc_node node = {.op = &mc_op_concat};
    size_t used = 0, share = mc_ceil_div(count, MC_MAX_INPUTS);
    for (size_t first = 0; first < count; first += share) {
        mc_value part = mc_graph_concat(graph, parts + first, mc_size_min(share, count - first), axis);
        if (mc_shape_count(&graph->nodes[part].shape))
            node.inputs[used++] = part;
    }
    if (used == 0)
        return parts[0];
    node.as.along.axis = axis;
    return mc_graph_axis(graph, node.inputs[0], &node.as.along.axis) ? mc_graph_add(graph, node)
                                                                     : MC_NO_VALUE;
}
