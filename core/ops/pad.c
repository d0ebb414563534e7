#include "core/ops/strided.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)in, (void)error;
    if (out->dims[node->as.pad.axis] != MC_OPEN)
        out->dims[node->as.pad.axis] += node->as.pad.before + node->as.pad.after;
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    mc_plane fill = {&call->node->as.pad.value, 0, true};
    call->kernels->binary(MC_MAXIMUM, fill, fill, 1, call->rows * call->size, call->out);
    int axis = call->node->as.pad.axis;
    mc_copy_range(call, &call->in[0], axis, 0, 1, (size_t)call->in[0].shape->dims[axis],
                  (size_t)call->node->as.pad.before);
    return MC_OK;
}

const mc_op mc_op_pad = {.name = "padding", .infer = infer, .run = run};

mc_value mc_graph_pad(mc_graph *graph, mc_value x, int axis, int64_t before, int64_t after, float value) {
    const int64_t limit = MC_MAX_TENSOR_VALUES;
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    if (before < 0 || after < 0 || before > limit || after > limit)
        return mc_graph_fail(graph, MC_INVALID, "its padding is negative or too large");
    if (before + after == 0)
        return x;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_pad, .inputs = {x}, .as.pad = {axis, before, after, value}});
}
