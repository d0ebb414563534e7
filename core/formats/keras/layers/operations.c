/* The arithmetic of each operation. Functions of one tensor are in activations.c. */
#include "core/formats/keras/layers/operations.h"

#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/lowerings/norms.h"

enum { MAX_INDICES = 2 * MC_MAX_RANK };

#define FIRST "x x1 a input inputs tensor features logits input_tensor t value values xs condition variable"
#define SECOND "x2 y b"

static mc_value tensor_at(const mc_keras_bound *op, int index) {
    return mc_keras_unpack(op->call->layer, op->values[index]).value;
}

/* A size may have been computed from a tensor's shape, and is then a constant of the graph. */
static int64_t to_integer(const mc_keras_bound *op, json_t *value) {
    mc_value tensor = json_is_integer(value) ? mc_keras_unpack(op->call->layer, value).value : MC_NO_VALUE;
    const float *data = tensor ? mc_graph_data(op->call->graph, tensor) : NULL;
    if (data && mc_keras_rank(op->call, tensor) == 0 && fabsf(*data) <= (float)MC_KERAS_MAX_INTEGER)
        return (int64_t)*data;
    return mc_keras_to_integer(op->call->layer, value, "a size, an axis or an index");
}

static int64_t integer_at(const mc_keras_bound *op, int index, int64_t fallback) {
    return op->values[index] ? to_integer(op, op->values[index]) : fallback;
}

static float real_at(const mc_keras_bound *op, int index, float fallback) {
    if (op->values[index] && !json_is_real(op->values[index]))
        mc_keras_refuse(op->call->layer, "argument %d of %s must be a number", index + 1, op->name);
    return op->values[index] ? (float)json_real_value(op->values[index]) : fallback;
}

static mc_shape shape_at(const mc_keras_bound *op, int index) {
    mc_shape shape = {0};
    size_t count = mc_keras_json_count(op->values[index]);
    if (count > MC_MAX_RANK)
        mc_keras_refuse(op->call->layer, "a tensor may have at most %d axes", MC_MAX_RANK);
    for (size_t i = 0; i < count && i < MC_MAX_RANK; i++) {
        json_t *size = mc_keras_json_item(op->values[index], i);
        shape.dims[shape.rank++] = json_is_null(size) ? MC_DYNAMIC : to_integer(op, size);
    }
    return shape;
}

static int axis_at(const mc_keras_bound *op, int index, int64_t fallback) {
    return mc_keras_axis(op->call, op->x, integer_at(op, index, fallback));
}

/* None stands for all. */
static unsigned axes_at(const mc_keras_bound *op, int index) {
    return op->values[index] ? mc_keras_axes(op->call, op->x, op->values[index])
                             : mc_keras_axis_range(0, mc_keras_rank(op->call, op->x));
}

static mc_value function(const mc_keras_bound *op) {
    return mc_keras_apply_function(op->call, op->name, op->x);
}

static mc_value binary(const mc_keras_bound *op) {
    if (json_is_real(op->values[1]) && op->variant == MC_MULTIPLY)
        mc_keras_note_rescaling(op->call, real_at(op, 1, 1));
    if (json_is_real(op->values[1]) && op->variant == MC_DIVIDE)
        mc_keras_note_rescaling(op->call, 1 / real_at(op, 1, 1));
    return mc_graph_binary(op->call->graph, (mc_binary_kind)op->variant, op->x, tensor_at(op, 1));
}

static mc_value logical(const mc_keras_bound *op) {
    mc_value other = mc_keras_differs(op->call, tensor_at(op, 1), 0);
    return mc_graph_binary(op->call->graph, (mc_binary_kind)op->variant, mc_keras_differs(op->call, op->x, 0),
                           other);
}

static mc_value negated(const mc_keras_bound *op) {
    return mc_keras_not(op->call, binary(op));
}

static mc_value greater(const mc_keras_bound *op) {
    return mc_graph_binary(op->call->graph, MC_LESS, tensor_at(op, 1), op->x);
}

