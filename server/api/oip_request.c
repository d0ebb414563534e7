/* Reads an inference request of the Open Inference Protocol. */
#include <string.h>

#include "core/base/sizes.h"
#include "server/api/oip.h"

static const struct {
    const char *name;
    mc_element_kind kind;
    size_t bytes;
} datatypes[] = {
    {"FP32", MC_ELEMENT_REAL, 4},       {"FP64", MC_ELEMENT_REAL, 8},
    {"FP16", MC_ELEMENT_REAL, 2},       {"INT8", MC_ELEMENT_SIGNED, 1},
    {"INT16", MC_ELEMENT_SIGNED, 2},    {"INT32", MC_ELEMENT_SIGNED, 4},
    {"INT64", MC_ELEMENT_SIGNED, 8},    {"UINT8", MC_ELEMENT_UNSIGNED, 1},
    {"UINT16", MC_ELEMENT_UNSIGNED, 2}, {"UINT32", MC_ELEMENT_UNSIGNED, 4},
    {"UINT64", MC_ELEMENT_UNSIGNED, 8},
};

/* The keys of an object are numbered by their place in a list, and the bits of `seen` by the same. */
enum { REQUEST_INPUTS, REQUEST_PARAMETERS, REQUEST_OUTPUTS, REQUEST_ID, REQUEST_MODEL_NAME };
enum { INPUT_NAME, INPUT_SHAPE, INPUT_DATATYPE, INPUT_DATA, INPUT_PARAMETERS };
enum { OUTPUT_NAME, OUTPUT_PARAMETERS };

typedef struct {
    mc_inference *inference;
    mc_problem *problem;
    unsigned request_seen, input_seen, output_seen;
    mc_oip_output output; /* the one being read */
    size_t input_count;
    mc_shape shape;
    mc_element type;
    mc_json_span data;
    bool is_binary;
    uint64_t binary_bytes;
} reading;

/* `keys` has ", " between them. */
static mc_status find_key(reading *state, const char *key, const char *owner, const char *keys,
                          unsigned *seen, int *index) {
    size_t wanted = strlen(key);
    *index = 0;
    for (const char *each = keys; each; ++*index) {
        size_t length = (size_t)(strchrnul(each, ',') - each);
        if (length == wanted && memcmp(each, key, length) == 0) {
            if (*seen >> *index & 1)
                return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST, "%s has '%s' twice", owner, key);
            *seen |= 1U << *index;
            return MC_OK;
        }
        each = each[length] ? each + length + 2 : NULL;
    }
    return mc_refuse(state->problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                     "unknown key '%s' in %s, which may have %s", key, owner, keys);
}

static mc_status read_kind(reading *state, mc_json *json, const char *key, mc_json_kind kind,
                           mc_json_token *token) {
    MC_TRY(mc_json_value(json, token));
    if (token->kind == kind)
        return MC_OK;
    return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST, "%s must be %s", key,
                     kind == MC_JSON_STRING ? "a string" : "true or false");
}

static mc_status read_flag(reading *state, mc_json *json, const char *key, bool *flag) {
    mc_json_token token;
    MC_TRY(read_kind(state, json, key, MC_JSON_BOOLEAN, &token));
    *flag = token.text[0] == 't';
    return MC_OK;
}

static mc_status read_size(reading *state, mc_json *json, const char *what, uint64_t *size) {
    mc_json_token token;
    MC_TRY(mc_json_value(json, &token));
    if (token.kind == MC_JSON_NUMBER && mc_parse_whole(token.text, size))
        return MC_OK;
    return mc_refuse(state->problem, MC_PROBLEM_WRONG_SHAPE,
                     "%s is %.*s; it must be a whole number, 0 or more", what,
                     (int)mc_size_min(token.source_length, 40), token.source);
}

static mc_status read_axis(mc_json *json, void *context) {
    reading *state = context;
    uint64_t size;
    MC_TRY(read_size(state, json, "a size in shape", &size));
    if (state->shape.rank == MC_MAX_RANK)
        return mc_refuse(state->problem, MC_PROBLEM_WRONG_SHAPE, "shape has more than %d axes", MC_MAX_RANK);
    state->shape.dims[state->shape.rank++] = (int64_t)size;
    return MC_OK;
}

static mc_status read_datatype(reading *state, mc_json *json) {
    mc_json_token token;
    MC_TRY(read_kind(state, json, "datatype", MC_JSON_STRING, &token));
    for (size_t i = 0; i < MC_COUNT(datatypes); i++)
        if (strcmp(token.text, datatypes[i].name) == 0) {
            state->type = (mc_element){.kind = datatypes[i].kind, .bytes = datatypes[i].bytes};
            return MC_OK;
        }
    return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST,
                     "datatype is '%s'; it must be FP16, FP32, FP64, INT8 to INT64, or UINT8 to UINT64",
                     token.text);
}

