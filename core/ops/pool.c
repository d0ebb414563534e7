/* Max and average pools. */
#include "core/ops/window.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    return mc_window_infer(&node->as.filter.window, in[0], out, error);
}

static mc_step_cost measure(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    return (mc_step_cost){.cycles = (double)call->size * (0.5 + (double)mc_volume(window.size) / 4)};
}

/* Of one image's output, through all its slices. */
static size_t count_lines(const mc_call *call) {
    return mc_shape_span(call->shape, 1, call->shape->rank - 2);
}

static mc_status run(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    size_t in = mc_volume(window.in) * window.channels, out = mc_volume(window.out) * window.channels;
    mc_interval lines = mc_share_of(call->share, count_lines(call));
    for (size_t image = 0; image < mc_count_images(call); image++)
        call->kernels->pool(&window, call->node->as.filter.reduction,
                            call->node->as.filter.window.count_padding, call->in[0].data + image * in,
                            lines.first, lines.end, call->out + image * out);
    return MC_OK;
}

const mc_op mc_op_pool = {
    .name = "pool", .infer = infer, .measure = measure, .most_shares = count_lines, .run = run};

mc_value mc_graph_pool(mc_graph *graph, mc_value x, mc_reduction kind, mc_window window) {
    return mc_graph_add(
        graph,
        (mc_node){.op = &mc_op_pool, .inputs = {x}, .as.filter = {.window = window, .reduction = kind}});
}
