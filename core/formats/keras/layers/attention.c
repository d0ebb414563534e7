/* Attention, composed of matrix products, a softmax and dropout. Scores are [n, ..., queries, keys]. */
#include <math.h>

#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/lowerings/attention.h"

typedef enum { QUERY, KEY, GATE, VALUE, OUTPUT, PROJECTION_COUNT } projection;

static const struct {
    const char *kernel, *bias;
} weight_names[PROJECTION_COUNT] = {
    [QUERY] = {"query_dense/kernel", "query_dense/bias"},
    [KEY] = {"key_dense/kernel", "key_dense/bias"},
    [GATE] = {"gate_dense/kernel", "gate_dense/bias"},
    [VALUE] = {"value_dense/kernel", "value_dense/bias"},
    [OUTPUT] = {"output_dense/kernel", "output_dense/bias"},
};

/* Either mask may be none. */
static mc_value both(mc_keras_call *call, mc_value first, mc_value second) {
    return first ? mc_keras_with_optional(call, MC_MINIMUM, first, second) : second;
}

static mc_value expand_optional(mc_keras_call *call, mc_value mask, int axis) {
    return mask ? mc_keras_expand(call, mask, axis) : MC_NO_VALUE;
}

static mc_value drop_weights(mc_keras_call *call, mc_value weights) {
    return mc_graph_dropout(call->graph, weights, MC_DROPOUT_PLAIN,
                            mc_keras_dropout_rate(call->layer, "dropout"), 0);
}

enum { MULTI_HEAD, GROUPED_QUERY };

static void prepare_multi_head(mc_keras_layer *layer) {
    for (projection which = QUERY; which < PROJECTION_COUNT; which++) {
        if (which == GATE && !mc_keras_flag(layer, "use_gate", false))
            continue;
        mc_keras_declare(layer, weight_names[which].kernel);
        if (mc_keras_flag(layer, "use_bias", true))
            mc_keras_declare(layer, weight_names[which].bias);
    }
    mc_keras_forbid(layer, "sliding_window", "pass the window as a constant attention_mask");
}

/* Multiplies the last axis of x by a kernel of the shape [inputs..., outputs...], and flattens the outputs.
 */
static mc_value project(mc_keras_call *call, projection which, mc_value x, mc_shape inputs,
                        mc_shape outputs) {
    mc_shape shape = inputs;
    for (int axis = 0; axis < outputs.rank && shape.rank < MC_MAX_RANK; axis++)
        shape.dims[shape.rank++] = outputs.dims[axis];
    mc_value kernel = mc_keras_weight(call->layer, weight_names[which].kernel, shape);
    mc_value bias = mc_keras_weight(call->layer, weight_names[which].bias, outputs);
    mc_value y = mc_graph_matmul(
        call->graph, x,
        mc_graph_reshape(call->graph, kernel, MC_SHAPE(mc_keras_dim(call, x, -1), MC_DYNAMIC)));
    return bias ? mc_graph_binary(call->graph, MC_ADD, y,
                                  mc_graph_reshape(call->graph, bias, MC_SHAPE(MC_DYNAMIC)))
                : y;
}

/* [n, positions..., features] to [n, heads, positions, size] */
static mc_value project_into_heads(mc_keras_call *call, projection which, mc_value x, mc_shape heads,
                                   float scale) {
    x = mc_keras_merge_axes(call, x, 1, mc_keras_axis(call, x, -1));
    mc_value y = project(call, which, x, MC_SHAPE(mc_keras_fixed_dim(call, x, -1)), heads);
    if (scale != 1)
        y = mc_keras_with_number(call, MC_MULTIPLY, y, scale);
    return mc_graph_split_heads(call->graph, y, heads.dims[0]);
}

static mc_value read_mask(mc_keras_call *call, const char *name) {
    mc_keras_tensor mask = mc_keras_unpack(call->layer, mc_keras_argument(call, name));
    return mc_keras_require_truth(call->graph, mask.value, mask.dtype);
}

static mc_keras_tensor read_operand(mc_keras_call *call, const json_t *operand, const char *mask_name) {
    mc_keras_tensor tensor = mc_keras_unpack(call->layer, operand);
    mc_value mask = read_mask(call, mask_name);
    if (mask)
        tensor.mask = mask;
    return tensor;
}

/* [n, 1, queries, keys], with a 1 for an axis that makes no difference; or none. */
static mc_value allowed_pairs(mc_keras_call *call, mc_value query_mask, mc_value value_mask,
                              mc_value key_mask) {
    mc_value keys =
        expand_optional(call, key_mask == value_mask ? key_mask : both(call, value_mask, key_mask), -2);
    mc_value allowed = expand_optional(call, both(call, expand_optional(call, query_mask, -1), keys), -3);
    mc_value given = read_mask(call, "attention_mask");
    if (mc_keras_rank(call, given) == 3)
        given = mc_keras_expand(call, given, -3);
    return both(call, allowed, given);
}

