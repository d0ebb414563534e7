/* A convolution: its builder, and the choice between the ways of running it. */
#include "core/ops/conv.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    static const mc_window pairs = {.size = {2, 2}, .stride = {2, 2}, .dilation = {1, 1}};
    out->dims[out->rank - 1] = in[1]->dims[in[1]->rank - 1];
    MC_TRY(mc_window_infer(&node->as.filter.window, in[0], out, error));
    for (int axis = 1; node->as.filter.upsamples && axis < out->rank - 1; axis++)
        if (out->dims[axis] != MC_DYNAMIC)
            out->dims[axis] *= 2;
    mc_shape unpooled = *out;
    if (node->as.filter.pooled)
        MC_TRY(mc_window_infer(&pairs, &unpooled, out, error));
    return mc_linear_check_addend(in, out, error);
}

static mc_status pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                      mc_weights weights[MC_MAX_MATRICES], mc_error *error) {
    MC_TRY(mc_linear_pack(graph, node, kernels, weights, error));
    return mc_winograd_pack(node, kernels, weights, error);
}

static mc_conv describe(const mc_call *call) {
    mc_conv conv = {.window = mc_window_geometry(call)};
    int pooled_axes = call->node->as.filter.pooled ? call->shape->rank - 2 : 0;
    assert(pooled_axes < MC_SPATIAL_AXES);
    for (int axis = 0; axis < MC_SPATIAL_AXES; axis++) {
        if (call->node->as.filter.upsamples && axis >= MC_SPATIAL_AXES - (call->shape->rank - 2))
            conv.window.out[axis] *= 2;
        conv.pool[axis] = axis >= MC_SPATIAL_AXES - pooled_axes ? 2 : 1;
        conv.out[axis] = conv.window.out[axis] / conv.pool[axis];
    }
    conv.in = mc_strides_of(conv.window.in, conv.window.channels);
    return conv;
}

static mc_step_cost measure(const mc_call *call) {
    mc_conv conv = describe(call);
    return (mc_step_cost){
        mc_linear_cycles(call) * (double)mc_volume(conv.pool),
        mc_size_max(mc_conv_stacked_bytes(call, &conv), mc_conv_thinned_bytes(call, &conv))};
}

/* The bias and the bounds keep the order of values, so they can follow the pool. */
static void finish_full(const mc_call *call, const mc_conv *conv) {
    const float *sums = call->in[MC_LINEAR_FULL].data;
    if (call->node->as.filter.pooled) {
        size_t filters = call->weights->columns;
        mc_geometry pool = mc_tiling_geometry(conv->window.out[MC_HEIGHT], conv->window.out[MC_WIDTH],
                                              conv->pool[MC_HEIGHT], conv->pool[MC_WIDTH], filters);
        for (size_t image = 0; image < mc_count_images(call); image++)
            call->kernels->pool(&pool, MC_REDUCE_MAX, false, sums + image * mc_volume(pool.in) * filters, 0,
                                pool.out[MC_HEIGHT], call->out + image * mc_volume(pool.out) * filters);
        sums = call->out;
    }
    mc_linear_finish(call, sums);
}

static size_t most_shares(const mc_call *call) {
    return call->in[MC_LINEAR_FULL].data ? 1 : SIZE_MAX;
}

static mc_status run(const mc_call *call) {
    mc_conv conv = describe(call);
    const mc_geometry *window = &conv.window;
    /* A line of taps is one span of the input, unless dilation or a repeating mask breaks it up. */
    size_t spans = mc_volume(window->size);
    if (window->dilation[MC_WIDTH] == 1 && call->mask_units >= conv.in.line)
        spans /= window->size[MC_WIDTH];
    if (mc_linear_has_sums(call))
        finish_full(call, &conv);
    else if (mc_linear_should_thin(call, spans, mc_winograd_cycles(call, window)))
        mc_conv_thinned(call, &conv);
    else
        mc_conv_stacked(call, &conv);
    return MC_OK;
}

