/* One call of an operation: which function it is, its arguments, and the type of its result. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/operations.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/graph/numbers.h"

bool mc_keras_is_operation(const char *type) {
    /* A user's dropout layer may lack `trainable` too, if its get_config does not call Keras's. */
    return strcmp(type, "Dropout") != 0 && mc_keras_find_operation(mc_keras_snake_case(type).text);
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
    return mc_keras_among(module, modules) || !strcmp(name, "image.resize");
}

void mc_keras_prepare_operation(mc_keras_layer *layer) {
    const mc_keras_operation *found = mc_keras_find_operation(short_name(layer).text);
    layer->only_reshapes =
        mc_keras_among(short_name(layer).text, "reshape expand_dims squeeze get_item getitem");
    /* A raw node keeps its options as protocol buffers, so only those without any are read. */
    bool raw = json_object_get(layer->config, "node_def");
    if (!found || (raw && !mc_keras_is_elementwise(found)) || !has_known_module(full_name(layer)))
        mc_keras_refuse(layer, "the function %.80s is not supported; docs/keras.md lists those that are",
                        full_name(layer));
}

/* For an argument that is none of the operation's parameters. */
static bool is_harmless(const char *key, const json_t *value) {
    /* The fill of a resized image is only for its padding, which is refused. */
    if (json_is_null(value) ||
        mc_keras_among(key, "name seed optimize a_is_sparse b_is_sparse fill_mode fill_value"))
        return true;
    return json_is_false(value) &&
           mc_keras_among(key, "adjoint_a adjoint_b grad_a grad_b conjugate sparse ragged antialias "
                               "preserve_aspect_ratio crop_to_aspect_ratio pad_to_aspect_ratio");
}

/* Keywords and config entries fill the parameters that no positional argument did. */
static void bind_named(mc_keras_bound *op, const mc_keras_operation *found, json_t *named) {
    const char *key;
    json_t *value;
    json_object_foreach(named, key, value) {
        int index = 0;
        while (index < MC_KERAS_MAX_PARAMETERS &&
               !(found->parameters[index] && mc_keras_among(key, found->parameters[index])))
            index++;
        if (index < MC_KERAS_MAX_PARAMETERS && !op->values[index] && !json_is_null(value))
            op->values[index] = value;
        if (index == MC_KERAS_MAX_PARAMETERS && !is_harmless(key, value))
            mc_keras_refuse(op->call->layer, "the argument %.40s of %s is not supported", key, op->name);
    }
}

/* A raw node has its constants by position, and its tensors in the places between. */
static void bind_raw(mc_keras_bound *op, const json_t *constants) {
    json_t *tensors = json_array_get(op->call->arguments, 0);
    for (size_t index = 0, next = 0; index < 2; index++) {
        op->values[index] = json_object_get(constants, index == 0 ? "0" : "1");
        if (!op->values[index])
            op->values[index] = mc_keras_json_item(tensors, next++);
    }
}

/* The dtype that the operands are promoted to. A plain number takes the tensors' dtype, unless it has a
 * fraction. The condition of `where` is no operand. */
static mc_keras_dtype operand_dtype(const mc_keras_bound *op, const mc_keras_operation *found) {
    mc_keras_dtype dtype = MC_KERAS_BOOL;
    bool has_fraction = false, is_where = !strcmp(op->name, "where");
    for (int i = is_where ? 1 : 0; i < MC_KERAS_MAX_PARAMETERS; i++) {
        bool is_operand = i == 0 || mc_keras_among("x2", found->parameters[i]) || is_where;
        for (size_t j = 0; is_operand && j < mc_keras_json_count(op->values[i]); j++) {
            json_t *value = mc_keras_json_item(op->values[i], j);
            if (json_is_integer(value))
                dtype = mc_keras_promote(dtype, mc_keras_unpack_raw(op->call->layer, value).dtype);
            else
                has_fraction |=
                    json_is_array(value) || json_real_value(value) != floor(json_real_value(value));
        }
    }
    bool promotes = op->call->version >= MC_KERAS(3, 0) || dtype == MC_KERAS_BOOL;
    return has_fraction && promotes ? mc_keras_promote(dtype, MC_KERAS_FLOAT32) : dtype;
}

static mc_keras_dtype result_dtype(const mc_keras_bound *op, const mc_keras_operation *found,
                                   mc_keras_dtype operands) {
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
    if (!strcmp(op->name, "shape"))
        return MC_KERAS_INT32;
    if (mc_keras_is_float(operands) || mc_keras_among(op->name, "cast convert_to_tensor"))
        return operands;
    if (mc_keras_among(op->name, "divide true_divide truediv mean average"))
        return MC_KERAS_FLOAT32;
    /* Only this tells x - 128 from x - 128.0. */
    mc_keras_parse_dtype(op->call->layer->result_dtype, &dtype);
    return dtype;
}

static mc_value translate_typed(mc_keras_bound *op, const mc_keras_operation *found) {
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
        y = mc_graph_require_exact(call->graph, y, mc_keras_unpack(call->layer, op->values[1]).value);
    if (mc_keras_among(op->name, "power pow")) /* which is computed from logarithms */
        y = mc_graph_round(call->graph, y, MC_ROUND_TO_INTEGER);
    return mc_keras_require_fit(call->graph, y, call->output_dtype);
}

mc_value mc_keras_translate_operation(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_name name = short_name(layer);
    const mc_keras_operation *found = mc_keras_find_operation(name.text);
    mc_keras_bound op = {.call = call, .name = name.text, .variant = found->variant, .x = call->x};
    for (size_t i = 0; i < json_array_size(call->arguments); i++) {
        json_t *value = json_array_get(call->arguments, i);
        if (json_is_null(value))
            continue;
        if (i < MC_KERAS_MAX_PARAMETERS && found->parameters[i])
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
        op.x = mc_keras_unpack(layer, op.values[0]).value;
    return translate_typed(&op, found);
}

const mc_keras_class mc_keras_operation_class = {"", mc_keras_prepare_operation,
                                                 .translate = mc_keras_translate_operation};
