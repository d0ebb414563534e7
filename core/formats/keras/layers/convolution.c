/* Convolutions and pooling. A class's variant is its number of spatial axes. */
#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/lowerings/conv_transpose.h"

typedef enum { VALID, SAME, CAUSAL } padding;

static padding read_padding(mc_keras_layer *layer) {
    return (padding)mc_keras_choice(layer, "padding", (const char *[]){"valid", "same", "causal", NULL});
}

static mc_window read_window(mc_keras_layer *layer, const char *size_key, bool stride_is_size) {
    int axes = layer->class->variant;
    mc_window window = {0};
    mc_keras_sizes(layer, size_key, axes, 0, window.size);
    mc_keras_sizes(layer,
                   stride_is_size && !mc_keras_json_get(layer->config, "strides") ? size_key : "strides",
                   axes, 1, window.stride);
    mc_keras_sizes(layer, "dilation_rate", axes, 1, window.dilation);
    if (read_padding(layer) == SAME)
        window.padding = MC_PAD_SAME_UPPER;
    if (read_padding(layer) == CAUSAL)
        window.before[0] = window.dilation[0] * (window.size[0] - 1);
    return window;
}

/* [window..., inputs, outputs] */
static mc_shape kernel_shape(const mc_keras_layer *layer, const mc_window *window, int64_t inputs,
                             int64_t outputs) {
    mc_shape shape = MC_SHAPE(inputs, outputs);
    for (int axis = 0; axis < layer->class->variant; axis++)
        shape = mc_shape_with(&shape, axis, window->size[axis]);
    return shape;
}

static void prepare_convolution(mc_keras_layer *layer) {
    mc_keras_declare(layer, "kernel");
    if (mc_keras_flag(layer, "use_bias", true))
        mc_keras_declare(layer, "bias");
    read_window(layer, "kernel_size", false);
    mc_keras_prepare_activation(layer);
    const char *backend = layer->reader->archive->backend.data;
    if (backend && mc_keras_among(backend, "theano"))
        mc_keras_refuse(layer, "Theano mirrors its kernels; load the model in Keras 2.2 on TensorFlow, which "
                               "converts them, and save it again");
}

static void prepare_separable(mc_keras_layer *layer) {
    mc_keras_declare(layer, "depthwise_kernel");
    prepare_convolution(layer);
}

static mc_value finish(mc_keras_call *call, mc_value y) {
    mc_value bias = mc_keras_weight(call->layer, "bias", MC_SHAPE(mc_keras_dim(call, y, -1)));
    return mc_keras_activate(call,
                             mc_keras_channels_out(call, mc_keras_with_optional(call, MC_ADD, y, bias)));
}

static mc_value convolution(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_value x = mc_keras_channels_in(call, layer->class->variant);
    mc_window window = read_window(layer, "kernel_size", false);
    int64_t groups, channels = mc_keras_fixed_dim(call, x, -1);
    mc_keras_sizes(layer, "groups", 1, 1, &groups);
    mc_shape shape = kernel_shape(layer, &window, channels / groups, mc_keras_size(layer, "filters"));
    return finish(call,
                  mc_graph_conv(call->graph, x, mc_keras_weight(layer, "kernel", shape), window, groups));
}

/* A group for each channel: [window..., channels, multiplier] is [window..., 1, channels * multiplier]. */
static mc_value convolve_each_channel(mc_keras_call *call, const char *weight) {
    mc_keras_layer *layer = call->layer;
    mc_value x = mc_keras_channels_in(call, layer->class->variant);
    mc_window window = read_window(layer, "kernel_size", false);
    int64_t multiplier, channels = mc_keras_fixed_dim(call, x, -1);
    mc_keras_sizes(layer, "depth_multiplier", 1, 1, &multiplier);
    mc_value kernel = mc_keras_weight(layer, weight, kernel_shape(layer, &window, channels, multiplier));
    kernel = mc_graph_reshape(call->graph, kernel, kernel_shape(layer, &window, 1, channels * multiplier));
    return mc_graph_conv(call->graph, x, kernel, window, channels);
}

static mc_value depthwise(mc_keras_call *call) {
    return finish(call, convolve_each_channel(call, "kernel"));
}