/* `parameters` is the protocol's place for what one server knows and another does not, so clients send
 * `priority` or `content_type` to any server. Those are skipped, unless they look meant to change the answer.
 */
static mc_status skip_parameter(reading *state, mc_json *json, const char *key, const char *owner) {
    const char *meant = mc_parameter_resembling(key);
    if (meant)
        return mc_refuse(state->problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                         "unknown key '%s' in %s; if you mean '%s', give that in the request's parameters",
                         key, owner, meant);
    if (strcmp(key, "classification") == 0 || strcmp(key, "shared_memory_region") == 0)
        return mc_refuse(
            state->problem, MC_PROBLEM_UNKNOWN_PARAMETER,
            "'%s' in %s belongs to an extension of Triton's that this server lacks; leave it out", key,
            owner);
    mc_json_token token;
    return mc_json_value(json, &token);
}

/* Clients that are generated from the protocol's schema write null for what is optional. */
static mc_status read_parameters(reading *state, mc_json *json, mc_json_member_reader *read_member) {
    mc_json_token null;
    return mc_json_peek(json) == 'n' ? mc_json_value(json, &null) : mc_json_object(json, read_member, state);
}

static mc_status read_input_parameter(mc_json *json, const char *key, void *context) {
    reading *state = context;
    if (strcmp(key, "binary_data_size") != 0)
        return skip_parameter(state, json, key, "the input's parameters");
    state->is_binary = true;
    return read_size(state, json, key, &state->binary_bytes);
}

static mc_status read_input_member(mc_json *json, const char *key, void *context) {
    reading *state = context;
    int index;
    MC_TRY(find_key(state, key, "the input", "name, shape, datatype, data, parameters", &state->input_seen,
                    &index));
    switch (index) {
    case INPUT_SHAPE:
        return mc_json_array(json, read_axis, state);
    case INPUT_DATATYPE:
        return read_datatype(state, json);
    case INPUT_DATA:
        return mc_json_skim(json, &state->data);
    case INPUT_PARAMETERS:
        return read_parameters(state, json, read_input_parameter);
    default: {
        mc_json_token name;
        MC_TRY(read_kind(state, json, key, MC_JSON_STRING, &name));
        if (strcmp(name.text, MC_OIP_INPUT_NAME) == 0)
            return MC_OK;
        return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST,
                         "the model has no input '%s'; its one input is '" MC_OIP_INPUT_NAME "'", name.text);
    }
    }
}

static mc_status read_input(mc_json *json, void *context) {
    reading *state = context;
    if (state->input_count++)
        return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST,
                         "inputs has several tensors, and the model takes one; a batch is its first axis");
    return mc_json_object(json, read_input_member, state);
}

static mc_status read_output_name(reading *state, mc_json *json) {
    const mc_oip_request *oip = &state->inference->oip;
    const mc_names *offered = &state->inference->served->field_names;
    mc_json_token name;
    MC_TRY(read_kind(state, json, "an output's name", MC_JSON_STRING, &name));
    size_t field = 0;
    while (field < offered->count && strcmp(name.text, offered->items[field]) != 0)
        field++;
    for (size_t i = 0; i < mc_oip_output_count(oip); i++)
        if (mc_oip_outputs(oip)[i].field == field)
            return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST, "outputs has '%s' twice", name.text);
    state->output.field = field;
    if (field < offered->count)
        return MC_OK;
    mc_error_set(json->error, MC_INVALID, "the model has no output '%s'; it has", name.text);
    for (size_t i = 0; i < offered->count; i++)
        mc_error_set(json->error, MC_INVALID, "%s%s %s", json->error->message, i ? "," : "",
                     offered->items[i]);
    return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST, "%s", json->error->message);
}

static mc_status read_output_parameter(mc_json *json, const char *key, void *context) {
    reading *state = context;
    if (strcmp(key, "binary_data") != 0)
        return skip_parameter(state, json, key, "an output's parameters");
    state->output.form_given = true;
    return read_flag(state, json, key, &state->output.binary);
}

static mc_status read_output_member(mc_json *json, const char *key, void *context) {
    reading *state = context;
    int index;
    MC_TRY(find_key(state, key, "an output", "name, parameters", &state->output_seen, &index));
    return index == OUTPUT_NAME ? read_output_name(state, json)
                                : read_parameters(state, json, read_output_parameter);
}

static mc_status read_output(mc_json *json, void *context) {
    reading *state = context;
    state->output_seen = 0;
    state->output = (mc_oip_output){0};
    MC_TRY(mc_json_object(json, read_output_member, state));
    if (!(state->output_seen >> OUTPUT_NAME & 1))
        return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST, "an output has no name");
    mc_buffer *outputs = &state->inference->oip.outputs;
    mc_buffer_append(outputs, &state->output, sizeof state->output);
    return outputs->failed ? mc_refuse_memory(state->problem) : MC_OK;
}