static mc_value at_most(const mc_keras_bound *op) {
    return mc_keras_not(op->call, greater(op));
}

static mc_value where(const mc_keras_bound *op) {
    mc_value then = tensor_at(op, 1);
    return mc_keras_where(op->call, op->x, then, tensor_at(op, 2));
}

static mc_value matmul(const mc_keras_bound *op) {
    mc_value sides[2] = {op->x, tensor_at(op, 1)};
    for (int i = 0; i < 2; i++)
        if (mc_keras_json_truth(op->values[2 + i]))
            sides[i] = mc_graph_move_axis(op->call->graph, sides[i], -1, -2);
    return mc_graph_matmul(op->call->graph, sides[0], sides[1]);
}

static mc_value reduce(const mc_keras_bound *op) {
    return mc_graph_reduce(op->call->graph, op->x, (mc_reduction)op->variant, axes_at(op, 1),
                           mc_keras_json_truth(op->values[2]));
}

static mc_value reduce_truth(const mc_keras_bound *op) {
    mc_keras_bound truth = *op;
    truth.x = mc_keras_differs(op->call, op->x, 0);
    return reduce(&truth);
}

/* The variant says whether to take the root, for the standard deviation. */
static mc_value variance(const mc_keras_bound *op) {
    mc_keras_bound squares = *op;
    mc_value spread = mc_graph_center(op->call->graph, op->x, axes_at(op, 1));
    squares.x = mc_graph_binary(op->call->graph, MC_MULTIPLY, spread, spread);
    squares.variant = MC_REDUCE_MEAN;
    return op->variant ? mc_keras_function(op->call, MC_SQRT, reduce(&squares)) : reduce(&squares);
}

static mc_value softmax(const mc_keras_bound *op) {
    if (json_is_null(json_object_get(op->call->layer->config, "axis")))
        return mc_keras_refuse(op->call->layer, "a softmax over all axes mixes the batch; give it an axis");
    return mc_graph_softmax(op->call->graph, op->x, axis_at(op, 1, -1), (mc_softmax_kind)op->variant);
}

static mc_value l2_normalize(const mc_keras_bound *op) {
    return mc_keras_l2_normalize(op->call, op->x, axes_at(op, 1), real_at(op, 2, 1e-12F));
}

static mc_value clip(const mc_keras_bound *op) {
    mc_value raised = mc_keras_with_optional(op->call, MC_MAXIMUM, op->x, tensor_at(op, 1));
    return mc_keras_with_optional(op->call, MC_MINIMUM, raised, tensor_at(op, 2));
}

static mc_value relu(const mc_keras_bound *op) {
    return mc_keras_relu(op->call, op->x, real_at(op, 1, 0), real_at(op, 2, INFINITY), real_at(op, 3, 0));
}

static mc_value leaky_relu(const mc_keras_bound *op) {
    return mc_keras_relu(op->call, op->x, real_at(op, 1, 0.2F), INFINITY, 0);
}

static mc_value elu(const mc_keras_bound *op) {
    return mc_graph_activation(op->call->graph, op->x, (mc_activation){MC_ELU, real_at(op, 1, 1), 1});
}

/* alpha elu(x / alpha) */
static mc_value celu(const mc_keras_bound *op) {
    float alpha = real_at(op, 1, 1);
    if (alpha <= 0)
        return mc_keras_refuse(op->call->layer, "the alpha of celu must be more than 0");
    mc_value scaled = mc_keras_with_number(op->call, MC_DIVIDE, op->x, alpha);
    return mc_graph_activation(op->call->graph, scaled, (mc_activation){MC_ELU, 1, alpha});
}

static mc_value soft_shrink(const mc_keras_bound *op) {
    return mc_keras_soft_shrink(op->call, op->x, real_at(op, 1, 0.5F));
}

static mc_value hard_shrink(const mc_keras_bound *op) {
    return mc_graph_binary(op->call->graph, MC_GATE, op->x, soft_shrink(op));
}

static mc_value squareplus(const mc_keras_bound *op) {
    return mc_keras_squareplus(op->call, op->x, real_at(op, 1, 4));
}

