/* Windows over each channel alone: pools, and depthwise convolutions. */
#include "core/base/sizes.h"
#include "core/ops/linear.h"
#include "core/ops/window.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    MC_TRY(mc_window_infer(&node->as.filter.window, in[0], out, error));
    return mc_linear_check_addend(in, out, error);
}

static mc_step_cost measure(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    return (mc_step_cost){.cycles = (double)call->size * (0.5 + (double)mc_volume(window.size) / 4)};
}

static mc_status run_pool(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    size_t in = mc_volume(window.in) * window.channels, out = mc_volume(window.out) * window.channels;
    for (size_t image = 0; image < mc_count_images(call); image++)
        call->kernels->pool(&window, call->node->as.filter.reduction,
                            call->node->as.filter.window.count_padding, call->in[0].data + image * in,
                            call->out + image * out);
    return MC_OK;
}

/* Of the output, through all slices and images. */
static size_t count_lines(const mc_call *call) {
    return call->rows * mc_shape_span(call->shape, 0, call->shape->rank - 2);
}

/* A few lines at a time, so that the epilogue finds them in cache. */
static mc_status run_depthwise(const mc_call *call) {
    mc_geometry window = mc_window_geometry(call);
    mc_channelwise filter = {call->in[MC_LINEAR_WEIGHTS].data, call->in[MC_LINEAR_BIAS].data,
                             call->node->as.filter.low, call->node->as.filter.high};
    size_t line_floats = window.out[MC_WIDTH] * window.channels;
    size_t image_lines = window.out[MC_DEPTH] * window.out[MC_HEIGHT];
    size_t at_once = mc_ceil_div(MC_EPILOGUE_FLOATS, line_floats);
    mc_interval lines = mc_share_of(call->share, count_lines(call));
    for (size_t line = lines.first, count; line < lines.end; line += count) {
        size_t image = line / image_lines, first = line % image_lines;
        const float *x = call->in[MC_LINEAR_X].data + image * mc_volume(window.in) * window.channels;
        float *out = call->out + line * line_floats;
        count = mc_size_min(at_once, mc_size_min(image_lines - first, lines.end - line));
        call->kernels->depthwise(&window, &filter, x, first, count, out);
        mc_linear_epilogue(call, out, count * line_floats);
    }
    return MC_OK;
}

const mc_op mc_op_pool = {.name = "pool", .infer = infer, .measure = measure, .run = run_pool};
const mc_op mc_op_depthwise = {.name = "depthwise convolution",
                               .two_inputs = true,
                               .infer = infer,
                               .measure = measure,
                               .most_shares = count_lines,
                               .run = run_depthwise};

mc_value mc_graph_pool(mc_graph *graph, mc_value x, mc_reduction kind, mc_window window) {
    return mc_graph_add(
        graph,
        (mc_node){.op = &mc_op_pool, .inputs = {x}, .as.filter = {.window = window, .reduction = kind}});
}
