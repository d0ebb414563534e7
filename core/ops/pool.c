/* Windows over each channel alone: pools, and depthwise convolutions. */
#include "core/base/sizes.h"
#include "core/ops/linear.h"
#include "core/ops/window.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    MC_TRY(mc_window_infer(&node->as.filter.window, in[0], out, error));
    return mc_linear_check_addend(in, out, error);
}

static mc_work measure(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    return (mc_work){.cycles = (double)call->size * (0.5 + (double)mc_volume(window.size) / 4)};
}

static size_t count_images(const mc_call *call) {
    return call->rows * (size_t)call->shape->dims[0];
}

static mc_status run_pool(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    size_t in = mc_volume(window.in) * window.channels, out = mc_volume(window.out) * window.channels;
    for (size_t image = 0; image < count_images(call); image++)
        call->kernels->pool(&window, call->node->as.filter.reduction,
                            call->node->as.filter.window.count_padding, call->in[0].data + image * in,
                            call->out + image * out);
    return MC_OK;
}

/* A few lines at a time, so that the epilogue finds them in cache. */
static mc_status run_depthwise(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    mc_channelwise filter = {call->in[MC_LINEAR_WEIGHTS].data, call->in[MC_LINEAR_BIAS].data,
                             call->node->as.filter.low, call->node->as.filter.high};
    size_t line_floats = window.out[MC_WIDTH] * window.channels;
    size_t lines = window.out[MC_DEPTH] * window.out[MC_HEIGHT];
    size_t at_once = mc_ceil_div(MC_EPILOGUE_FLOATS, line_floats);
    float *out = call->out;
    for (size_t image = 0; image < count_images(call); image++) {
        const float *x = call->in[MC_LINEAR_X].data + image * mc_volume(window.in) * window.channels;
        for (size_t first = 0; first < lines; first += at_once) {
            size_t count = mc_size_min(at_once, lines - first);
            call->kernels->depthwise(&window, &filter, x, first, count, out);
            mc_linear_epilogue(call, out, count * line_floats);
            out += count * line_floats;
        }
    }
    return MC_OK;
}

const mc_op mc_op_pool = {.name = "pool", .infer = infer, .measure = measure, .run = run_pool};
const mc_op mc_op_depthwise = {.name = "depthwise convolution",
                               .two_inputs = true,
                               .infer = infer,
                               .measure = measure,
                               .run = run_depthwise};

mc_value mc_graph_pool(mc_graph *graph, mc_value x, mc_reduction kind, mc_window window) {
    return mc_graph_add(
        graph,
        (mc_node){.op = &mc_op_pool, .inputs = {x}, .as.filter = {.window = window, .reduction = kind}});
}
