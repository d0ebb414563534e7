#include "core/formats/keras/layers/activations.h"

#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/formats/keras/layers/tree.h"
#include "core/lowerings/attention.h"

static mc_value clip(mc_keras_call *call, mc_value x, float low, float high) {
    return mc_graph_activation(call->graph, x, (mc_activation){MC_CLIP, low, high});
}

static mc_value softmax(mc_keras_call *call, mc_value x) {
    return mc_graph_softmax(call->graph, x, -1, MC_SOFTMAX);
}

static mc_value log_softmax(mc_keras_call *call, mc_value x) {
    return mc_graph_softmax(call->graph, x, -1, MC_LOG_SOFTMAX);
}

static mc_value negative(mc_keras_call *call, mc_value x) {
    return mc_keras_with_number(call, MC_MULTIPLY, x, -1);
}

static mc_value square(mc_keras_call *call, mc_value x) {
    return mc_graph_binary(call->graph, MC_MULTIPLY, x, x);
}

static mc_value reciprocal(mc_keras_call *call, mc_value x) {
    return mc_graph_binary(call->graph, MC_DIVIDE, mc_graph_scalar(call->graph, 1), x);
}

static mc_value rsqrt(mc_keras_call *call, mc_value x) {
    return reciprocal(call, mc_keras_function(call, MC_SQRT, x));
}

/* log(u) x / (u - 1) for u = 1 + x, in which the rounding of u cancels. */
static mc_value log_one_plus(mc_keras_call *call, mc_value x) {
    mc_value sum = mc_keras_with_number(call, MC_ADD, x, 1),
             rounded = mc_keras_with_number(call, MC_SUBTRACT, sum, 1);
    mc_value correction = mc_graph_binary(call->graph, MC_DIVIDE, x, rounded);
    mc_value y = mc_graph_binary(call->graph, MC_MULTIPLY, mc_keras_function(call, MC_LOG, sum), correction);
    return mc_keras_where(call, mc_keras_differs(call, rounded, 0), y, x);
}

/* tanh(x / 2) (exp(x) + 1), which does not cancel near 0. */
static mc_value exp_minus_one(mc_keras_call *call, mc_value x) {
    mc_value half = mc_keras_function(call, MC_TANH, mc_keras_with_number(call, MC_MULTIPLY, x, 0.5F));
    return mc_graph_binary(call->graph, MC_MULTIPLY, half,
                           mc_keras_with_number(call, MC_ADD, mc_keras_function(call, MC_EXP, x), 1));
}

static mc_value round_up(mc_keras_call *call, mc_value x) {
    return negative(call, mc_keras_function(call, MC_FLOOR, negative(call, x)));
}

static mc_value sign(mc_keras_call *call, mc_value x) {
    mc_value positive = mc_keras_with_number(call, MC_LESS, negative(call, x), 0);
    return mc_graph_binary(call->graph, MC_SUBTRACT, positive, mc_keras_with_number(call, MC_LESS, x, 0));
}

static mc_value log_sigmoid(mc_keras_call *call, mc_value x) {
    return negative(call, mc_keras_function(call, MC_SOFTPLUS, negative(call, x)));
}

static mc_value tanh_shrink(mc_keras_call *call, mc_value x) {
    return mc_graph_binary(call->graph, MC_SUBTRACT, x, mc_keras_function(call, MC_TANH, x));
}

mc_value mc_keras_soft_shrink(mc_keras_call *call, mc_value x, float threshold) {
    return mc_graph_binary(call->graph, MC_SUBTRACT, x, clip(call, x, -threshold, threshold));
}

static mc_value soft_shrink(mc_keras_call *call, mc_value x) {
    return mc_keras_soft_shrink(call, x, 0.5F);
}

static mc_value hard_shrink(mc_keras_call *call, mc_value x) {
    return mc_graph_binary(call->graph, MC_GATE, x, soft_shrink(call, x));
}

/* (x + sqrt(x^2 + b)) / 2 */
mc_value mc_keras_squareplus(mc_keras_call *call, mc_value x, float b) {
    mc_value root = mc_keras_function(call, MC_SQRT, mc_keras_with_number(call, MC_ADD, square(call, x), b));
    return mc_keras_with_number(call, MC_MULTIPLY, mc_graph_binary(call->graph, MC_ADD, x, root), 0.5F);
}

static mc_value squareplus(mc_keras_call *call, mc_value x) {
    return mc_keras_squareplus(call, x, 4);
}

