/* Takes in the body of an inference. */
#include "server/api/inference.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"

#define READ_BYTES_PER_US 1500.0

/* Past this size, a body is likely to arrive whole. */
enum { EARNEST_BYTES = 2 << 20 };

static mc_status check_size(mc_inference *inference, size_t bytes, const char *relation) {
    if (bytes <= inference->served->limits.max_body_bytes)
        return MC_OK;
    return mc_refuse(&inference->problem, MC_PROBLEM_TOO_LARGE,
                     "the body has %s%zu bytes, and the limit is %zu; send it in parts", relation, bytes,
                     (size_t)inference->served->limits.max_body_bytes);
}

mc_status mc_inference_expect(mc_inference *inference, size_t bytes) {
    MC_TRY(check_size(inference, bytes, ""));
    inference->declared_bytes = bytes;
    return mc_budget_check(inference->budget, bytes, &inference->problem);
}

/* Memory is held in step with what has arrived, so that a client can't take it by promising a body. */
static mc_status make_room(mc_inference *inference, size_t total) {
    mc_buffer *body = &inference->body;
    size_t declared = inference->declared_bytes, whole = mc_cache_block_size(declared + 1);
    size_t most = declared ? declared : mc_budget_largest(inference->budget);
    size_t wanted = mc_size_max(total, mc_size_min(2 * total, most));
    MC_TRY(mc_budget_hold(inference->budget, &inference->held_bytes, wanted, &inference->problem));
    if (!body->data) {
        body->data = mc_budget_borrow_block(inference->budget, whole);
        body->capacity = body->data ? whole : 0;
    }

    /* Pages that are not written take no memory, and one block saves the copies of growing. */
    bool in_one = declared && (declared <= EARNEST_BYTES || total > EARNEST_BYTES);
    size_t capacity = in_one || wanted == declared ? whole : wanted + 1;
    if (capacity <= body->capacity)
        return MC_OK;
    char *data = realloc(body->data, capacity);
    if (!data)
        return mc_refuse_memory(&inference->problem);
    body->data = data;
    body->capacity = capacity;
    if (declared && total > EARNEST_BYTES)
        mc_advise_huge_pages(data, capacity);
    return MC_OK;
}

static double opening_cost_us(const mc_inference *inference, size_t bytes) {
    const double value_by_value = 20, usual_inflation = 10, most_inflation = 1000;
    bool is_plain = mc_encoder_describe(inference->inputs.encoder)->tensor_is_direct &&
                    inference->protocol != &mc_platform_protocol;
    double cost_us = (double)bytes * (is_plain ? 1 : value_by_value) / READ_BYTES_PER_US;
    if (!inference->is_compressed)
        return cost_us;
    /* What might inflate to much is kept off the event loops, without counting as long in the queues. */
    return usual_inflation * cost_us + fmin(most_inflation * cost_us, MC_CHEAP_US);
}

mc_status mc_inference_receive(mc_inference *inference, const char *bytes, size_t size) {
    mc_buffer *body = &inference->body;
    size_t total = body->size + size;
    MC_TRY(check_size(inference, total, "at least "));
    if (total > inference->held_bytes)
        MC_TRY(make_room(inference, total));
    mc_buffer_append(body, bytes, size);
    inference->cost_us = 1 + opening_cost_us(inference, total);
    return body->failed ? mc_refuse_memory(&inference->problem) : MC_OK;
}

void mc_inference_free_body(mc_inference *inference) {
    mc_budget_release_block(inference->budget, inference->body.data, inference->body.capacity);
    inference->body = (mc_buffer){0};
}

static mc_status read_object(mc_json *json, mc_json_member_reader *read_member, void *context) {
    MC_TRY(mc_json_object(json, read_member, context));
    return mc_json_close(json);
}

mc_status mc_inference_read_object(mc_inference *inference, size_t size, mc_json_member_reader *read_member,
                                   void *context) {
    mc_problem *problem = &inference->problem;
    size_t allowance = inference->served->limits.max_envelope_bytes;
    mc_error error;
    mc_json *json = &inference->inputs.json;
    *json = mc_json_open(size ? inference->body.data : "", size, allowance, &error);
    mc_status status = read_object(json, read_member, context);
    if (status == MC_TOO_LARGE && !problem->kind)
        mc_problem_set(problem, MC_PROBLEM_TOO_LARGE,
                       "more than %zu bytes of the body are other than tensors", allowance);
    mc_problem_adopt_json(problem, status, json);
    json->error = NULL;
    return status;
}
