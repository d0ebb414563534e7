/* The recipe for a port that takes its feature as it is. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/encode/recipe.h"
#include "core/json/number.h"
#include "core/json/print.h"
#include "core/signature/match.h"

/* The first byte of a JSON value that is no opening bracket or space. */
static char first_item(const mc_raw *value) {
    const char *end = value->data + value->size, *at = mc_json_skip_space(value->data, end);
    while (at < end && *at == '[')
        at = mc_json_skip_space(at + 1, end);
    return (char)(at < end ? *at : 0);
}

bool mc_raw_is_tensor(const mc_raw *value) {
    if (mc_raw_mark(value) != '[')
        return value->kind == MC_RAW_TENSOR;
    char first = first_item(value);
    return first == '-' || mc_is_digit(first);
}

size_t mc_tensor_most_values(const mc_port *port, size_t input_size) {
    /* In JSON each number takes a digit and a comma. */
    return mc_shape_is_dynamic(&port->shape) ? input_size / 2 + 1 : mc_shape_count(&port->shape);
}

/* Writes true and false as 1 and 0, with spaces after them so that no column moves. */
static void spell_booleans_as_numbers(char *text) {
    for (char *at = strpbrk(text, "tf"); at; at = strpbrk(at + 1, "tf")) {
        size_t length = *at == 't' ? strlen("true") : strlen("false");
        if (strncmp(at, *at == 't' ? "true" : "false", length) != 0)
            continue;
        *at = *at == 't' ? '1' : '0';
        memset(at + 1, ' ', length - 1);
    }
}

static mc_status read_list(const mc_port *port, mc_raw list, const mc_encoding_call *call,
                           mc_shape *nesting) {
    char first = first_item(&list);
    if (list.kind == MC_RAW_TEXT || first == 't' || first == 'f') {
        char *copy = mc_call_scratch(call, MC_SCRATCH_BYTES, list.size, 1);
        if (!copy)
            return mc_fail_memory(call->error);
        memcpy(copy, list.data, list.size);
        copy[list.size] = '\0';
        spell_booleans_as_numbers(copy);
        list.data = copy;
    }
    size_t capacity = mc_tensor_most_values(port, list.size);
    float *values = mc_call_reserve(call, capacity);
    if (!values)
        return mc_fail_memory(call->error);
    mc_json json = mc_raw_open(&list, call->error);
    mc_status status = mc_json_tensor(&json, values, capacity, nesting);
    call->out->wrong_shape = status != MC_OK && json.fault == MC_JSON_BAD_SHAPE;
    return status == MC_OK ? mc_json_close(&json) : status;
}

static mc_status copy_values(const float *values, size_t count, const mc_encoding_call *call) {
    float *copy = mc_call_reserve(call, count);
    if (!copy)
        return mc_fail_memory(call->error);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return mc_fail(call->error, MC_INVALID,
                           "value %zu is not a number within a float's range of 3.4e38", i);
        copy[i] = values[i];
    }
    return MC_OK;
}

static mc_status read_number(const mc_raw *value, const mc_encoding_call *call) {
    mc_scalar scalar;
    double number;
    MC_TRY(mc_scalar_read(value, &call->out->scratch[MC_SCRATCH_STRING], &scalar, call->error));
    if (scalar.kind == MC_SCALAR_MISSING)
        return mc_fail(call->error, MC_INVALID, "the value is missing, and the model can't fill one in");
    if (!mc_scalar_number(&scalar, &number))
        return mc_fail(call->error, MC_INVALID, "%s is not a number or a tensor",
                       mc_scalar_format(&scalar).text);
    return copy_values(&(float){(float)number}, 1, call);
}

