/* Layers that scale and shift. Batch normalization always uses its running statistics. */
#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/lowerings/norms.h"

/* keras.backend.epsilon() */
#define FUZZ 1e-7F

static unsigned read_axes(mc_keras_call *call) {
    json_t *axes = json_object_get(call->layer->config, "axis");
    return axes ? mc_keras_axes(call, call->x, axes) : 1U << mc_keras_axis(call, call->x, -1);
}

/* The sizes of `axes`, alone or with a 1 for each other axis that follows the first. */
static mc_shape sizes_along(mc_keras_call *call, unsigned axes, bool to_broadcast) {
    mc_shape shape = {0};
    for (int axis = 0; axis < mc_keras_rank(call, call->x); axis++)
        if (axes >> axis & 1)
            shape.dims[shape.rank++] = mc_keras_fixed_dim(call, call->x, axis);
        else if (to_broadcast && shape.rank > 0)
            shape.dims[shape.rank++] = 1;
    return shape;
}

/* An optional weight with a value for each position along `axes`, ready to broadcast against the input. */
static mc_value weight_along(mc_keras_call *call, const char *name, unsigned axes) {
    mc_value weight = mc_keras_weight(call->layer, name, sizes_along(call, axes, false));
    return weight ? mc_graph_reshape(call->graph, weight, sizes_along(call, axes, true)) : MC_NO_VALUE;
}

static void declare_scale_and_offset(mc_keras_layer *layer) {
    bool rms = mc_keras_flag(layer, "rms_scaling", false);
    if (rms || mc_keras_flag(layer, "scale", true))
        mc_keras_declare(layer, "gamma");
    if (!rms && mc_keras_flag(layer, "center", true))
        mc_keras_declare(layer, "beta");
}

static mc_value scale_and_offset(mc_keras_call *call, mc_value y, unsigned axes) {
    mc_value scale = weight_along(call, "gamma", axes), offset = weight_along(call, "beta", axes);
    return mc_graph_scale_and_offset(call->graph, y, scale, offset);
}

static float read_epsilon(mc_keras_call *call) {
    return mc_keras_real(call->layer, "epsilon", 1e-3F);
}

static void prepare_batch_norm(mc_keras_layer *layer) {
    declare_scale_and_offset(layer);
    mc_keras_declare_statistic(layer, "moving_mean");
    mc_keras_declare_statistic(layer, "moving_variance");
    if (mc_keras_flag(layer, "renorm", false)) { /* these matter only in training */
        mc_keras_declare_statistic(layer, "moving_stddev");
        mc_keras_declare_statistic(layer, "renorm_mean");
        mc_keras_declare_statistic(layer, "renorm_stddev");
    }
    if (mc_keras_json_count(json_object_get(layer->config, "axis")) > 1)
        mc_keras_refuse(layer, "several axes are not supported; Reshape them into one");
    mc_keras_forbid(layer, "virtual_batch_size", "copy the weights into a layer without it");
}

static mc_value batch_norm(mc_keras_call *call) {
    unsigned axes = read_axes(call);
    mc_value mean = weight_along(call, "moving_mean", axes),
             variance = weight_along(call, "moving_variance", axes);
    mc_value scale = weight_along(call, "gamma", axes), offset = weight_along(call, "beta", axes);
    return mc_graph_batch_norm(call->graph, call->x, mean, variance, scale, offset, read_epsilon(call));
}

/* Despite its name, rms_scaling divides by the standard deviation. */
static mc_value layer_norm(mc_keras_call *call) {
    mc_graph *graph = call->graph;
    unsigned axes = read_axes(call);
    if (!mc_keras_flag(call->layer, "rms_scaling", false))
        return scale_and_offset(call, mc_graph_standardize(graph, call->x, axes, read_epsilon(call)), axes);
    mc_value spread = mc_graph_center(graph, call->x, axes);
    return scale_and_offset(call, mc_graph_divide_by_rms(graph, call->x, spread, axes, read_epsilon(call)),
                            axes);
}

static mc_value group_norm(mc_keras_call *call) {
    int axis = mc_keras_axis(call, call->x, mc_keras_integer(call->layer, "axis", -1));
    int64_t channels = mc_keras_fixed_dim(call, call->x, axis),
            groups = mc_keras_integer(call->layer, "groups", 32);
    if (groups == -1)
        groups = channels;
    if (call->mask && call->version < MC_KERAS(3, 0))
        return mc_keras_refuse(call->layer, "a masked input is not supported; use LayerNormalization");
    mc_value y = mc_graph_group_norm(call->graph, call->x, axis, groups, read_epsilon(call));
    return scale_and_offset(call, y, 1U << axis);
}

