/* The protocol of /predict: {"input": ...} or {"inputs": [...]}, a .npy or image file, or a multipart form.
 */
#include "server/api/predict.h"

#include <string.h>

#include "core/image/image.h"
#include "core/json/number.h"
#include "server/api/multipart.h"

/* The value of a key that has a singular and a plural. */
typedef struct {
    mc_json_span value;
    const char *key; /* NULL until it is found */
    bool is_list;
} member;

typedef struct {
    mc_inference *inference;
    member inputs, ids;
} envelope;

static mc_status claim(member *found, const char *key, const char *singular, const char *plural,
                       mc_problem *problem) {
    if (found->key)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST,
                         "the body has \"%s\" and then \"%s\"; it may have only one of them, once",
                         found->key, key);
    found->is_list = strcmp(key, plural) == 0;
    found->key = found->is_list ? plural : singular;
    return MC_OK;
}

static mc_status read_member(mc_json *json, const char *key, void *context) {
    envelope *found = context;
    mc_inference *inference = found->inference;
    if (strcmp(key, "input") == 0 || strcmp(key, "inputs") == 0) {
        MC_TRY(claim(&found->inputs, key, "input", "inputs", &inference->problem));
        return mc_inputs_skip_json(&inference->inputs, json, &found->inputs.value);
    }
    if (strcmp(key, "id") == 0 || strcmp(key, "ids") == 0) {
        MC_TRY(claim(&found->ids, key, "id", "ids", &inference->problem));
        return mc_json_skip(json, &found->ids.value);
    }
    return mc_parameters_read_member(&inference->parameters, key, json, "input or inputs, id or ids",
                                     &inference->problem);
}

/* An id comes back as it was written. */
static mc_status read_id(mc_json *json, mc_ids *ids, size_t input) {
    char first = mc_json_peek(json);
    const char *start = json->at;
    if (first != '"' && first != '-' && first != 'n' && !mc_is_digit(first))
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "an id: a string, a number or null");
    MC_TRY(mc_json_check(json));
    return mc_ids_set(ids, input, (mc_text){start, (size_t)(json->at - start)}, true, json->error);
}

static mc_status read_id_list(mc_json *json, mc_ids *ids, size_t wanted) {
    if (mc_json_peek(json) != '[')
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "a list of ids");
    for (size_t count = 0;; count++) {
        bool more;
        MC_TRY(mc_json_next(json, ']', count, &more));
        if (more != (count < wanted))
            return mc_json_fail(json, MC_JSON_BAD_SHAPE,
                                "there are %zu inputs, and %s ids; give one for each", wanted,
                                more ? "more" : "fewer");
        if (!more)
            return MC_OK;
        MC_TRY(read_id(json, ids, count));
    }
}

static mc_status read_ids(mc_inference *inference, const envelope *found) {
    if (found->ids.is_list != found->inputs.is_list)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "\"id\" goes with \"input\", and \"ids\" with \"inputs\"");
    mc_error error;
    mc_json json = inference->inputs.json;
    json.at = found->ids.value.begin;
    json.error = &error;
    mc_ids *ids = &inference->ids;
    mc_status status =
        found->ids.is_list ? read_id_list(&json, ids, inference->inputs.count) : read_id(&json, ids, 0);
    MC_TRY(mc_problem_adopt_json(&inference->problem, status, &json));
    inference->frame_bytes += ids->texts.size + ids->count * strlen("\"id\":");
    return mc_inputs_charge(&inference->inputs, ids->texts.size + ids->entries.size);
}

static mc_status open_own_json(mc_inference *inference) {
    const char *usage =
        "the body must be {\"input\": TENSOR}, {\"inputs\": [TENSOR, ...]}, the same with records, "
        "texts or images, or a .npy or image file";
    size_t size = inference->body.size;
    const mc_json *json = &inference->inputs.json;
    mc_problem *problem = &inference->problem;
    envelope found = {.inference = inference};
    mc_status status = mc_inference_read_object(inference, size, read_member, &found);
    if (status != MC_OK && json->at == mc_json_skip_space(json->start, json->end))
        return mc_refuse(problem, problem->kind, "%s; %s",
                         size ? mc_problem_message(problem) : "there is no body", usage);
    MC_TRY(status);
    if (!found.inputs.key)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST, "there is no input; %s", usage);
    MC_TRY(
        mc_inputs_from_json(&inference->inputs, found.inputs.value, found.inputs.key, found.inputs.is_list));
    return found.ids.key ? read_ids(inference, &found) : MC_OK;
}

