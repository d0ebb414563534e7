#include "core/formats/keras/layers/tensors.h"

int mc_keras_rank(const mc_keras_call *call, mc_value x) {
    return mc_graph_shape(call->graph, x).rank;
}

bool mc_keras_expect_rank(mc_keras_call *call, mc_value x, int rank) {
    mc_shape shape = mc_graph_shape(call->graph, x);
    if (shape.rank != rank)
        mc_keras_refuse(call->layer, "it needs an input with %d axes, the batch included, but gets %s", rank,
                        mc_shape_format(&shape).text);
    return shape.rank == rank;
}

static int check_axis(mc_keras_call *call, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    mc_keras_refuse(call->layer, "there is no axis %jd in a tensor with %d", (intmax_t)axis, rank);
    return 0;
}

int mc_keras_axis(mc_keras_call *call, mc_value x, int64_t axis) {
    return check_axis(call, axis, mc_keras_rank(call, x));
}

int64_t mc_keras_dim(mc_keras_call *call, mc_value x, int64_t axis) {
    mc_shape shape = mc_graph_shape(call->graph, x);
    int index = check_axis(call, axis, shape.rank);
    return index < shape.rank ? shape.dims[index] : 1;
}

int64_t mc_keras_fixed_dim(mc_keras_call *call, mc_value x, int64_t axis) {
    int64_t size = mc_keras_dim(call, x, axis);
    if (size < 1)
        mc_keras_refuse(call->layer, "axis %jd of its input needs a fixed size; give one in keras.Input",
                        (intmax_t)axis);
    return size < 1 ? 1 : size;
}

unsigned mc_keras_axes(mc_keras_call *call, mc_value x, json_t *axes) {
    mc_shape list = mc_keras_to_shape(call->layer, axes, "axis");
    unsigned bits = 0;
    for (int i = 0; i < list.rank; i++)
        bits |= 1U << mc_keras_axis(call, x, list.dims[i]);
    return bits;
}

unsigned mc_keras_axis_range(int first, int end) {
    return first < end ? (1U << end) - (1U << first) : 0;
}

/* Puts `sizes` in place of axes first..end-1. */
static mc_value replace_axes(mc_keras_call *call, mc_value x, int first, int end, mc_shape sizes) {
    mc_shape old = mc_graph_shape(call->graph, x), shape = {0};
    if (end > old.rank || old.rank - (end - first) + sizes.rank > MC_MAX_RANK)
        return mc_keras_refuse(call->layer, "its input, %s, has too %s axes", mc_shape_format(&old).text,
                               end > old.rank ? "few" : "many");
    for (int axis = 0; axis < first; axis++)
        shape.dims[shape.rank++] = old.dims[axis];
    for (int axis = 0; axis < sizes.rank; axis++)
        shape.dims[shape.rank++] = sizes.dims[axis];
    for (int axis = end; axis < old.rank; axis++)
        shape.dims[shape.rank++] = old.dims[axis];
    return mc_graph_reshape(call->graph, x, shape);
}

mc_value mc_keras_expand(mc_keras_call *call, mc_value x, int64_t axis) {
    int index = check_axis(call, axis, mc_keras_rank(call, x) + 1);
    return replace_axes(call, x, index, index, MC_SHAPE(1));
}

mc_value mc_keras_squeeze(mc_keras_call *call, mc_value x, unsigned axes) {
    for (int axis = MC_MAX_RANK - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        if (mc_keras_dim(call, x, axis) != 1)
            return mc_keras_refuse(call->layer, "it drops axis %d, whose size is not 1", axis);
        x = replace_axes(call, x, axis, axis + 1, (mc_shape){0});
    }
    return x;
}

mc_value mc_keras_merge_axes(mc_keras_call *call, mc_value x, int first, int end) {
    mc_shape shape = mc_graph_shape(call->graph, x);
    int64_t size = 1;
    for (int axis = first; axis < end && axis < shape.rank; axis++)
        size = size == MC_DYNAMIC || shape.dims[axis] == MC_DYNAMIC ? MC_DYNAMIC : size * shape.dims[axis];
    return replace_axes(call, x, first, end, MC_SHAPE(size));
}

mc_value mc_keras_split_axis(mc_keras_call *call, mc_value x, int64_t axis, mc_shape sizes) {
    int index = mc_keras_axis(call, x, axis);
    return replace_axes(call, x, index, index + 1, sizes);
}

mc_value mc_keras_permute(mc_keras_call *call, mc_value x, mc_shape order) {
    int axes[MC_MAX_RANK] = {0};
    for (int i = 0; i < order.rank; i++)
        axes[i] = mc_keras_axis(call, x, order.dims[i]);
    return mc_keras_expect_rank(call, x, order.rank) ? mc_graph_transpose(call->graph, x, axes) : MC_NO_VALUE;
}

