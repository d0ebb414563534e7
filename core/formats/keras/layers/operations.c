/* Functions that a model applies outside any layer: keras.ops in Keras 3, and TensorFlow's in Keras 2. One
 * table serves both, by the function's name in snake case. Functions of one tensor are in activations.c. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/graph/numbers.h"

enum { MAX_PARAMETERS = 4, MAX_INDICES = 2 * MC_MAX_RANK };

/* A call with its arguments in the order of the operation's parameters. One not given is NULL. */
typedef struct {
    mc_keras_call *call;
    const char *name;
    int variant;
    mc_value x; /* the first argument */
    json_t *values[MAX_PARAMETERS];
    mc_keras_dtype operand_dtype;
} bound;

typedef struct {
    const char *names;
    const char *parameters[MAX_PARAMETERS]; /* each with all the names that it goes by */
    mc_value (*translate)(const bound *op);
    int variant;
} operation;

#define FIRST "x x1 a input inputs tensor features logits input_tensor t value values xs condition variable"
#define SECOND "x2 y b"

static mc_value tensor_at(const bound *op, int index) {
    return mc_keras_unpack(op->call->layer, op->values[index]).value;
}

/* A size may have been computed from a tensor's shape, and is then a constant of the graph. */
static int64_t to_integer(const bound *op, json_t *value) {
    mc_value tensor = json_is_integer(value) ? mc_keras_unpack(op->call->layer, value).value : MC_NO_VALUE;
    const float *data = tensor ? mc_graph_data(op->call->graph, tensor) : NULL;
    if (data && mc_keras_rank(op->call, tensor) == 0 && fabsf(*data) <= (float)MC_KERAS_MAX_INTEGER)
        return (int64_t)*data;
    return mc_keras_to_integer(op->call->layer, value, "a size, an axis or an index");
}

static int64_t integer_at(const bound *op, int index, int64_t fallback) {
    return op->values[index] ? to_integer(op, op->values[index]) : fallback;
}

static float real_at(const bound *op, int index, float fallback) {
    if (op->values[index] && !json_is_real(op->values[index]))
        mc_keras_refuse(op->call->layer, "argument %d of %s must be a number", index + 1, op->name);
    return op->values[index] ? (float)json_real_value(op->values[index]) : fallback;
}

