/* Reads an inference request of the Open Inference Protocol. */
#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"
#include "server/api/oip.h"

/* The keys of an object are numbered by their place in a list, and the bits of `seen` by the same. */
enum { REQUEST_INPUTS, REQUEST_PARAMETERS, REQUEST_OUTPUTS, REQUEST_ID, REQUEST_MODEL_NAME };
enum { INPUT_NAME, INPUT_SHAPE, INPUT_DATATYPE, INPUT_DATA, INPUT_PARAMETERS };
enum { OUTPUT_NAME, OUTPUT_PARAMETERS };

typedef struct {
    mc_inference *inference;
    mc_problem *problem;
    unsigned request_seen, input_seen, output_seen;
    mc_oip_output output; /* the one being read */
    mc_oip_tensor input;  /* likewise */
    bool is_binary;
    mc_buffer inputs; /* mc_oip_tensor */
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
    if (state->input.array.layout.shape.rank == MC_MAX_RANK)
        return mc_refuse(state->problem, MC_PROBLEM_WRONG_SHAPE, "shape has more than %d axes", MC_MAX_RANK);
    state->input.array.layout.shape.dims[state->input.array.layout.shape.rank++] = (int64_t)size;
    return MC_OK;
}

static mc_status read_datatype(reading *state, mc_json *json) {
    mc_json_token token;
    MC_TRY(read_kind(state, json, "datatype", MC_JSON_STRING, &token));
    if (mc_oip_set_datatype(&state->input.array, token.text))
        return MC_OK;
    return mc_refuse(
        state->problem, MC_PROBLEM_BAD_REQUEST,
        "datatype is '%s'; it must be FP16, FP32, FP64, INT8 to INT64, UINT8 to UINT64, BOOL or BYTES",
        token.text);
}

/* Clients that are generated from the protocol's schema write null for what is optional. */
static mc_status read_parameters(reading *state, mc_json *json, mc_json_member_reader *read_member) {
    mc_json_token null;
    return mc_json_peek(json) == 'n' ? mc_json_value(json, &null) : mc_json_object(json, read_member, state);
}

static mc_status read_input_parameter(mc_json *json, const char *key, void *context) {
    reading *state = context;
    if (strcmp(key, "binary_data_size") != 0)
        return mc_parameters_skip_unknown(key, json, "the input's parameters", state->problem);
    state->is_binary = true;
    return read_size(state, json, key, &state->input.binary_bytes);
}

static mc_status read_data(reading *state, mc_json *json) {
    mc_array *array = &state->input.array;
    array->is_json = true;
    if (mc_json_peek(json) != '[')
        return mc_refuse(state->problem, MC_PROBLEM_WRONG_SHAPE, "data must be a list");
    bool may_be_whole_input = state->inputs.size == 0;
    return may_be_whole_input ? mc_inputs_skip_json(&state->inference->inputs, json, &array->data)
                              : mc_json_skip(json, &array->data);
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
        return read_data(state, json);
    case INPUT_PARAMETERS:
        return read_parameters(state, json, read_input_parameter);
    default: {
        mc_json_token name;
        MC_TRY(read_kind(state, json, key, MC_JSON_STRING, &name));
        snprintf(state->input.name, sizeof state->input.name, "%s", name.text);
        return MC_OK;
    }
    }
}

static mc_status refuse_incomplete(mc_problem *problem) {
    return mc_refuse(
        problem, MC_PROBLEM_BAD_REQUEST,
        "inputs must hold at least one tensor, each with name, shape, datatype, and either data or "
        "parameters.binary_data_size");
}

static mc_status read_input(mc_json *json, void *context) {
    reading *state = context;
    size_t features = mc_encoder_describe(state->inference->inputs.encoder)->feature_count;
    if (state->inputs.size == features * sizeof state->input)
        return mc_refuse(
            state->problem, MC_PROBLEM_BAD_REQUEST,
            "inputs has several tensors, and the model takes only %zu; a batch is their first axis",
            features);
    state->input = (mc_oip_tensor){0};
    state->input_seen = 0;
    state->is_binary = false;
    MC_TRY(mc_json_object(json, read_input_member, state));
    const unsigned needed = 1 << INPUT_NAME | 1 << INPUT_SHAPE | 1 << INPUT_DATATYPE;
    if ((state->input_seen & needed) != needed || state->is_binary == state->input.array.is_json)
        return refuse_incomplete(state->problem);
    mc_buffer_append(&state->inputs, &state->input, sizeof state->input);
    return state->inputs.failed ? mc_refuse_memory(state->problem) : MC_OK;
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
        return mc_parameters_skip_unknown(key, json, "an output's parameters", state->problem);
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
    return mc_parameters_read_or_skip(&state->inference->parameters, key, json, state->problem);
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

mc_status mc_oip_open(mc_inference *inference) {
    mc_buffer *body = &inference->body;
    size_t json_bytes = inference->oip.has_json_bytes ? inference->oip.json_bytes : body->size;
    if (body->size == 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_JSON, "there is no body");
    if (json_bytes == 0)
        return mc_oip_open_raw(inference);
    if (json_bytes > body->size)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER " is %zu, but the body has only %zu bytes", json_bytes,
                         body->size);
    reading state = {.inference = inference, .problem = &inference->problem};
    /* The cursor needs a NUL after its text. It comes back only to lists, which end before that. */
    char first_binary_byte = body->data[json_bytes];
    body->data[json_bytes] = '\0';
    mc_status status = mc_inference_read_object(inference, json_bytes, read_request_member, &state);
    body->data[json_bytes] = first_binary_byte;
    size_t count = state.inputs.size / sizeof state.input;
    if (status == MC_OK)
        status = count ? mc_oip_find_inputs(inference, (mc_oip_tensor *)state.inputs.data, count, json_bytes)
                       : refuse_incomplete(state.problem);
    mc_buffer_free(&state.inputs);
    return status;
}