mc_value mc_keras_pick(mc_keras_call *call, mc_value x, int axis, int64_t index) {
    mc_value slice = mc_graph_slice(call->graph, x, axis, index, index == -1 ? INT64_MAX : index + 1, 1);
    return replace_axes(call, slice, axis, axis + 1, (mc_shape){0});
}

mc_value mc_keras_flip(mc_keras_call *call, mc_value x, int axis) {
    return mc_graph_slice(call->graph, x, axis, -1, INT64_MIN, -1);
}

mc_value mc_keras_concatenate_inputs(mc_keras_call *call, int axis) {
    mc_value parts[MC_KERAS_MAX_INPUTS];
    for (size_t i = 0; i < call->input_count; i++)
        parts[i] = call->inputs[i].value;
    return call->input_count ? mc_graph_concat(call->graph, parts, call->input_count, axis) : MC_NO_VALUE;
}

static mc_value resize_axis(mc_keras_call *call, mc_value x, int axis, int64_t size,
                            mc_interpolation method) {
    mc_resize how = {method, MC_RESIZE_TENSORFLOW, .length = mc_graph_scalar(call->graph, (float)size)};
    return mc_graph_resize(call->graph, x, axis, how);
}

mc_value mc_keras_resize(mc_keras_call *call, mc_value x, int64_t height, int64_t width,
                         mc_interpolation method) {
    return resize_axis(call, resize_axis(call, x, 2, width, method), 1, height, method);
}

mc_value mc_keras_channels_in(mc_keras_call *call, int spatial_axes) {
    mc_keras_expect_rank(call, call->x, spatial_axes + 2);
    return mc_keras_channels_first(call->layer) ? mc_graph_move_axis(call->graph, call->x, 1, -1) : call->x;
}

mc_value mc_keras_channels_out(mc_keras_call *call, mc_value y) {
    return mc_keras_channels_first(call->layer) ? mc_graph_move_axis(call->graph, y, -1, 1) : y;
}

mc_value mc_keras_with_number(mc_keras_call *call, mc_binary_kind kind, mc_value x, float number) {
    return mc_graph_binary(call->graph, kind, x, mc_graph_scalar(call->graph, number));
}

mc_value mc_keras_with_optional(mc_keras_call *call, mc_binary_kind kind, mc_value x, mc_value other) {
    return x && other ? mc_graph_binary(call->graph, kind, x, other) : x;
}

mc_value mc_keras_function(mc_keras_call *call, mc_activation_kind kind, mc_value x) {
    return mc_graph_activation(call->graph, x, (mc_activation){.kind = kind});
}

mc_value mc_keras_not(mc_keras_call *call, mc_value x) {
    return mc_keras_with_number(call, MC_EQUAL, x, 0);
}

mc_value mc_keras_differs(mc_keras_call *call, mc_value x, float number) {
    return mc_keras_not(call, mc_keras_with_number(call, MC_EQUAL, x, number));
}

mc_value mc_keras_where(mc_keras_call *call, mc_value condition, mc_value then, mc_value otherwise) {
    mc_value chosen = mc_graph_binary(call->graph, MC_GATE, then, condition);
    mc_value rest = mc_graph_binary(call->graph, MC_GATE, otherwise, mc_keras_not(call, condition));
    return mc_graph_binary(call->graph, MC_ADD, chosen, rest);
}

mc_value mc_keras_fill_like(mc_keras_call *call, mc_value x, float number) {
    mc_shape shape = mc_graph_shape(call->graph, x);
    if (!mc_shape_is_dynamic(&shape))
        return mc_graph_fill(call->graph, shape, number);
    return mc_keras_with_number(call, MC_ADD, mc_keras_with_number(call, MC_GATE, x, 0), number);
}

mc_value mc_keras_l2_normalize(mc_keras_call *call, mc_value x, unsigned axes, float floor) {
    mc_value squares = mc_graph_binary(call->graph, MC_MULTIPLY, x, x);
    mc_value sum = mc_graph_reduce(call->graph, squares, MC_REDUCE_SUM, axes, true);
    mc_value norm = mc_keras_function(call, MC_SQRT, mc_keras_with_number(call, MC_MAXIMUM, sum, floor));
    return mc_graph_binary(call->graph, MC_DIVIDE, x, norm);
}

float mc_keras_dropout_rate(mc_keras_layer *layer, const char *key) {
    mc_keras_reader *reader = layer->reader;
    bool off = reader->training == MC_KERAS_TRAINING_OFF && !layer->custom;
    float rate = off ? 0 : mc_keras_real(layer, key, 0);
    reader->past_dropout |= reader->translating && rate > 0;
    return rate;
}
