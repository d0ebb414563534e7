/* The protocol of TensorFlow Serving, KServe v1, Vertex AI, SageMaker and MLflow. Their bodies differ only in
 * the key that holds the inputs, so every route takes them all. The answer is {"predictions": [...]}, unless
 * JSON Lines or TensorFlow Serving's columnar form is asked for. */
#include "server/api/platform.h"

#include <strings.h>

#include "core/base/sizes.h"
#include "server/api/predict.h"

#define KEYS "instances, inputs, dataframe_records or dataframe_split"

typedef enum { INSTANCES, INPUTS, RECORDS, SPLIT, OWN_INPUT, FORM_COUNT } input_form;
static const char *const form_keys[FORM_COUNT] = {"instances", "inputs", "dataframe_records",
                                                  "dataframe_split", "input"};

typedef struct {
    mc_inference *inference;
    input_form form;
    mc_json_span value; /* no `begin` until it is found */
} envelope;

static mc_status read_parameter(mc_json *json, const char *key, void *inference) {
    return mc_parameters_read_or_skip(&((mc_inference *)inference)->parameters, key, json,
                                      &((mc_inference *)inference)->problem);
}

static mc_status read_signature_name(mc_json *json, mc_problem *problem) {
    mc_json_token name;
    MC_TRY(mc_json_value(json, &name));
    if (name.kind == MC_JSON_NULL || !*name.text || strcmp(name.text, "serving_default") == 0)
        return MC_OK;
    return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST,
                     "signature_name is '%s', and a model here has only serving_default", name.text);
}

static mc_status read_member(mc_json *json, const char *key, void *context) {
    envelope *found = context;
    mc_inference *inference = found->inference;
    if (strcmp(key, "parameters") == 0 || strcmp(key, "params") == 0)
        return mc_json_peek(json) == 'n' ? mc_json_check(json)
                                         : mc_json_object(json, read_parameter, inference);
    if (strcmp(key, "signature_name") == 0)
        return read_signature_name(json, &inference->problem);
    input_form form = 0;
    while (form < FORM_COUNT && strcmp(key, form_keys[form]) != 0)
        form++;
    if (form == FORM_COUNT)
        return mc_parameters_read_member(&inference->parameters, key, json, KEYS ", parameters or params",
                                         &inference->problem);
    if (found->value.begin)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "the body has \"%s\" and then \"%s\"; it may have only one of them, once",
                         form_keys[found->form], key);
    found->form = form;
    return mc_json_peek(json) == '[' ? mc_inputs_skip_json(&inference->inputs, json, &found->value)
                                     : mc_json_skip(json, &found->value);
}

/* SageMaker's JSONSerializer sends a list or an array with nothing around it. */
static mc_status open_bare_list(mc_inputs *inputs, mc_json json) {
    mc_json_span list;
    inputs->json = json;
    inputs->json.error = NULL;
    MC_TRY(mc_problem_adopt_json(inputs->problem, mc_inputs_skip_json(inputs, &json, &list), &json));
    MC_TRY(mc_problem_adopt_json(inputs->problem, mc_json_close(&json), &json));
    return mc_inputs_from_json(inputs, list, "inputs", true);
}

static mc_status open_json(mc_inference *inference) {
    mc_inputs *inputs = &inference->inputs;
    mc_error error;
    mc_json json =
        mc_json_open(inference->body.data, inference->body.size, inputs->limits->max_envelope_bytes, &error);
    if (mc_json_peek(&json) == '[')
        return open_bare_list(inputs, json);
    envelope found = {.inference = inference};
    MC_TRY(mc_inference_read_object(inference, inference->body.size, read_member, &found));
    if (!found.value.begin)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "there is no input; the body must have " KEYS);
    const char *key = form_keys[found.form];
    if (found.form == OWN_INPUT) { /* a platform may have claimed the path /predict */
        if (!inference->platform.answers_lines)
            inference->protocol = &mc_predict_protocol;
        return mc_inputs_from_json(inputs, found.value, key, false);
    }
    inference->is_columnar =
        found.form == INPUTS && inference->platform.is_tensorflow_path && !inference->platform.answers_lines;
    if (found.form == SPLIT)
        return mc_inputs_from_split(inputs, found.value);
    if (found.form == INPUTS && *found.value.begin == '{')
        return mc_inputs_from_json_columns(inputs, found.value);
    return mc_inputs_from_json(inputs, found.value, key, found.form != INPUTS || *found.value.begin == '[');
}

static mc_csv_header stated_header(const char *content_type) {
    if (strcasestr(content_type, "header=present"))
        return MC_CSV_HEADER_PRESENT;
    return strcasestr(content_type, "header=absent") ? MC_CSV_HEADER_ABSENT : MC_CSV_HEADER_UNSTATED;
}

/* The format has no registered media type. SageMaker's is application/jsonlines. */
static bool names_json_lines(const char *types) {
    return types && (strcasestr(types, "jsonl") || strcasestr(types, "ndjson"));
}

mc_status mc_platform_negotiate(mc_inference *inference, const char *accept) {
    bool names_json = accept && strcasestr(accept, "json");
    inference->platform.answers_lines = names_json_lines(names_json ? accept : inference->content_type);
    if (!accept || !*accept || names_json || strstr(accept, "/*"))
        return MC_OK;
    /* A client that gets JSON in place of CSV may parse it as CSV without complaint. */
    return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                     "Accept is '%.60s'; this route answers with application/json or application/jsonlines",
                     accept);
}

static mc_status open_body(mc_inference *inference) {
    const mc_buffer *body = &inference->body;
    const char *type = inference->content_type;
    if (body->size == 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_JSON,
                         "there is no body; it must have " KEYS);
    if (type && strncasecmp(type, "text/csv", strlen("text/csv")) == 0)
        return mc_inputs_from_csv(&inference->inputs, body->data, body->size, stated_header(type));
    if (names_json_lines(type))
        return mc_inputs_from_lines(&inference->inputs, body->data, body->size);
    return mc_predict_open_any(inference, open_json);
}

static void write_answer(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    mc_buffer *out = &segment->bytes;
    if (inference->is_columnar) {
        mc_platform_write_columns(inference, out);
        return;
    }
    bool as_lines = inference->platform.answers_lines;
    if (first == 0)
        mc_buffer_puts(out, as_lines ? "{" : "{\"predictions\":[{");
    mc_predict_write_inputs(inference, first, end, as_lines ? "}\n{" : "},{", out);
    if (end == inference->request.count)
        mc_buffer_puts(out, as_lines ? "}\n" : "}]}\n");
}

const mc_protocol mc_platform_protocol = {.open = open_body, .write = write_answer};