static mc_value separable(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_value y = convolve_each_channel(call, "depthwise_kernel");
    mc_window point = {.size = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
    mc_shape shape = kernel_shape(layer, &point, mc_keras_dim(call, y, -1), mc_keras_size(layer, "filters"));
    return finish(call, mc_graph_conv(call->graph, y, mc_keras_weight(layer, "kernel", shape), point, 1));
}

static mc_value transposed(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    int axes = layer->class->variant;
    mc_value x = mc_keras_channels_in(call, axes);
    mc_window window = read_window(layer, "kernel_size", false);
    mc_shape shape =
        kernel_shape(layer, &window, mc_keras_size(layer, "filters"), mc_keras_fixed_dim(call, x, -1));
    mc_value kernel = mc_graph_move_axis(call->graph, mc_keras_weight(layer, "kernel", shape), -1, -2);
    const json_t *output_padding = mc_keras_json_get(layer->config, "output_padding");
    bool same = window.padding == MC_PAD_SAME_UPPER;
    for (int axis = 0; axis < axes; axis++) {
        /* The result has (length - 1) * stride + `tail` positions. */
        int64_t span = window.dilation[axis] * (window.size[axis] - 1) + 1, tail = window.stride[axis];
        if (output_padding) {
            const json_t *entry =
                json_is_array(output_padding) ? json_array_get(output_padding, (size_t)axis) : output_padding;
            tail = (same ? span % 2 : span) + mc_keras_to_integer(layer, entry, "output_padding");
        } else if (!same && span > tail) {
            tail = span;
        }
        window.before[axis] = same && span > tail ? (span - tail) / 2 : 0;
        window.after[axis] = span - tail - window.before[axis];
    }
    return finish(call, mc_graph_conv_transpose(call->graph, x, kernel, window, 1));
}

static void prepare_pooling(mc_keras_layer *layer) {
    mc_keras_choice(layer, "padding", (const char *[]){"valid", "same", NULL});
}

static mc_value pool(mc_keras_call *call, mc_reduction kind) {
    mc_value x = mc_keras_channels_in(call, call->layer->class->variant);
    return mc_keras_channels_out(
        call, mc_graph_pool(call->graph, x, kind, read_window(call->layer, "pool_size", true)));
}

static mc_value max_pooling(mc_keras_call *call) {
    return pool(call, MC_REDUCE_MAX);
}

static mc_value average_pooling(mc_keras_call *call) {
    return pool(call, MC_REDUCE_MEAN);
}

static mc_value pool_globally(mc_keras_call *call, mc_value x, mc_reduction kind) {
    bool keep = mc_keras_flag(call->layer, "keepdims", false);
    mc_value y =
        mc_graph_reduce(call->graph, x, kind, mc_keras_axis_range(1, 1 + call->layer->class->variant), keep);
    return keep ? mc_keras_channels_out(call, y) : y;
}

static mc_value global_max_pooling(mc_keras_call *call) {
    return pool_globally(call, mc_keras_channels_in(call, call->layer->class->variant), MC_REDUCE_MAX);
}

/* In one dimension it is the only pooling that heeds a mask. */
static mc_value global_average_pooling(mc_keras_call *call) {
    mc_value x = mc_keras_channels_in(call, call->layer->class->variant);
    if (!call->mask || call->layer->class->variant != 1)
        return pool_globally(call, x, MC_REDUCE_MEAN);
    mc_value counted = mc_keras_expand(call, call->mask, -1);
    mc_value sum = pool_globally(call, mc_graph_binary(call->graph, MC_GATE, x, counted), MC_REDUCE_SUM);
    return mc_graph_binary(call->graph, MC_DIVIDE, sum, pool_globally(call, counted, MC_REDUCE_SUM));
}

const mc_keras_class mc_keras_convolution_classes[] = {
    {"Conv1D Convolution1D", prepare_convolution, convolution, .variant = 1},
    {"Conv2D Convolution2D", prepare_convolution, convolution, .variant = 2},
    {"Conv3D Convolution3D", prepare_convolution, convolution, .variant = 3},
    {"DepthwiseConv1D", prepare_convolution, depthwise, .variant = 1},
    {"DepthwiseConv2D", prepare_convolution, depthwise, .variant = 2},
    {"SeparableConv1D", prepare_separable, separable, .variant = 1},
    {"SeparableConv2D", prepare_separable, separable, .variant = 2},
    {"Conv1DTranspose", prepare_convolution, transposed, .variant = 1},
    {"Conv2DTranspose", prepare_convolution, transposed, .variant = 2},
    {"Conv3DTranspose", prepare_convolution, transposed, .variant = 3},
    {"MaxPooling1D MaxPool1D", prepare_pooling, max_pooling, .variant = 1},
    {"MaxPooling2D MaxPool2D", prepare_pooling, max_pooling, .variant = 2},
    {"MaxPooling3D MaxPool3D", prepare_pooling, max_pooling, .variant = 3},
    {"AveragePooling1D AvgPool1D", prepare_pooling, average_pooling, .variant = 1},
    {"AveragePooling2D AvgPool2D", prepare_pooling, average_pooling, .variant = 2},
    {"AveragePooling3D AvgPool3D", prepare_pooling, average_pooling, .variant = 3},
    {"GlobalMaxPooling1D", .translate = global_max_pooling, .variant = 1},
    {"GlobalMaxPooling2D", .translate = global_max_pooling, .variant = 2},
    {"GlobalMaxPooling3D", .translate = global_max_pooling, .variant = 3},
    {"GlobalAveragePooling1D", .translate = global_average_pooling, .variant = 1},
    {"GlobalAveragePooling2D", .translate = global_average_pooling, .variant = 2},
    {"GlobalAveragePooling3D", .translate = global_average_pooling, .variant = 3},
    {0},
};