/* 0 below -1, x above 1, and (x + 1)^2 / 4 between. */
static mc_value sparse_plus(mc_keras_call *call, mc_value x) {
    mc_value bend =
        square(call, mc_graph_activation(call->graph, x, (mc_activation){MC_HARD_SIGMOID, 0.5F, 0.5F}));
    mc_value excess = mc_keras_function(call, MC_RELU, mc_keras_with_number(call, MC_SUBTRACT, x, 1));
    return mc_graph_binary(call->graph, MC_ADD, bend, excess);
}

mc_value mc_keras_glu(mc_keras_call *call, mc_value x, int axis) {
    int64_t half = mc_keras_fixed_dim(call, x, axis) / 2;
    mc_value gate =
        mc_keras_function(call, MC_SIGMOID, mc_graph_slice(call->graph, x, axis, half, INT64_MAX, 1));
    return mc_graph_binary(call->graph, MC_MULTIPLY, mc_graph_slice(call->graph, x, axis, 0, half, 1), gate);
}

static mc_value glu(mc_keras_call *call, mc_value x) {
    return mc_keras_glu(call, x, -1);
}

/* Each is one step of the graph, or has a function that composes it. */
typedef struct {
    const char *names;
    mc_activation step;
    mc_value (*compose)(mc_keras_call *call, mc_value x);
} function;

static const function functions[] = {
    {"linear identity stop_gradient", .step = {.kind = MC_IDENTITY}},
    {"relu", .step = {.kind = MC_RELU}},
    {"relu6", .step = {MC_CLIP, 0, 6}},
    {"leaky_relu", .step = {MC_LEAKY_RELU, 0.2F, 0}},
    {"elu celu", .step = {MC_ELU, 1, 1}},
    {"selu", .step = {MC_ELU, 1.6732632423543772F, 1.0507009873554805F}},
    {"gelu", .step = {.kind = MC_GELU}},
    {"sigmoid", .step = {.kind = MC_SIGMOID}},
    {"hard_sigmoid", .step = {MC_HARD_SIGMOID, 1.0F / 6, 0.5F}},
    {"sparse_sigmoid", .step = {MC_HARD_SIGMOID, 0.5F, 0.5F}},
    {"silu swish", .step = {.kind = MC_SILU}},
    {"hard_silu hard_swish", .step = {.kind = MC_HARD_SILU}},
    {"tanh", .step = {.kind = MC_TANH}},
    {"hard_tanh", .step = {MC_CLIP, -1, 1}},
    {"softplus", .step = {.kind = MC_SOFTPLUS}},
    {"softsign", .step = {.kind = MC_SOFTSIGN}},
    {"mish", .step = {.kind = MC_MISH}},
    {"exponential exp", .step = {.kind = MC_EXP}},
    {"log", .step = {.kind = MC_LOG}},
    {"sqrt", .step = {.kind = MC_SQRT}},
    {"erf", .step = {.kind = MC_ERF}},
    {"abs absolute", .step = {.kind = MC_ABS}},
    {"sin", .step = {.kind = MC_SIN}},
    {"cos", .step = {.kind = MC_COS}},
    {"floor", .step = {.kind = MC_FLOOR}},
    {"softmax softmax_v2", .compose = softmax},
    {"log_softmax log_softmax_v2", .compose = log_softmax},
    {"log_sigmoid", .compose = log_sigmoid},
    {"tanh_shrink", .compose = tanh_shrink},
    {"soft_shrink", .compose = soft_shrink},
    {"hard_shrink", .compose = hard_shrink},
    {"squareplus", .compose = squareplus},
    {"sparse_plus", .compose = sparse_plus},
    {"glu", .compose = glu},
    {"negative neg", .compose = negative},
    {"square", .compose = square},
    {"reciprocal", .compose = reciprocal},
    {"rsqrt", .compose = rsqrt},
    {"log1p", .compose = log_one_plus},
    {"expm1", .compose = exp_minus_one},
    {"ceil", .compose = round_up},
    {"sign", .compose = sign},
    {"logical_not", .compose = mc_keras_not},
};

static const function *find_function(const char *name) {
    for (size_t i = 0; i < MC_COUNT(functions); i++)
        if (mc_keras_among(name, functions[i].names))
            return &functions[i];
    return NULL;
}

/* Keras 3 changed the slope of hard_sigmoid. */
static mc_activation step_of(const mc_keras_layer *layer, const function *found) {
    mc_activation step = found->step;
    if (!strcmp(found->names, "hard_sigmoid") && layer->reader->version < MC_KERAS(3, 0))
        step.alpha = 0.2F;
    return step;
}

static mc_value apply(mc_keras_call *call, const function *found, mc_value x) {
    if (found->compose)
        return found->compose(call, x);
    return found->step.kind == MC_IDENTITY ? x
                                           : mc_graph_activation(call->graph, x, step_of(call->layer, found));
}

bool mc_keras_is_function(const char *name) {
    return find_function(name) != NULL;
}

