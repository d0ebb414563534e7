#include "core/ops/op.h"

static mc_work measure(const mc_call *call) {
    return (mc_work){.cycles = 60 + 2 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    size_t width = mc_shape_span(call->shape, call->node->as.norm.first_axis, call->shape->rank);
    for (size_t at = 0; at < call->rows * call->size; at += width)
        call->kernels->layer_norm(call->in[0].data + at, width, call->node->as.norm.epsilon, call->out + at);
    return MC_OK;
}

const mc_op mc_op_layer_norm = {.name = "layer norm", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_layer_norm(mc_graph *graph, mc_value x, int first_axis, float epsilon) {
    if (!mc_graph_axis(graph, x, &first_axis))
        return MC_NO_VALUE;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_layer_norm, .inputs = {x}, .as.norm = {first_axis, epsilon}});
}