static mc_value glu(const mc_keras_bound *op) {
    return mc_keras_glu(op->call, op->x, axis_at(op, 1, -1));
}

/* keras.ops.gelu approximates by default, and TensorFlow's does not. */
static mc_value gelu(const mc_keras_bound *op) {
    bool approximate =
        op->values[1] ? mc_keras_json_truth(op->values[1]) : op->call->version >= MC_KERAS(3, 0);
    return mc_keras_function(op->call, approximate ? MC_GELU_TANH : MC_GELU, op->x);
}

static mc_value dropout(const mc_keras_bound *op) {
    op->call->layer->reader->past_dropout = true;
    return mc_graph_dropout(op->call->graph, op->x, MC_DROPOUT_PLAIN, real_at(op, 1, -1), 0);
}

/* A cast to the tensor's own dtype returns that tensor, and so its mask. */
static mc_value cast(const mc_keras_bound *op) {
    mc_keras_call *call = op->call;
    if (call->output_dtype == op->operand_dtype)
        call->output_mask = call->mask;
    call->output_source = call->inputs[0].source;
    return mc_keras_cast(call->graph, op->x, op->operand_dtype, call->output_dtype);
}

static mc_value fill_like(const mc_keras_bound *op) {
    return mc_keras_fill_like(op->call, op->x, (float)op->variant);
}

static mc_value shape_of(const mc_keras_bound *op) {
    mc_shape shape = mc_graph_shape(op->call->graph, op->x);
    float sizes[MC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        sizes[axis] = (float)mc_keras_fixed_dim(op->call, op->x, axis);
    return mc_graph_constant(op->call->graph, MC_SHAPE(shape.rank), sizes);
}

static mc_value reshape(const mc_keras_bound *op) {
    return mc_graph_reshape(op->call->graph, op->x, shape_at(op, 1));
}

static mc_value broadcast(const mc_keras_bound *op) {
    mc_shape shape = shape_at(op, 1);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis == 0 || shape.dims[axis] == MC_DYNAMIC)
            shape.dims[axis] = 1;
    return mc_graph_binary(op->call->graph, MC_ADD, op->x, mc_graph_fill(op->call->graph, shape, 0));
}

static mc_value expand(const mc_keras_bound *op) {
    mc_shape axes = shape_at(op, 1);
    if (axes.rank != 1)
        return mc_keras_refuse(op->call->layer, "add one axis at a time");
    return mc_keras_expand(op->call, op->x, axes.dims[0]);
}

/* Without axes it leaves the batch alone, whose size is 1 only here. */
static mc_value squeeze(const mc_keras_bound *op) {
    unsigned axes = mc_keras_axes(op->call, op->x, op->values[1]);
    for (int axis = 1; !op->values[1] && axis < mc_keras_rank(op->call, op->x); axis++)
        axes |= (unsigned)(mc_keras_dim(op->call, op->x, axis) == 1) << axis;
    return mc_keras_squeeze(op->call, op->x, axes);
}

static mc_value transpose(const mc_keras_bound *op) {
    return mc_keras_permute(op->call, op->x, shape_at(op, 1));
}

static mc_value swap_axes(const mc_keras_bound *op) {
    mc_shape order = {mc_keras_rank(op->call, op->x), {0, 1, 2, 3, 4, 5, 6, 7}};
    order.dims[axis_at(op, 1, 0)] = axis_at(op, 2, 0);
    order.dims[axis_at(op, 2, 0)] = axis_at(op, 1, 0);
    return mc_keras_permute(op->call, op->x, order);
}

static mc_value move_axis(const mc_keras_bound *op) {
    return mc_graph_move_axis(op->call->graph, op->x, axis_at(op, 1, 0), axis_at(op, 2, 0));
}

static mc_value flip(const mc_keras_bound *op) {
    mc_value y = op->x;
    for (unsigned axes = axes_at(op, 1); axes; axes &= axes - 1)
        y = mc_keras_flip(op->call, y, __builtin_ctz(axes));
    return y;
}