/* Since 3.8 MultiHeadAttention takes the masks off its inputs, and so hides them from all later layers too.
 */
static void unmask_operands(mc_keras_call *call) {
    if (!mc_keras_since(call->layer, MC_KERAS(3, 8)))
        return;
    mc_keras_unmask(call->first);
    mc_keras_unmask(mc_keras_argument(call, "value"));
    mc_keras_unmask(mc_keras_argument(call, "key"));
}

/* The number of heads and the size of each, as the projections make them. */
typedef struct {
    mc_shape query, key, value;
} head_shapes;

static head_shapes read_head_shapes(mc_keras_layer *layer) {
    if (layer->class->variant == GROUPED_QUERY) {
        int64_t size = mc_keras_size(layer, "head_dim");
        mc_shape shared = MC_SHAPE(mc_keras_size(layer, "num_key_value_heads"), size);
        return (head_shapes){MC_SHAPE(mc_keras_size(layer, "num_query_heads"), size), shared, shared};
    }
    int64_t count = mc_keras_size(layer, "num_heads"), key_size = mc_keras_size(layer, "key_dim"), value_size;
    mc_keras_sizes(layer, "value_dim", 1, key_size, &value_size);
    return (head_shapes){MC_SHAPE(count, key_size), MC_SHAPE(count, key_size), MC_SHAPE(count, value_size)};
}

/* Repeats each head of [n, heads, positions, size] for the query heads that share it. */
static mc_value repeat_heads(mc_keras_call *call, mc_value x, int64_t repeats) {
    if (repeats == 1)
        return x;
    mc_value ones = mc_graph_fill(call->graph, MC_SHAPE(repeats, 1, 1), 1);
    mc_value copies = mc_graph_binary(call->graph, MC_MULTIPLY, mc_keras_expand(call, x, 2), ones);
    return mc_keras_merge_axes(call, copies, 1, 3);
}

static mc_value multi_head(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_tensor query = read_operand(call, call->first, "query_mask");
    mc_keras_tensor value = read_operand(call, mc_keras_argument(call, "value"), "value_mask");
    mc_keras_tensor key = read_operand(call, mc_keras_argument(call, "key"), "key_mask");
    mc_value allowed = allowed_pairs(call, query.mask, value.mask, key.mask);
    if (allowed && layer->class->variant == MULTI_HEAD)
        unmask_operands(call);
    bool causal = mc_keras_json_truth(mc_keras_argument(call, "use_causal_mask"));
    bool wants_scores = mc_keras_json_truth(mc_keras_argument(call, "return_attention_scores"));
    mc_shape shape = mc_graph_shape(call->graph, query.value);
    unsigned axes = mc_keras_axes(call, query.value, json_object_get(layer->config, "attention_axes"));
    if (shape.rank < 3 || (axes && axes != mc_keras_axis_range(1, shape.rank - 1)) ||
        (shape.rank > 3 && (allowed || causal || wants_scores)))
        return mc_keras_refuse(
            layer, "attention over these axes is not supported; Reshape its input to (positions, features)");

    head_shapes heads = read_head_shapes(layer);
    int64_t repeats = heads.query.dims[0] / heads.key.dims[0];
    if (repeats * heads.key.dims[0] != heads.query.dims[0])
        return mc_keras_refuse(layer, "num_query_heads must be a multiple of num_key_value_heads");
    mc_shape value_heads = MC_SHAPE(heads.query.dims[0], heads.value.dims[1]); /* once they are repeated */
    mc_value queries =
        project_into_heads(call, QUERY, query.value, heads.query, 1 / sqrtf((float)heads.key.dims[1]));
    mc_value keys = repeat_heads(
        call, project_into_heads(call, KEY, key.value ? key.value : value.value, heads.key, 1), repeats);
    mc_value values =
        repeat_heads(call, project_into_heads(call, VALUE, value.value, heads.value, 1), repeats);

    /* Without dropout Keras 3 takes a fused path, which spreads a fully masked query's weight evenly. */
    bool zero_if_empty = allowed && (mc_keras_real(layer, "dropout", 0) > 0 || wants_scores) &&
                         mc_keras_since(layer, MC_KERAS(3, 10));
    mc_value scores = mc_graph_attention_scores(call->graph, queries, keys);
    mc_attention options = {.allowed = allowed, .causal = causal, .zero_if_empty = zero_if_empty};
    mc_value weights = mc_graph_attention_weights(call->graph, scores, &options);
    mc_value y = mc_graph_matmul(call->graph, drop_weights(call, weights), values);
    if (mc_keras_flag(layer, "use_gate", false)) {
        mc_value gate =
            mc_keras_function(call, MC_SIGMOID, project_into_heads(call, GATE, query.value, value_heads, 1));
        y = mc_graph_binary(call->graph, MC_MULTIPLY, y, gate);
    }
    if (wants_scores)
        mc_keras_add_output(call, (mc_keras_tensor){.value = weights});

    mc_shape outputs =
        mc_keras_to_shape(layer, json_object_get(layer->config, "output_shape"), "output_shape");
    if (outputs.rank == 0)
        outputs = MC_SHAPE(shape.dims[shape.rank - 1]);
    y = project(call, OUTPUT, mc_graph_merge_heads(call->graph, y), value_heads, outputs);
    call->output_mask = query.mask;
    shape.dims[shape.rank - 1] = mc_keras_dim(call, y, -1);
    return mc_keras_split_axis(call, mc_graph_reshape(call->graph, y, shape), -1, outputs);
}

