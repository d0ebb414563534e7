/* A new shape for the same memory. It never runs. */
#include "core/ops/op.h"

static unsigned dynamic_axes(const mc_shape *shape) {
    unsigned axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        axes |= (unsigned)(shape->dims[axis] == MC_DYNAMIC) << axis;
    return axes;
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    *out = node->as.reshape.target;
    if (mc_shape_is_dynamic(in[0]))
        return MC_OK;
    size_t known = mc_shape_count(out), count = mc_shape_count(in[0]);
    unsigned sources = node->as.reshape.dynamic_inputs;
    for (int axis = 0; axis < out->rank; axis++) {
        if (out->dims[axis] != MC_DYNAMIC)
            continue;
        if (node->as.reshape.copies_dynamic)
            out->dims[axis] = in[0]->dims[__builtin_ctz(sources)];
        else
            out->dims[axis] = known ? (int64_t)(count / known) : 0;
        sources &= sources - 1;
    }
    if (mc_shape_count(out) != count)
        return mc_fail(error, MC_INVALID, "a tensor of shape %s can't be reshaped to %s",
                       mc_shape_format(in[0]).text, mc_shape_format(&node->as.reshape.target).text);
    return MC_OK;
}

const mc_op mc_op_reshape = {.name = "reshape", .infer = infer};

mc_value mc_graph_reshape(mc_graph *graph, mc_value x, mc_shape shape) {
    mc_shape from = mc_graph_shape(graph, x);
    if (shape.rank < 0 || shape.rank > MC_MAX_RANK)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a tensor has more than %d axes", MC_MAX_RANK);
    int wanted = __builtin_popcount(dynamic_axes(&shape)), had = __builtin_popcount(dynamic_axes(&from));
    bool copies = wanted == had && mc_shape_count(&shape) == mc_shape_count(&from);
    if (!copies && wanted > 1)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "reshaping %s to %s leaves several sizes undecided",
                             mc_shape_format(&from).text, mc_shape_format(&shape).text);
    return mc_graph_add(
        graph,
        (mc_node){.op = &mc_op_reshape, .inputs = {x}, .as.reshape = {shape, copies, dynamic_axes(&from)}});
}