mc_status mc_predict_open_npy(mc_inputs *inputs, const char *bytes, size_t size) {
    mc_array array = {0};
    mc_error error;
    MC_TRY(mc_problem_adopt(inputs->problem, mc_npy_parse(bytes, size, &array.layout, &error), &error,
                            MC_PROBLEM_BAD_REQUEST));
    array.data.begin = bytes + array.layout.header_bytes;
    array.data.end = array.data.begin + array.layout.data_bytes;
    array.layout.header_bytes = 0;
    return mc_inputs_from_array(inputs, &array);
}

mc_status mc_predict_open_any(mc_inference *inference, mc_status (*open_json)(mc_inference *inference)) {
    const mc_buffer *body = &inference->body;
    if (body->size == 0 || *mc_json_skip_space(body->data, body->data + body->size) == '{')
        return open_json(inference);
    if (mc_npy_detect(body->data, body->size))
        return mc_predict_open_npy(&inference->inputs, body->data, body->size);
    if (mc_is_multipart(inference->content_type))
        return mc_predict_open_form(inference);
    if (!mc_image_is_file(body->data, body->size))
        return open_json(inference);
    MC_TRY(mc_inputs_from_raw(&inference->inputs, 1, false));
    inference->inputs.raw[0] = (mc_raw){.kind = MC_RAW_FILE, .data = body->data, .size = body->size};
    return MC_OK;
}

static mc_status open_body(mc_inference *inference) {
    return mc_predict_open_any(inference, open_own_json);
}

void mc_predict_write_inputs(const mc_inference *inference, size_t first, size_t end, const char *between,
                             mc_buffer *out) {
    for (size_t i = first; i < end; i++) {
        if (i)
            mc_buffer_puts(out, between);
        if (inference->ids.count) {
            mc_buffer_puts(out, "\"id\":");
            mc_buffer_puts(out, mc_ids_text(&inference->ids, i));
            mc_buffer_puts(out, ",");
        }
        mc_input_text text = mc_batch_text(&inference->inputs.batch, i);
        mc_answer_write_input(out, &inference->context, mc_job_prediction(inference->job, i), &text);
    }
}

static void write_answer(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    mc_buffer *out = &segment->bytes;
    bool is_batch = inference->inputs.is_batch;
    if (first == 0) {
        mc_buffer_puts(out, "{");
        mc_answer_write_header(out, &inference->context);
        mc_buffer_puts(out, is_batch ? ",\"predictions\":[{" : ",");
    }
    mc_predict_write_inputs(inference, first, end, "},{", out);
    if (end == inference->request.count)
        mc_buffer_puts(out, is_batch ? "}]}\n" : "}\n");
}

const mc_protocol mc_predict_protocol = {.open = open_body, .write = write_answer};

static mc_status check_picture(mc_inference *inference) {
    inference->may_compress = false;
    if (inference->inputs.count > 1)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "a picture shows one input, and the request has %zu", inference->inputs.count);
    mc_error error;
    return mc_problem_adopt(&inference->problem, mc_picture_check(&inference->context, &error), &error,
                            MC_PROBLEM_INVALID_PARAMETER);
}

static void write_picture(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    (void)end;
    mc_error error; /* only a lack of memory, once the check has passed */
    segment->bytes.failed |= mc_picture_write(&inference->context, mc_job_prediction(inference->job, first),
                                              &segment->bytes, &segment->range, &error) != MC_OK;
}

const mc_protocol mc_picture_protocol = {.open = open_body, .prepare = check_picture, .write = write_picture};