enum { LUONG, BAHDANAU };

static bool concatenates(mc_keras_layer *layer) {
    return mc_keras_choice(layer, "score_mode", (const char *[]){"dot", "concat", NULL});
}

static void prepare_single_head(mc_keras_layer *layer) {
    if (mc_keras_flag(layer, "use_scale", layer->class->variant == BAHDANAU))
        mc_keras_declare(layer, "scale");
    if (concatenates(layer))
        mc_keras_declare(layer, "concat_score_weight");
}

static mc_value single_head_scores(mc_keras_call *call, mc_value query, mc_value key) {
    mc_keras_layer *layer = call->layer;
    bool additive = layer->class->variant == BAHDANAU;
    mc_value scale =
        mc_keras_weight(layer, "scale", additive ? MC_SHAPE(mc_keras_dim(call, query, -1)) : (mc_shape){0});
    if (!additive && !concatenates(layer))
        return mc_keras_with_optional(call, MC_MULTIPLY, mc_graph_attention_scores(call->graph, query, key),
                                      scale);
    mc_value queries = mc_keras_expand(call, query, -2);
    mc_value pairs = mc_graph_binary(call->graph, MC_ADD, queries, mc_keras_expand(call, key, -3));
    pairs = mc_keras_function(call, MC_TANH,
                              additive ? pairs : mc_keras_with_optional(call, MC_MULTIPLY, pairs, scale));
    pairs = mc_keras_with_optional(call, MC_MULTIPLY, pairs,
                                   additive ? scale
                                            : mc_keras_weight(layer, "concat_score_weight", (mc_shape){0}));
    return mc_graph_reduce(call->graph, pairs, MC_REDUCE_SUM, 1U << mc_keras_axis(call, pairs, -1), false);
}

static mc_value single_head(mc_keras_call *call) {
    if (call->input_count < 2)
        return mc_keras_refuse(call->layer, "it needs a query and a value");
    mc_keras_tensor value = call->inputs[1];
    if (mc_keras_rank(call, call->x) < 3 || mc_keras_rank(call, value.value) < 3)
        return mc_keras_refuse(call->layer,
                               "on inputs without a time axis it attends across the batch, so that each "
                               "answer depends on the other inputs; Reshape them to (1, features)");
    mc_value scores =
        single_head_scores(call, call->x, call->input_count > 2 ? call->inputs[2].value : value.value);
    bool causal = mc_keras_flag(call->layer, "causal", false) ||
                  mc_keras_json_truth(mc_keras_argument(call, "use_causal_mask"));
    mc_attention options = {.allowed = expand_optional(call, value.mask, -2),
                            .causal = causal,
                            .zero_if_empty = value.mask && mc_keras_since(call->layer, MC_KERAS(3, 16))};
    mc_value weights = drop_weights(call, mc_graph_attention_weights(call->graph, scores, &options));
    if (mc_keras_json_truth(mc_keras_argument(call, "return_attention_scores")))
        mc_keras_add_output(call, (mc_keras_tensor){.value = weights});
    mc_value y = mc_graph_matmul(call->graph, weights, value.value);
    return mc_keras_with_optional(call, MC_GATE, y, expand_optional(call, call->mask, -1));
}

const mc_keras_class mc_keras_attention_classes[] = {
    {"MultiHeadAttention", prepare_multi_head, .translate = multi_head},
    {"GroupedQueryAttention GroupQueryAttention", prepare_multi_head, multi_head, .variant = GROUPED_QUERY},
    {"Attention", prepare_single_head, single_head, LUONG, true},
    {"AdditiveAttention", prepare_single_head, single_head, BAHDANAU, true},
    {0},
};