static mc_value concatenate(const mc_keras_bound *op) {
    return mc_keras_concatenate_inputs(op->call, axis_at(op, 1, 0));
}

static mc_value stack(const mc_keras_bound *op) {
    mc_keras_call *call = op->call;
    int64_t axis = integer_at(op, 1, 0);
    for (size_t i = 0; i < call->input_count; i++)
        call->inputs[i].value = mc_keras_expand(call, call->inputs[i].value, axis);
    return mc_keras_concatenate_inputs(call, mc_keras_axis(call, call->inputs[0].value, axis));
}

/* Into equal parts, or by a list: of the parts' sizes in TensorFlow, and of the cuts in Keras 3. */
static mc_value split(const mc_keras_bound *op) {
    int axis = axis_at(op, 2, 0);
    json_t *list = json_is_array(op->values[1]) ? op->values[1] : NULL;
    bool cuts = op->call->version >= MC_KERAS(3, 0);
    int64_t size = mc_keras_fixed_dim(op->call, op->x, axis), start = 0;
    int64_t count = list ? (int64_t)json_array_size(list) + cuts : integer_at(op, 1, 0);
    if (count < 1 || count > size || (!list && size % count))
        return mc_keras_refuse(op->call->layer, "can't split an axis of size %jd into %jd parts",
                               (intmax_t)size, (intmax_t)count);
    json_t *parts = json_array();
    for (int64_t i = 0; i < count && mc_keras_spend(op->call->layer->reader, 1); i++) {
        int64_t end = i == count - 1 ? size
                      : list         ? to_integer(op, json_array_get(list, (size_t)i)) + (cuts ? 0 : start)
                                     : start + size / count;
        if (end <= start)
            mc_keras_refuse(op->call->layer, "give the size of each part but the last");
        json_array_append_new(parts, mc_keras_pack((mc_keras_tensor){
                                         .value = mc_graph_slice(op->call->graph, op->x, axis, start, end, 1),
                                         .dtype = op->call->output_dtype}));
        start = end;
    }
    return mc_keras_forward_outputs(op->call, parts);
}

static mc_value pad(const mc_keras_bound *op) {
    const char *mode = json_is_string(op->values[2]) ? json_string_value(op->values[2]) : "?";
    if (op->values[2] && strcasecmp(mode, "constant") != 0)
        return mc_keras_refuse(op->call->layer,
                               "padding by '%.20s' is not supported; pad the input in the client", mode);
    mc_value y = op->x;
    for (int axis = 0; axis < mc_keras_rank(op->call, op->x); axis++) {
        const json_t *pair = json_array_get(op->values[1], (size_t)axis);
        int64_t before = to_integer(op, json_array_get(pair, 0)),
                after = to_integer(op, json_array_get(pair, 1));
        if (before || after)
            y = mc_graph_pad(op->call->graph, y, axis, before, after, real_at(op, 3, 0));
    }
    return y;
}

/* Whether the argument is absent, or one of `words`. */
static bool is_among(const mc_keras_bound *op, int index, const char *words) {
    const json_t *value = op->values[index];
    return !value || (json_is_string(value) && mc_keras_among(json_string_value(value), words));
}

static mc_value bias_add(const mc_keras_bound *op) {
    if (!is_among(op, 2, "NWC NHWC NDHWC"))
        return mc_keras_refuse(op->call->layer, "bias_add needs its channels last");
    return binary(op);
}

static mc_value resize(const mc_keras_bound *op) {
    mc_shape size = shape_at(op, 1);
    if (size.rank != 2 || !is_among(op, 2, "bilinear nearest") || !is_among(op, 3, "channels_last") ||
        !mc_keras_is_float(op->operand_dtype))
        return mc_keras_refuse(op->call->layer, "resize needs floats with their channels last, a fixed size, "
                                                "and the method 'bilinear' or 'nearest'");
    mc_keras_expect_rank(op->call, op->x, 4);
    op->call->output_source = op->call->inputs[0].source;
    return mc_keras_resize(op->call, op->x, size.dims[0], size.dims[1],
                           is_among(op, 2, "bilinear") ? MC_RESIZE_LINEAR : MC_RESIZE_FLOOR);
}