static mc_shape shape_at(const bound *op, int index) {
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

static int axis_at(const bound *op, int index, int64_t fallback) {
    return mc_keras_axis(op->call, op->x, integer_at(op, index, fallback));
}

/* None stands for all. */
static unsigned axes_at(const bound *op, int index) {
    return op->values[index] ? mc_keras_axes(op->call, op->x, op->values[index])
                             : mc_keras_axis_range(0, mc_keras_rank(op->call, op->x));
}

static mc_value function(const bound *op) {
    return mc_keras_apply_function(op->call, op->name, op->x);
}

static mc_value binary(const bound *op) {
    return mc_graph_binary(op->call->graph, (mc_binary_kind)op->variant, op->x, tensor_at(op, 1));
}

static mc_value logical(const bound *op) {
    mc_value other = mc_keras_differs(op->call, tensor_at(op, 1), 0);
    return mc_graph_binary(op->call->graph, (mc_binary_kind)op->variant, mc_keras_differs(op->call, op->x, 0),
                           other);
}

static mc_value negated(const bound *op) {
    return mc_keras_not(op->call, binary(op));
}

static mc_value greater(const bound *op) {
    return mc_graph_binary(op->call->graph, MC_LESS, tensor_at(op, 1), op->x);
}

static mc_value at_most(const bound *op) {
    return mc_keras_not(op->call, greater(op));
}

static mc_value where(const bound *op) {
    mc_value then = tensor_at(op, 1);
    return mc_keras_where(op->call, op->x, then, tensor_at(op, 2));
}

static mc_value matmul(const bound *op) {
    mc_value sides[2] = {op->x, tensor_at(op, 1)};
    for (int i = 0; i < 2; i++)
        if (mc_keras_json_truth(op->values[2 + i]))
            sides[i] = mc_graph_move_axis(op->call->graph, sides[i], -1, -2);
    return mc_graph_matmul(op->call->graph, sides[0], sides[1]);
}

static mc_value reduce(const bound *op) {
    return mc_graph_reduce(op->call->graph, op->x, (mc_reduction)op->variant, axes_at(op, 1),
                           mc_keras_json_truth(op->values[2]));
}

static mc_value reduce_truth(const bound *op) {
    bound truth = *op;
    truth.x = mc_keras_differs(op->call, op->x, 0);
    return reduce(&truth);
}

static mc_value softmax(const bound *op) {
    if (json_is_null(json_object_get(op->call->layer->config, "axis")))
        return mc_keras_refuse(op->call->layer, "a softmax over all axes mixes the batch; give it an axis");
    return mc_graph_softmax(op->call->graph, op->x, axis_at(op, 1, -1), (mc_softmax_kind)op->variant);
}

static mc_value l2_normalize(const bound *op) {
    return mc_keras_l2_normalize(op->call, op->x, axes_at(op, 1), real_at(op, 2, 1e-12F));
}

static mc_value clip(const bound *op) {
    mc_value raised = mc_keras_with_optional(op->call, MC_MAXIMUM, op->x, tensor_at(op, 1));
    return mc_keras_with_optional(op->call, MC_MINIMUM, raised, tensor_at(op, 2));
}

static mc_value relu(const bound *op) {
    return mc_keras_relu(op->call, op->x, real_at(op, 1, 0), real_at(op, 2, INFINITY), real_at(op, 3, 0));
}

static mc_value leaky_relu(const bound *op) {
    return mc_keras_relu(op->call, op->x, real_at(op, 1, 0.2F), INFINITY, 0);
}

static mc_value elu(const bound *op) {
    return mc_graph_activation(op->call->graph, op->x, (mc_activation){MC_ELU, real_at(op, 1, 1), 1});
}

/* alpha elu(x / alpha) */
static mc_value celu(const bound *op) {
    float alpha = real_at(op, 1, 1);
    if (alpha <= 0)
        return mc_keras_refuse(op->call->layer, "the alpha of celu must be more than 0");
    mc_value scaled = mc_keras_with_number(op->call, MC_DIVIDE, op->x, alpha);
    return mc_graph_activation(op->call->graph, scaled, (mc_activation){MC_ELU, 1, alpha});
}

static mc_value soft_shrink(const bound *op) {
    return mc_keras_soft_shrink(op->call, op->x, real_at(op, 1, 0.5F));
}

static mc_value hard_shrink(const bound *op) {
    return mc_graph_binary(op->call->graph, MC_GATE, op->x, soft_shrink(op));
}

static mc_value squareplus(const bound *op) {
    return mc_keras_squareplus(op->call, op->x, real_at(op, 1, 4));
}

static mc_value glu(const bound *op) {
    return mc_keras_glu(op->call, op->x, axis_at(op, 1, -1));
}

/* keras.ops.gelu approximates by default, and TensorFlow's does not. */
static mc_value gelu(const bound *op) {
    bool approximate =
        op->values[1] ? mc_keras_json_truth(op->values[1]) : op->call->version >= MC_KERAS(3, 0);
    return mc_keras_function(op->call, approximate ? MC_GELU_TANH : MC_GELU, op->x);
}

static mc_value dropout(const bound *op) {
    op->call->layer->reader->past_dropout = true;
    return mc_graph_dropout(op->call->graph, op->x, MC_DROPOUT_PLAIN, real_at(op, 1, -1), 0);
}

/* A cast to the tensor's own dtype returns that tensor, and so its mask. */
static mc_value cast(const bound *op) {
    mc_keras_call *call = op->call;
    if (call->output_dtype == op->operand_dtype)
        call->output_mask = call->mask;
    return mc_keras_cast(call->graph, op->x, op->operand_dtype, call->output_dtype);
}

static mc_value fill_like(const bound *op) {
    return mc_keras_fill_like(op->call, op->x, (float)op->variant);
}

static mc_value shape_of(const bound *op) {
    mc_shape shape = mc_graph_shape(op->call->graph, op->x);
    float sizes[MC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        sizes[axis] = (float)mc_keras_fixed_dim(op->call, op->x, axis);
    return mc_graph_constant(op->call->graph, MC_SHAPE(shape.rank), sizes);
}

static mc_value reshape(const bound *op) {
    return mc_graph_reshape(op->call->graph, op->x, shape_at(op, 1));
}

static mc_value broadcast(const bound *op) {
    mc_shape shape = shape_at(op, 1);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis == 0 || shape.dims[axis] == MC_DYNAMIC)
            shape.dims[axis] = 1;
    return mc_graph_binary(op->call->graph, MC_ADD, op->x, mc_graph_fill(op->call->graph, shape, 0));
}

static mc_value expand(const bound *op) {
    mc_shape axes = shape_at(op, 1);
    if (axes.rank != 1)
        return mc_keras_refuse(op->call->layer, "add one axis at a time");
    return mc_keras_expand(op->call, op->x, axes.dims[0]);
}

/* Without axes it leaves the batch alone, whose size is 1 only here. */
static mc_value squeeze(const bound *op) {
    unsigned axes = mc_keras_axes(op->call, op->x, op->values[1]);
    for (int axis = 1; !op->values[1] && axis < mc_keras_rank(op->call, op->x); axis++)
        axes |= (unsigned)(mc_keras_dim(op->call, op->x, axis) == 1) << axis;
    return mc_keras_squeeze(op->call, op->x, axes);
}

static mc_value transpose(const bound *op) {
    return mc_keras_permute(op->call, op->x, shape_at(op, 1));
}

static mc_value swap_axes(const bound *op) {
    mc_shape order = {mc_keras_rank(op->call, op->x), {0, 1, 2, 3, 4, 5, 6, 7}};
    order.dims[axis_at(op, 1, 0)] = axis_at(op, 2, 0);
    order.dims[axis_at(op, 2, 0)] = axis_at(op, 1, 0);
    return mc_keras_permute(op->call, op->x, order);
}

static mc_value flip(const bound *op) {
    mc_value y = op->x;
    for (unsigned axes = axes_at(op, 1); axes; axes &= axes - 1)
        y = mc_keras_flip(op->call, y, __builtin_ctz(axes));
    return y;
}

static mc_value concatenate(const bound *op) {
    return mc_keras_concatenate_inputs(op->call, axis_at(op, 1, 0));
}

static mc_value stack(const bound *op) {
    mc_keras_call *call = op->call;
    int64_t axis = integer_at(op, 1, 0);
    for (size_t i = 0; i < call->input_count; i++)
        call->inputs[i].value = mc_keras_expand(call, call->inputs[i].value, axis);
    return mc_keras_concatenate_inputs(call, mc_keras_axis(call, call->inputs[0].value, axis));
}

/* Into equal parts, or by a list: of the parts' sizes in TensorFlow, and of the cuts in Keras 3. */
static mc_value split(const bound *op) {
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

static mc_value pad(const bound *op) {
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

static bool is_ellipsis(const json_t *index) {
    return !strcmp(mc_keras_json_text(index, "class_name", ""), "__ellipsis__");
}

static mc_value take_slice(const bound *op, mc_value x, int axis, json_t *index) {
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
static mc_value get_item(const bound *op) {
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

static const operation operations[] = {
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
    {"flip reverse", {FIRST, "axis"}, .translate = flip},
    {"concatenate concat", {FIRST, "axis"}, .translate = concatenate},
    {"stack", {FIRST, "axis"}, .translate = stack},
    {"split", {FIRST, "indices_or_sections num_or_size_splits", "axis"}, .translate = split},
    {"pad", {FIRST, "pad_width paddings", "mode", "constant_values"}, .translate = pad},
    {"get_item getitem", {FIRST, "key slice_spec"}, .translate = get_item},
};

static const operation one_tensor = {"", {FIRST}, .translate = function};

static const operation *find_operation(const char *name) {
    for (size_t i = 0; i < MC_COUNT(operations); i++)
        if (mc_keras_among(name, operations[i].names))
            return &operations[i];
    return mc_keras_is_function(name) ? &one_tensor : NULL;
}

bool mc_keras_is_operation(const char *type) {
    /* A user's dropout layer may lack `trainable` too, if its get_config does not call Keras's. */
    return strcmp(type, "Dropout") != 0 && find_operation(mc_keras_snake_case(type).text);
}

/* "math.reduce_mean" in a TFOpLambda, "AddV2" in the node of a TensorFlowOpLayer, or Keras 3's class. */
static const char *full_name(const mc_keras_layer *layer) {
    const char *node = mc_keras_json_text(json_object_get(layer->config, "node_def"), "op", layer->type);
    return mc_keras_json_text(layer->config, "function", node);
}

static mc_keras_name short_name(const mc_keras_layer *layer) {
    const char *dot = strrchr(full_name(layer), '.');
    return mc_keras_snake_case(dot ? dot + 1 : full_name(layer));
}

/* tf.sparse.add and tf.experimental.numpy.split are not the functions that their last names suggest. */
static bool has_known_module(const char *name) {
    static const char modules[] = "math nn linalg __operators__ compat.v1 compat.v1.math compat.v1.nn";
    const char *dot = strrchr(name, '.');
    if (!dot)
        return true;
    char module[40];
    snprintf(module, sizeof module, "%.*s", (int)(dot - name), name);
    return mc_keras_among(module, modules);
}

void mc_keras_prepare_operation(mc_keras_layer *layer) {
    const operation *found = find_operation(short_name(layer).text);
    /* A raw node keeps its options as protocol buffers, so only those without any are read. */
    bool raw = json_object_get(layer->config, "node_def");
    if (!found || (raw && found != &one_tensor && found->translate != binary) ||
        !has_known_module(full_name(layer)))
        mc_keras_refuse(layer, "the function %.80s is not supported; docs/keras.md lists those that are",
                        full_name(layer));
}

/* For an argument that is none of the operation's parameters. */
static bool is_harmless(const char *key, const json_t *value) {
    if (json_is_null(value) || mc_keras_among(key, "name seed optimize a_is_sparse b_is_sparse"))
        return true;
    return json_is_false(value) &&
           mc_keras_among(key, "adjoint_a adjoint_b grad_a grad_b conjugate sparse ragged");
}

/* Keywords and config entries fill the parameters that no positional argument did. */
static void bind_named(bound *op, const operation *found, json_t *named) {
    const char *key;
    json_t *value;
    json_object_foreach(named, key, value) {
        int index = 0;
        while (index < MAX_PARAMETERS &&
               !(found->parameters[index] && mc_keras_among(key, found->parameters[index])))
            index++;
        if (index < MAX_PARAMETERS && !op->values[index] && !json_is_null(value))
            op->values[index] = value;
        if (index == MAX_PARAMETERS && !is_harmless(key, value))
            mc_keras_refuse(op->call->layer, "the argument %.40s of %s is not supported", key, op->name);
    }
}

/* A raw node has its constants by position, and its tensors in the places between. */
static void bind_raw(bound *op, const json_t *constants) {
    json_t *tensors = json_array_get(op->call->arguments, 0);
    for (size_t index = 0, next = 0; index < 2; index++) {
        op->values[index] = json_object_get(constants, index == 0 ? "0" : "1");
        if (!op->values[index])
            op->values[index] = mc_keras_json_item(tensors, next++);
    }
}

/* The dtype that the operands are promoted to. A plain number takes the tensors' dtype, unless it has a
 * fraction. The condition of `where` is no operand. */
static mc_keras_dtype operand_dtype(const bound *op, const operation *found) {
    mc_keras_dtype dtype = MC_KERAS_BOOL;
    bool has_fraction = false;
    for (int i = found->translate == where ? 1 : 0; i < MAX_PARAMETERS; i++) {
        bool is_operand = i == 0 || mc_keras_among("x2", found->parameters[i]) || found->translate == where;
        for (size_t j = 0; is_operand && j < mc_keras_json_count(op->values[i]); j++) {
            json_t *value = mc_keras_json_item(op->values[i], j);
            if (json_is_integer(value))
                dtype = mc_keras_promote(dtype, mc_keras_unpack(op->call->layer, value).dtype);
            else
                has_fraction |=
                    json_is_array(value) || json_real_value(value) != floor(json_real_value(value));
        }
    }
    bool promotes = op->call->version >= MC_KERAS(3, 0) || dtype == MC_KERAS_BOOL;
    return has_fraction && promotes ? mc_keras_promote(dtype, MC_KERAS_FLOAT32) : dtype;
}

static mc_keras_dtype result_dtype(const bound *op, const operation *found, mc_keras_dtype operands) {
    static const char truths[] = "equal eq not_equal ne less less_equal greater greater_equal logical_and "
                                 "logical_or logical_not any all reduce_any reduce_all";
    mc_keras_dtype dtype = operands;
    if (mc_keras_among("dtype", found->parameters[1]) && op->values[1]) {
        const char *name = mc_keras_dtype_name(op->values[1]);
        if (!mc_keras_parse_dtype(name, &dtype))
            mc_keras_refuse(op->call->layer, "the dtype %.40s is not supported", name ? name : "given");
        return dtype;
    }
    if (mc_keras_among(op->name, truths))
        return MC_KERAS_BOOL;
    if (found->translate == shape_of)
        return MC_KERAS_INT32;
    if (mc_keras_is_float(operands) || found->translate == cast)
        return operands;
    if (mc_keras_among(op->name, "divide true_divide truediv mean average"))
        return MC_KERAS_FLOAT32;
    /* Only this tells x - 128 from x - 128.0. */
    mc_keras_parse_dtype(op->call->layer->result_dtype, &dtype);
    return dtype;
}

static mc_value translate_typed(bound *op, const operation *found) {
    static const char can_overflow[] = "add add_v2 subtract sub multiply mul power pow matmul sum reduce_sum "
                                       "square negative neg abs absolute";
    mc_keras_call *call = op->call;
    op->operand_dtype = operand_dtype(op, found);
    call->output_dtype = result_dtype(op, found, op->operand_dtype);
    if (mc_keras_is_float(call->output_dtype))
        return found->translate(op);
    if (mc_keras_among(op->name, "reduce_mean real_div realdiv reciprocal"))
        return mc_keras_function(call, MC_TRUNCATE, found->translate(op));
    if (!mc_keras_among(op->name, can_overflow))
        return found->translate(op);
    mc_value y = mc_graph_require_exact(call->graph, found->translate(op), op->x);
    if (mc_keras_among("x2", found->parameters[1]))
        y = mc_graph_require_exact(call->graph, y, tensor_at(op, 1));
    if (mc_keras_among(op->name, "power pow")) /* which is computed from logarithms */
        y = mc_graph_round(call->graph, y, MC_ROUND_TO_INTEGER);
    return mc_keras_require_fit(call->graph, y, call->output_dtype);
}

mc_value mc_keras_translate_operation(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_name name = short_name(layer);
    const operation *found = find_operation(name.text);
    bound op = {.call = call, .name = name.text, .variant = found->variant, .x = call->x};
    for (size_t i = 0; i < json_array_size(call->arguments); i++) {
        json_t *value = json_array_get(call->arguments, i);
        if (json_is_null(value))
            continue;
        if (i < MAX_PARAMETERS && found->parameters[i])
            op.values[i] = value;
        else
            return mc_keras_refuse(layer, "argument %zu of %s is not supported", i + 1, op.name);
    }
    bind_named(&op, found, call->keywords);
    if (layer->class == &mc_keras_operation_class) /* Keras 2's config is that of the wrapping layer */
        bind_named(&op, found, layer->config);
    bool raw = json_object_get(layer->config, "node_def");
    if (raw)
        bind_raw(&op, json_object_get(layer->config, "constants"));
    if (raw || !op.x)
        op.x = tensor_at(&op, 0);
    return translate_typed(&op, found);
}

const mc_keras_class mc_keras_operation_class = {"", mc_keras_prepare_operation,
                                                 .translate = mc_keras_translate_operation};
