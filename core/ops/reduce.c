/* A sum, mean or extreme over neighbouring axes, which it keeps with size 1. */
#include "core/ops/op.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)in, (void)error;
    for (int axis = node->as.reduce.first; axis < node->as.reduce.end; axis++)
        out->dims[axis] = 1;
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    const mc_shape *x = call->in[0].shape;
    int first = call->node->as.reduce.first, end = call->node->as.reduce.end;
    size_t count = mc_shape_span(x, first, end), inner = mc_shape_span(x, end, x->rank);
    for (size_t at = 0; at < call->rows * call->size; at += inner)
        call->kernels->reduce(call->node->as.reduce.kind, call->in[0].data + at * count, count, inner,
                              call->out + at);
    return MC_OK;
}

const mc_op mc_op_reduce = {.name = "reduction", .infer = infer, .run = run};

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