static bool is_ellipsis(const json_t *index) {
    return !strcmp(mc_keras_json_text(index, "class_name", ""), "__ellipsis__");
}

static mc_value take_slice(const mc_keras_bound *op, mc_value x, int axis, json_t *index) {
    json_t *range = json_object_get(index, "config") ? json_object_get(index, "config") : index;
    json_t *start = mc_keras_json_get(range, "start"), *stop = mc_keras_json_get(range, "stop"),
           *stride = mc_keras_json_get(range, "step");
    if (!start && !stop && !stride)
        return x;
    int64_t step = stride ? to_integer(op, stride) : 1;
    return mc_graph_slice(op->call->graph, x, axis,
                          start      ? to_integer(op, start)
                          : step < 0 ? -1
                                     : 0,
                          stop       ? to_integer(op, stop)
                          : step < 0 ? INT64_MIN
                                     : INT64_MAX,
                          step);
}

/* x[...] with numbers, slices, None and an ellipsis. */
static mc_value get_item(const mc_keras_bound *op) {
    mc_value y = op->x;
    int axis = 0;
    size_t count = mc_keras_json_count(op->values[1]);
    if (count > MAX_INDICES)
        return mc_keras_refuse(op->call->layer, "it has %zu indices; the limit is %d", count, MAX_INDICES);
    for (size_t i = 0; i < count && y; i++) {
        json_t *index = mc_keras_json_item(op->values[1], i);
        if (json_is_null(index)) {
            y = mc_keras_expand(op->call, y, axis++);
        } else if (is_ellipsis(index)) {
            axis = mc_keras_rank(op->call, y);
            for (size_t later = i + 1; later < count && axis > 0; later++)
                axis -= !json_is_null(mc_keras_json_item(op->values[1], later));
        } else if (json_is_object(index)) {
            y = take_slice(op, y, mc_keras_axis(op->call, y, axis++), index);
        } else {
            y = mc_keras_pick(op->call, y, mc_keras_axis(op->call, y, axis), to_integer(op, index));
        }
    }
    return y;
}