static mc_status read_parameter(mc_json *json, const char *key, void *context) {
    reading *state = context;
    if (strcmp(key, "binary_data_output") == 0)
        return read_flag(state, json, key, &state->inference->oip.binary_by_default);
    if (!mc_parameter_find(key))
        return skip_parameter(state, json, key, "the request's parameters");
    return mc_parameters_read_member(&state->inference->parameters, key, json, "binary_data_output",
                                     state->problem);
}

static mc_status read_request_member(mc_json *json, const char *key, void *context) {
    reading *state = context;
    int index;
    MC_TRY(find_key(state, key, "the request", "inputs, parameters, outputs, id, model_name",
                    &state->request_seen, &index));
    if (index == REQUEST_INPUTS)
        return mc_json_array(json, read_input, state);
    if (index == REQUEST_PARAMETERS)
        return read_parameters(state, json, read_parameter);
    mc_json_token token;
    if (mc_json_peek(json) == 'n')
        return mc_json_value(json, &token);
    if (index == REQUEST_OUTPUTS)
        return mc_json_array(json, read_output, state);
    /* KServe's client sends model_name, but the path has named the model already. */
    MC_TRY(read_kind(state, json, key, MC_JSON_STRING, &token));
    mc_buffer *id = &state->inference->oip.id;
    if (index == REQUEST_ID)
        mc_buffer_append(id, token.source, token.source_length);
    return id->failed ? mc_refuse_memory(state->problem) : MC_OK;
}

static mc_status find_inputs(reading *state, const mc_json *json, size_t json_bytes) {
    const unsigned needed = 1 << INPUT_NAME | 1 << INPUT_SHAPE | 1 << INPUT_DATATYPE;
    if ((state->input_seen & needed) != needed || state->is_binary == (state->data.begin != NULL))
        return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST,
                         "inputs must hold one tensor, with name, shape, datatype, and either data or "
                         "parameters.binary_data_size");
    mc_inference *inference = state->inference;
    size_t binary_bytes = inference->body.size - json_bytes;
    if (binary_bytes != state->binary_bytes)
        return mc_refuse(state->problem, MC_PROBLEM_BAD_REQUEST,
                         "%zu bytes follow the JSON, going by " MC_OIP_LENGTH_HEADER
                         ", but binary_data_size is %zu",
                         binary_bytes, (size_t)state->binary_bytes);
    if (state->is_binary)
        return mc_inputs_from_elements(&inference->inputs, inference->body.data + json_bytes, binary_bytes,
                                       state->type, &state->shape);
    return mc_inputs_from_shaped_json(&inference->inputs, json, state->data, &state->shape);
}

/* Triton's raw binary form has no JSON. The body is one input in the model's datatype, its size gives the
 * length of a dynamic axis, and every output is sent as binary data. */
static mc_status open_raw(mc_inference *inference) {
    const mc_element fp32 = {.kind = MC_ELEMENT_REAL, .bytes = sizeof(float)};
    const mc_buffer *body = &inference->body;
    mc_shape shape = *inference->inputs.model_shape;
    size_t bytes_per_step = mc_shape_count(&shape) * fp32.bytes;
    int dynamic_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == MC_DYNAMIC) {
            shape.dims[axis] = (int64_t)mc_ceil_div(body->size, bytes_per_step);
            dynamic_axes++;
        }
    if (dynamic_axes > 1)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER
                         " is 0, but raw data can't give the lengths of %d dynamic axes; "
                         "send JSON with the shape before the data",
                         dynamic_axes);
    inference->oip.binary_by_default = true;
    return mc_inputs_from_elements(&inference->inputs, body->data, body->size, fp32, &shape);
}

mc_status mc_oip_open(mc_inference *inference) {
    mc_buffer *body = &inference->body;
    size_t json_bytes = inference->oip.has_json_bytes ? inference->oip.json_bytes : body->size;
    if (body->size == 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_JSON, "there is no body");
    if (json_bytes == 0)
        return open_raw(inference);
    if (json_bytes > body->size)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER " is %zu, but the body has only %zu bytes", json_bytes,
                         body->size);
    reading state = {.inference = inference, .problem = &inference->problem};
    mc_json json;
    /* The cursor needs a NUL after its text. */
    char first_binary_byte = body->data[json_bytes];
    body->data[json_bytes] = '\0';
    mc_status status = mc_inference_read_object(inference, json_bytes, &json, read_request_member, &state);
    body->data[json_bytes] = first_binary_byte;
    MC_TRY(status);
    return find_inputs(&state, &json, json_bytes);
}