const mc_op mc_op_conv = {.name = "convolution",
                          .two_inputs = true,
                          .infer = infer,
                          .pack = pack,
                          .measure = measure,
                          .most_shares = most_shares,
                          .run = run};

static mc_value add_filter(mc_graph *graph, const mc_op *op, mc_value x, mc_value weights, mc_window window) {
    mc_node node = mc_linear_node(op, x, weights);
    node.as.filter.window = window;
    return mc_graph_add(graph, node);
}

/* A depthwise convolution with several filters a channel first repeats each channel. */
static mc_value repeat_channels(mc_graph *graph, mc_value x, int64_t times) {
    mc_shape shape = mc_graph_shape(graph, x), split = shape;
    split.dims[split.rank++] = 1;
    shape.dims[shape.rank - 1] *= times;
    x = mc_graph_reshape(graph, x, split);
    x = mc_graph_binary(graph, MC_MULTIPLY, x, mc_graph_fill(graph, MC_SHAPE(times), 1));
    return mc_graph_reshape(graph, x, shape);
}

static mc_value add_groups(mc_graph *graph, mc_value x, mc_value weights, mc_window window, int64_t groups) {
    mc_shape kernel = mc_graph_shape(graph, weights);
    int64_t channels = kernel.dims[kernel.rank - 2], filters = kernel.dims[kernel.rank - 1] / groups;
    mc_value *parts = calloc((size_t)groups, sizeof *parts);
    if (!parts)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (int64_t g = 0; g < groups && graph->status == MC_OK; g++) {
        mc_value own_x = mc_graph_slice(graph, x, -1, g * channels, (g + 1) * channels, 1);
        mc_value own_weights = mc_graph_slice(graph, weights, -1, g * filters, (g + 1) * filters, 1);
        parts[g] = add_filter(graph, &mc_op_conv, own_x, own_weights, window);
    }
    mc_value joined = mc_graph_concat(graph, parts, (size_t)groups, -1);
    free(parts);
    return joined;
}

static bool is_pointwise(const mc_window *window, int axes) {
    for (int axis = 0; axis < axes; axis++)
        if (window->size[axis] != 1 || window->stride[axis] != 1 ||
            (window->padding == MC_PAD_EXPLICIT && (window->before[axis] || window->after[axis])))
            return false;
    return true;
}

mc_value mc_graph_conv(mc_graph *graph, mc_value x, mc_value weights, mc_window window, int64_t groups) {
    mc_shape shape = mc_graph_shape(graph, x), kernel = mc_graph_shape(graph, weights);
    if (!mc_graph_data(graph, weights))
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a convolution's weights must be constant");
    if (kernel.rank < 3 || kernel.rank > MC_SPATIAL_AXES + 2)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "only 1-D, 2-D and 3-D convolutions are supported");
    int64_t channels = kernel.dims[kernel.rank - 2], filters = kernel.dims[kernel.rank - 1];
    if (shape.rank != kernel.rank || groups < 1 || groups > filters || filters % groups ||
        shape.dims[shape.rank - 1] != channels * groups)
        return mc_graph_fail(graph, MC_INVALID, "an input of shape %s does not fit filters of shape %s",
                             mc_shape_format(&shape).text, mc_shape_format(&kernel).text);
    window.ceil_mode = false;
    for (int axis = 0; axis < kernel.rank - 2; axis++)
        window.size[axis] = kernel.dims[axis];
    if (groups > 1 && channels == 1) {
        x = filters > groups ? repeat_channels(graph, x, filters / groups) : x;
        return add_filter(graph, &mc_op_depthwise, x, weights, window);
    }
    if (groups > 1)
        return add_groups(graph, x, weights, window, groups);
    if (is_pointwise(&window, kernel.rank - 2))
        return mc_graph_matmul(graph, x, mc_graph_reshape(graph, weights, MC_SHAPE(channels, filters)));
    return add_filter(graph, &mc_op_conv, x, weights, window);
}