static const mc_keras_operation operations[] = {
    {"add add_v2", {FIRST, SECOND}, binary, MC_ADD},
    {"subtract sub", {FIRST, SECOND}, binary, MC_SUBTRACT},
    {"multiply mul", {FIRST, SECOND}, binary, MC_MULTIPLY},
    {"divide true_divide truediv real_div realdiv", {FIRST, SECOND}, binary, MC_DIVIDE},
    {"power pow", {FIRST, SECOND}, binary, MC_POWER},
    {"maximum", {FIRST, SECOND}, binary, MC_MAXIMUM},
    {"minimum", {FIRST, SECOND}, binary, MC_MINIMUM},
    {"logical_or", {FIRST, SECOND}, logical, MC_MAXIMUM},
    {"logical_and", {FIRST, SECOND}, logical, MC_MINIMUM},
    {"equal eq", {FIRST " self", SECOND " other"}, binary, MC_EQUAL},
    {"not_equal ne", {FIRST " self", SECOND " other"}, negated, MC_EQUAL},
    {"less", {FIRST, SECOND}, binary, MC_LESS},
    {"greater_equal", {FIRST, SECOND}, negated, MC_LESS},
    {"greater", {FIRST, SECOND}, .translate = greater},
    {"less_equal", {FIRST, SECOND}, .translate = at_most},
    {"where", {"condition", "x x1", SECOND}, .translate = where},
    {"matmul", {FIRST, SECOND, "transpose_a", "transpose_b"}, .translate = matmul},
    {"sum reduce_sum", {FIRST, "axis", "keepdims"}, reduce, MC_REDUCE_SUM},
    {"mean reduce_mean", {FIRST, "axis", "keepdims"}, reduce, MC_REDUCE_MEAN},
    {"average", {FIRST, "axis"}, reduce, MC_REDUCE_MEAN},
    {"max amax reduce_max", {FIRST, "axis", "keepdims"}, reduce, MC_REDUCE_MAX},
    {"min amin reduce_min", {FIRST, "axis", "keepdims"}, reduce, MC_REDUCE_MIN},
    {"any reduce_any", {FIRST, "axis", "keepdims"}, reduce_truth, MC_REDUCE_MAX},
    {"all reduce_all", {FIRST, "axis", "keepdims"}, reduce_truth, MC_REDUCE_MIN},
    {"var reduce_variance", {FIRST, "axis", "keepdims"}, variance, false},
    {"std reduce_std", {FIRST, "axis", "keepdims"}, variance, true},
    {"softmax", {FIRST, "axis"}, softmax, MC_SOFTMAX},
    {"log_softmax", {FIRST, "axis"}, softmax, MC_LOG_SOFTMAX},
    {"l2_normalize", {FIRST, "axis", "epsilon"}, .translate = l2_normalize},
    {"clip clip_by_value", {FIRST, "x_min clip_value_min", "x_max clip_value_max"}, .translate = clip},
    {"re_lu", {FIRST, "negative_slope", "max_value", "threshold"}, .translate = relu},
    {"leaky_relu", {FIRST, "negative_slope alpha"}, .translate = leaky_relu},
    {"elu", {FIRST, "alpha"}, .translate = elu},
    {"celu", {FIRST, "alpha"}, .translate = celu},
    {"soft_shrink", {FIRST, "threshold"}, .translate = soft_shrink},
    {"hard_shrink", {FIRST, "threshold"}, .translate = hard_shrink},
    {"squareplus", {FIRST, "b"}, .translate = squareplus},
    {"glu", {FIRST, "axis"}, .translate = glu},
    {"gelu", {FIRST, "approximate"}, .translate = gelu},
    {"dropout", {FIRST, "rate"}, .translate = dropout},
    {"cast convert_to_tensor", {FIRST, "dtype"}, .translate = cast},
    {"zeros_like", {FIRST, "dtype"}, fill_like, 0},
    {"ones_like", {FIRST, "dtype"}, fill_like, 1},
    {"shape", {FIRST, "out_type"}, .translate = shape_of},
    {"reshape", {FIRST, "newshape shape"}, .translate = reshape},
    {"broadcast_to", {FIRST, "shape"}, .translate = broadcast},
    {"expand_dims", {FIRST, "axis"}, .translate = expand},
    {"squeeze", {FIRST, "axis"}, .translate = squeeze},
    {"transpose", {FIRST, "axes perm"}, .translate = transpose},
    {"swapaxes", {FIRST, "axis1", "axis2"}, .translate = swap_axes},
    {"moveaxis", {FIRST, "source", "destination"}, .translate = move_axis},
    {"flip reverse", {FIRST, "axis"}, .translate = flip},
    {"concatenate concat", {FIRST, "axis"}, .translate = concatenate},
    {"stack", {FIRST, "axis"}, .translate = stack},
    {"split", {FIRST, "indices_or_sections num_or_size_splits", "axis"}, .translate = split},
    {"pad", {FIRST, "pad_width paddings", "mode", "constant_values"}, .translate = pad},
    {"bias_add", {FIRST, "bias", "data_format"}, bias_add, MC_ADD},
    {"resize", {"images image", "size", "interpolation method", "data_format"}, .translate = resize},
    {"get_item getitem", {FIRST, "key slice_spec"}, .translate = get_item},
};

static const mc_keras_operation one_tensor = {"", {FIRST}, .translate = function};

const mc_keras_operation *mc_keras_find_operation(const char *name) {
    for (size_t i = 0; i < MC_COUNT(operations); i++)
        if (mc_keras_among(name, operations[i].names))
            return &operations[i];
    return mc_keras_is_function(name) ? &one_tensor : NULL;
}

bool mc_keras_is_elementwise(const mc_keras_operation *operation) {
    return operation == &one_tensor || operation->translate == binary;
}