mc_status mc_tensor_encode(const mc_port *port, const mc_raw *value, const mc_encoding_call *call) {
    mc_shape nesting = {0}, shape;
    if (value->kind == MC_RAW_TENSOR) {
        nesting = *value->shape;
        MC_TRY(copy_values(value->values, mc_shape_count(&nesting), call));
    } else if (mc_raw_mark(value) == '[' ||
               (value->kind == MC_RAW_TEXT && value->size && *value->data == '[')) {
        MC_TRY(read_list(port, *value, call, &nesting));
    } else {
        MC_TRY(read_number(value, call));
    }
    mc_status status = mc_tensor_match(&nesting, &port->shape, call->options->max_steps, &shape, call->error);
    call->out->wrong_shape = status == MC_INVALID;
    return status == MC_OK ? mc_call_commit(call, port, &shape) : status;
}

static mc_status bind(mc_recipe *recipe, mc_encoder *encoder, const mc_encoder_settings *settings,
                      mc_error *error) {
    (void)settings;
    const mc_shape *shape = &recipe->port->shape;
    bool is_number = mc_shape_count(shape) == 1 && !mc_shape_is_dynamic(shape);
    return mc_recipe_add_feature(recipe, encoder, recipe->port->name,
                                 is_number ? MC_FEATURE_NUMBER : MC_FEATURE_TENSOR, error);
}

static mc_status probe(const mc_recipe *recipe, const mc_encoding_call *call, size_t input_size,
                       mc_encode_cost *cost) {
    const mc_port *port = recipe->port;
    mc_shape largest = mc_port_shape_with(port, mc_size_min(call->options->max_steps, INT32_MAX));
    size_t read = mc_tensor_most_values(port, input_size), kept = mc_size_min(read, mc_shape_count(&largest));
    *cost = (mc_encode_cost){kept, mc_size_mul(read - kept, sizeof(float)), 0.01 * (double)kept};
    return MC_OK;
}

/* Says which setting would let the model take the file or the text that it was sent. */
static mc_status advise(const mc_port *port, const mc_raw *value, const mc_encoding_call *call) {
    mc_raw file = {0};
    if (mc_raw_mark(value) == '{')
        MC_TRY(mc_object_get(value, "b64", &file, &call->out->scratch[MC_SCRATCH_STRING], call->error));
    bool is_file = value->kind == MC_RAW_FILE || file.kind != MC_RAW_ABSENT;
    if (is_file && (mc_port_is_image(port, false) || mc_port_is_image(port, true)))
        return mc_fail(call->error, MC_INVALID,
                       "the model does not say which scale of pixels it was trained on, so it takes no image "
                       "file. Start mcdrop with {@pixels} 0-255, 0-1, -1-1, imagenet or caffe");
    if (is_file)
        return mc_fail(call->error, MC_INVALID, "the model takes a tensor of shape %s, and no image file",
                       mc_shape_format(&port->shape).text);
    if (port->token_count && mc_raw_mark(value) == '"' &&
        mc_shape_count(&port->shape) + mc_shape_is_dynamic(&port->shape) > 1)
        return mc_fail(call->error, MC_INVALID,
                       "the model takes token ids. To send it text, start mcdrop with {@tokenizer} FILE");
    return MC_OK;
}

static mc_status encode(const mc_recipe *recipe, const mc_encoding_call *call) {
    const mc_raw *value = &call->fields[recipe->feature];
    mc_status status = advise(recipe->port, value, call);
    if (status == MC_OK)
        status = mc_tensor_encode(recipe->port, value, call);
    return mc_feature_blame(call->encoder->features.items[recipe->feature].name, status, call->error);
}

static bool describe(const mc_recipe *recipe, json_t *features) {
    return mc_feature_set(features, recipe->feature, "shape", mc_json_shape(&recipe->port->shape)) &&
           mc_feature_set(features, recipe->feature, "type",
                          json_string(mc_dtype_name(recipe->port->type))) &&
           mc_feature_set(features, recipe->feature, "nullable", json_false());
}

const mc_recipe_kind mc_recipe_tensor = {bind, probe, encode, describe};