mc_value mc_keras_apply_function(mc_keras_call *call, const char *name, mc_value x) {
    return apply(call, find_function(name), x);
}

/* The layer that stands under `key` in place of a function, or NULL. */
static json_t *layer_entry(const mc_keras_layer *layer, const char *key) {
    json_t *value = json_object_get(layer->config, key);
    return json_is_object(json_object_get(value, "config")) ? value : NULL;
}

/* A file gives a function by its bare name, or with its module. Most versions write the bare name of any
 * function, so a name that this Keras has no activation for is the user's own. */
static bool is_built_in(const mc_keras_layer *layer, const json_t *option, const char *name) {
    static const char keras2[] =
        "linear relu elu selu sigmoid hard_sigmoid tanh softplus softsign exponential "
        "softmax softmax_v2 log_softmax log_softmax_v2 relu6 leaky_relu silu swish";
    static const char only_operations[] =
        "identity stop_gradient exp log sqrt erf abs absolute sin cos floor "
        "negative neg square reciprocal rsqrt logical_not log1p expm1 ceil sign";
    int version = layer->reader->version;
    if (json_object_get(option, "module"))
        return !mc_keras_is_custom(option);
    if (version >= MC_KERAS(3, 0))
        return !mc_keras_among(name, only_operations);
    return mc_keras_among(name, keras2) || (version >= MC_KERAS(2, 4) && !strcmp(name, "gelu")) ||
           (version >= MC_KERAS(2, 12) && !strcmp(name, "mish"));
}

static const function *read_function(mc_keras_layer *layer, const char *key, const char *fallback) {
    /* keras.ops.gelu approximates by default, and keras.activations.gelu does not. */
    static const function approximate_gelu = {"gelu", .step = {.kind = MC_GELU_TANH}};
    const json_t *option = json_object_get(layer->config, key);
    const char *name = mc_keras_json_text(option, "config", NULL);
    if (!name)
        name = mc_keras_text(layer, key, fallback);
    const char *builtin = mc_keras_builtin_for(layer->reader, name);
    const function *found = NULL;
    if (builtin)
        found = find_function(builtin);
    else if (!strcmp(name, "gelu") && mc_keras_among(mc_keras_json_text(option, "module", ""),
                                                     "keras.ops keras.ops.nn keras.src.ops.nn"))
        found = &approximate_gelu;
    else if (is_built_in(layer, option, name))
        found = find_function(name);
    if (!found)
        mc_keras_refuse(
            layer,
            "%s='%.80s' is not supported. If it computes just what a built-in function does, name "
            "that one: {@layer} %.80s=BUILTIN",
            key, builtin ? builtin : name, mc_keras_without_package(name));
    return found ? found : &functions[0];
}

void mc_keras_prepare_activation(mc_keras_layer *layer) {
    if (layer_entry(layer, "activation"))
        mc_keras_add_child(layer, layer_entry(layer, "activation"), "activation", false);
    else
        read_function(layer, "activation", "linear");
}

mc_value mc_keras_activate(mc_keras_call *call, mc_value x) {
    if (call->layer->first_child)
        return mc_keras_apply(call->layer->first_child, (mc_keras_tensor){.value = x}).value;
    return apply(call, read_function(call->layer, "activation", "linear"), x);
}

/* The variant of a layer that is one step of the graph. */
static mc_activation layer_step(mc_keras_layer *layer, mc_activation_kind kind) {
    if (kind == MC_LEAKY_RELU)
        return (mc_activation){
            kind, mc_keras_real(layer, "negative_slope", mc_keras_real(layer, "alpha", 0.3F)), 0};
    if (kind == MC_ELU)
        return (mc_activation){kind, mc_keras_real(layer, "alpha", 1), 1};
    return (mc_activation){kind, mc_keras_real(layer, "theta", 1), 0};
}

static mc_value one_step(mc_keras_call *call) {
    return mc_graph_activation(call->graph, call->x,
                               layer_step(call->layer, (mc_activation_kind)call->layer->class->variant));
}

mc_activation mc_keras_cell_activation(mc_keras_layer *layer, const char *key, const char *fallback) {
    json_t *entry = layer_entry(layer, key);
    if (!entry) {
        const function *found = read_function(layer, key, fallback);
        if (!found->compose)
            return step_of(layer, found);
    }
    for (const mc_keras_class *class = mc_keras_activation_classes; class->names; class ++)
        if (class->translate == one_step && !mc_keras_is_custom(entry) &&
            !strcmp(class->names, mc_keras_json_text(entry, "class_name", ""))) {
            mc_keras_layer inner = *layer;
            inner.config = json_object_get(entry, "config");
            mc_keras_check_options(layer, mc_keras_schema_of(class->names), inner.config);
            return layer_step(&inner, (mc_activation_kind) class->variant);
        }
    mc_keras_refuse(
        layer,
        "its %s is not supported inside a recurrent layer; use one such as 'tanh', 'sigmoid' or 'relu'", key);
    return (mc_activation){.kind = MC_IDENTITY};
}

