/* The protocol of /predict: {"input": ...} or {"inputs": [...]}, or a .npy file. */
#include <string.h>

#include "server/api/inference.h"

typedef struct {
    mc_inference *inference;
    mc_json_span tensors;
    bool is_list;
} envelope;

static mc_status read_member(mc_json *json, const char *key, void *context) {
    envelope *found = context;
    mc_inference *inference = found->inference;
    bool is_list = strcmp(key, "inputs") == 0;
    if (!is_list && strcmp(key, "input") != 0)
        return mc_parameters_read_member(&inference->parameters, key, json, "input or inputs",
                                         &inference->problem);
    if (found->tensors.begin)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "the body has \"%s\" and then \"%s\"; it may have only one of them, once",
                         found->is_list ? "inputs" : "input", key);
    found->is_list = is_list;
    return mc_json_skim(json, &found->tensors);
}

static mc_status open_body(mc_inference *inference) {
    const mc_buffer *body = &inference->body;
    if (body->size && mc_npy_detect(body->data, body->size))
        return mc_inputs_from_npy(&inference->inputs, body->data, body->size);
    envelope found = {.inference = inference};
    mc_json json;
    mc_problem *problem = &inference->problem;
    const char *usage = "the body must be {\"input\": TENSOR}, {\"inputs\": [TENSOR, ...]} or a .npy file";
    mc_status status = mc_inference_read_object(inference, body->size, &json, read_member, &found);
    if (status != MC_OK && json.at == mc_json_skip_space(json.start, json.end))
        return mc_refuse(problem, problem->kind, "%s; %s",
                         body->size ? mc_problem_message(problem) : "there is no body", usage);
    MC_TRY(status);
    if (!found.tensors.begin)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST, "there is no input; %s", usage);
    return mc_inputs_from_json(&inference->inputs, &json, found.tensors, found.is_list);
}

static void write_answer(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    mc_buffer *out = &segment->bytes;
    bool is_batch = inference->inputs.is_batch;
    if (first == 0) {
        mc_buffer_puts(out, "{");
        mc_answer_write_header(out, &inference->context);
        mc_buffer_puts(out, is_batch ? ",\"predictions\":[{" : ",");
    }
    for (size_t i = first; i < end; i++) {
        if (i)
            mc_buffer_puts(out, "},{");
        mc_answer_write_prediction(out, &inference->context, mc_job_prediction(inference->job, i));
    }
    if (end == inference->request.count)
        mc_buffer_puts(out, is_batch ? "}]}\n" : "}\n");
}

const mc_protocol mc_predict_protocol = {.open = open_body, .write = write_answer};

static mc_status check_picture(mc_inference *inference) {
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
