/* Windows over each channel alone: pools, and depthwise convolutions. */
#include "core/ops/window.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    return mc_window_infer(&node->as.filter.window, in[0], out, error);
}

static mc_work measure(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    return (mc_work){.cycles = (double)call->size * (0.5 + (double)(window.size[0] * window.size[1]) / 4)};
}

static mc_status run(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    size_t in = window.in[0] * window.in[1] * window.channels;
    size_t out = window.out[0] * window.out[1] * window.channels;
    for (size_t image = 0; image < call->rows * (size_t)call->shape->dims[0]; image++) {
        const float *x = call->in[0].data + image * in;
        if (call->in[1].data)
            call->kernels->depthwise(&window, call->in[1].data, x, call->out + image * out);
        else
            call->kernels->pool(&window, call->node->as.filter.reduction,
                                call->node->as.filter.window.count_padding, x, call->out + image * out);
    }
    return MC_OK;
}

const mc_op mc_op_pool = {.name = "pool", .infer = infer, .measure = measure, .run = run};
const mc_op mc_op_depthwise = {
    .name = "depthwise convolution", .two_inputs = true, .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_pool(mc_graph *graph, mc_value x, mc_reduction kind, mc_window window) {
    return mc_graph_add(
        graph,
        (mc_node){.op = &mc_op_pool, .inputs = {x}, .as.filter = {.window = window, .reduction = kind}});
}
