/* A sum, mean or extreme over neighbouring axes, which it keeps with size 1. */
#include "core/ops/op.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)in, (void)error;
    for (int axis = node->as.reduce.first; axis < node->as.reduce.end; axis++)
        out->dims[axis] = 1;
    return MC_OK;
}

enum { SHARED_FLOATS = 32 }; /* of the axes after the reduced ones, which stay together in a share */

static size_t inner_size(const mc_call *call) {
    return mc_shape_span(call->shape, call->node->as.reduce.end, call->shape->rank);
}

static size_t most_shares(const mc_call *call) {
    return mc_ceil_div(inner_size(call), SHARED_FLOATS);
}

static mc_status run(const mc_call *call) {
    size_t count = mc_shape_span(call->in[0].shape, call->node->as.reduce.first, call->node->as.reduce.end);
    size_t inner = inner_size(call);
    mc_interval part = mc_share_of(call->share, most_shares(call));
    size_t first = part.first * SHARED_FLOATS, end = mc_size_min(inner, part.end * SHARED_FLOATS);
    for (size_t at = 0; at < call->rows * call->size; at += inner)
        call->kernels->reduce(call->node->as.reduce.kind, call->in[0].data + at * count + first, count, inner,
                              end - first, call->out + at + first);
    return MC_OK;
}

const mc_op mc_op_reduce = {.name = "reduction", .infer = infer, .most_shares = most_shares, .run = run};

mc_value mc_graph_reduce(mc_graph *graph, mc_value x, mc_reduction kind, unsigned axes, bool keep_axes) {
    mc_shape shape = mc_graph_shape(graph, x), kept = {0};
    if (axes >> shape.rank)
        return mc_graph_fail(graph, MC_INVALID, "it reduces an axis that the shape %s lacks",
                             mc_shape_format(&shape).text);
    for (int first = 0; first < shape.rank; first++) {
        int end = first;
        while (axes >> end & 1)
            end++;
        if (end > first)
            x = mc_graph_add(graph,
                             (mc_node){.op = &mc_op_reduce, .inputs = {x}, .as.reduce = {kind, first, end}});
        if (end < shape.rank)
            kept.dims[kept.rank++] = shape.dims[end];
        first = end;
    }
    return keep_axes ? x : mc_graph_reshape(graph, x, kept);
}