mc_value mc_keras_relu(mc_keras_call *call, mc_value x, float slope, float ceiling, float threshold) {
    if (threshold == 0 && isinf(ceiling))
        return mc_graph_activation(call->graph, x,
                                   (mc_activation){slope == 0 ? MC_RELU : MC_LEAKY_RELU, slope, 0});
    mc_value y = threshold == 0
                     ? x
                     : mc_graph_activation(call->graph, x, (mc_activation){MC_THRESHOLD_RELU, threshold, 0});
    if (!isinf(ceiling))
        y = clip(call, y, 0, ceiling);
    if (slope == 0)
        return y;
    mc_value below = clip(call, mc_keras_with_number(call, MC_SUBTRACT, x, threshold), -INFINITY, 0);
    return mc_graph_binary(call->graph, MC_ADD, y, mc_keras_with_number(call, MC_MULTIPLY, below, slope));
}

static mc_value relu_layer(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    return mc_keras_relu(call, call->x, mc_keras_real(layer, "negative_slope", 0),
                         mc_keras_real(layer, "max_value", INFINITY), mc_keras_real(layer, "threshold", 0));
}

static mc_value activation_layer(mc_keras_call *call) {
    if (!mc_keras_among(mc_keras_json_text(call->layer->config, "activation", ""), "linear relu relu6"))
        call->output_dtype = call->layer->dtype; /* only these give integers for integers */
    return mc_keras_activate(call, call->x);
}

static void prepare_prelu(mc_keras_layer *layer) {
    mc_keras_declare(layer, "alpha");
}

static mc_value prelu(mc_keras_call *call) {
    unsigned shared = mc_keras_axes(call, call->x, json_object_get(call->layer->config, "shared_axes"));
    mc_shape shape = {0};
    for (int axis = 1; axis < mc_keras_rank(call, call->x); axis++)
        shape.dims[shape.rank++] = shared >> axis & 1 ? 1 : mc_keras_fixed_dim(call, call->x, axis);
    return mc_graph_binary(call->graph, MC_PRELU, call->x, mc_keras_weight(call->layer, "alpha", shape));
}

static void prepare_softmax(mc_keras_layer *layer) {
    if (mc_keras_json_count(json_object_get(layer->config, "axis")) > 1)
        mc_keras_refuse(layer, "a softmax over several axes is not supported; Reshape them into one");
}

/* Before Keras 3.13 a mask of other values than 0 and 1 makes no sense: it scales a huge penalty. */
static mc_value softmax_mask(mc_keras_call *call) {
    bool given = mc_keras_argument(call, "mask");
    /* Keras broadcasts the mask from the right, so one that lacks an axis could never have been applied. */
    if (!given && mc_keras_rank(call, call->mask) != mc_keras_rank(call, call->x))
        return MC_NO_VALUE;
    if (call->mask_dtype == MC_KERAS_BOOL)
        return call->mask;
    if (call->version >= MC_KERAS(3, 13) || mc_keras_flag(call->layer, "robust_masking", false))
        return mc_graph_binary(call->graph, MC_LESS, mc_graph_scalar(call->graph, 0.5F), call->mask);
    return mc_keras_require_truth(call->graph, call->mask, call->mask_dtype);
}

static mc_value softmax_layer(mc_keras_call *call) {
    unsigned axes = mc_keras_axes(call, call->x, json_object_get(call->layer->config, "axis"));
    mc_value allowed = softmax_mask(call);
    if (allowed && call->output_mask == call->mask)
        call->output_mask = allowed;
    return mc_graph_masked_softmax(call->graph, call->x, axes ? __builtin_ctz(axes) : -1, allowed,
                                   allowed && mc_keras_since(call->layer, MC_KERAS(3, 10)));
}

const mc_keras_class mc_keras_activation_classes[] = {
    {"Activation", mc_keras_prepare_activation, activation_layer, .keeps_mask = true},
    {"ReLU", .translate = relu_layer, .keeps_mask = true},
    {"LeakyReLU", NULL, one_step, MC_LEAKY_RELU, true},
    {"ELU", NULL, one_step, MC_ELU, true},
    {"ThresholdedReLU", NULL, one_step, MC_THRESHOLD_RELU, true},
    {"PReLU", prepare_prelu, prelu, .keeps_mask = true},
    {"Softmax", prepare_softmax, softmax_layer, .keeps_mask = true},
    {0},
};