static void prepare_rms_norm(mc_keras_layer *layer) {
    mc_keras_declare(layer, "gamma");
}

static mc_value rms_norm(mc_keras_call *call) {
    unsigned axes = read_axes(call);
    mc_value scale = mc_keras_weight(call->layer, "gamma", sizes_along(call, axes, false));
    return mc_graph_binary(call->graph, MC_MULTIPLY,
                           mc_graph_divide_by_rms(call->graph, call->x, call->x, axes, read_epsilon(call)),
                           scale);
}

static mc_value unit_norm(mc_keras_call *call) {
    return mc_keras_l2_normalize(call, call->x, read_axes(call),
                                 mc_keras_since(call->layer, MC_KERAS(3, 6)) ? 1e-24F : 1e-12F);
}

/* The statistics are in the config if the user gave them, and are weights if adapt() found them. */
static void prepare_normalization(mc_keras_layer *layer) {
    if (mc_keras_json_get(layer->config, "mean"))
        return;
    mc_keras_declare_statistic(layer, "mean");
    mc_keras_declare_statistic(layer, "variance");
}

static mc_value statistic(mc_keras_call *call, const char *name, unsigned axes) {
    if (call->layer->slot_count > 0)
        return weight_along(call, name, axes);
    mc_value given = mc_keras_unpack(call->layer, json_object_get(call->layer->config, name)).value;
    mc_shape shape = mc_graph_shape(call->graph, given), full = sizes_along(call, axes, false);
    if (mc_shape_count(&shape) != mc_shape_count(&full))
        given = mc_graph_binary(call->graph, MC_ADD, given, mc_graph_fill(call->graph, full, 0));
    return mc_graph_reshape(call->graph, given, sizes_along(call, axes, true));
}

static mc_value normalization(mc_keras_call *call) {
    mc_graph *graph = call->graph;
    unsigned axes = read_axes(call);
    mc_value mean = statistic(call, "mean", axes), variance = statistic(call, "variance", axes);
    mc_value deviation =
        mc_keras_with_number(call, MC_MAXIMUM, mc_keras_function(call, MC_SQRT, variance), FUZZ);
    if (mc_keras_flag(call->layer, "invert", false))
        return mc_graph_binary(graph, MC_ADD, mc_graph_binary(graph, MC_MULTIPLY, call->x, deviation), mean);
    return mc_graph_binary(graph, MC_DIVIDE, mc_graph_binary(graph, MC_SUBTRACT, call->x, mean), deviation);
}

static mc_value rescaling(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_value scale = mc_keras_unpack(layer, json_object_get(layer->config, "scale")).value;
    mc_value y = mc_graph_binary(call->graph, MC_MULTIPLY, call->x, scale);
    if (json_is_real(json_object_get(layer->config, "scale")))
        mc_keras_note_rescaling(call, mc_keras_real(layer, "scale", 1));
    if (!mc_keras_flag(layer, "offset", false))
        return y;
    return mc_graph_binary(call->graph, MC_ADD, y,
                           mc_keras_unpack(layer, json_object_get(layer->config, "offset")).value);
}

/* These two pass a mask on only in Keras 3. */
static mc_value preprocess(mc_keras_call *call) {
    if (call->version >= MC_KERAS(3, 0))
        call->output_mask = call->mask;
    return call->layer->class->prepare == prepare_normalization ? normalization(call) : rescaling(call);
}

const mc_keras_class mc_keras_normalization_classes[] = {
    {"BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization",
     prepare_batch_norm, batch_norm, .keeps_mask = true},
    {"LayerNormalization", declare_scale_and_offset, layer_norm, .keeps_mask = true},
    {"GroupNormalization", declare_scale_and_offset, group_norm, .keeps_mask = true},
    {"RMSNormalization", prepare_rms_norm, .translate = rms_norm},
    {"UnitNormalization", .translate = unit_norm, .keeps_mask = true},
    {"Normalization", prepare_normalization, .translate = preprocess},
    {"Rescaling", .translate = preprocess},
    {0},
};
