/* Reads one chunk of a request's inputs. */
#include "server/api/inputs.h"

#include "core/base/sizes.h"

/* Reads the tensor of input `index`, at `*filled` among the chunk's values, and moves that on. */
static mc_status read_tensor(mc_inputs *inputs, mc_chunk *chunk, mc_json *json, size_t index,
                             size_t *filled) {
    mc_shape nesting, shape;
    size_t room = chunk->span.values - *filled;
    if (!mc_shape_is_dynamic(&inputs->shape))
        room = mc_size_min(room, mc_shape_count(&inputs->shape));
    MC_TRY(mc_json_tensor(json, inputs->values + chunk->first_value + *filled, room, &nesting));
    mc_status status =
        mc_tensor_match(&nesting, &inputs->shape, inputs->limits->max_steps, &shape, json->error);
    if (status == MC_INVALID) {
        bool is_lone_batch = !inputs->is_batch && nesting.rank > 1 &&
                             mc_shape_span(&nesting, 1, nesting.rank) == mc_shape_count(&inputs->shape);
        bool is_listed_number = inputs->is_batch && nesting.rank == 0;
        return mc_refuse(&chunk->problem, MC_PROBLEM_WRONG_SHAPE, "%s%s", json->error->message,
                         is_lone_batch      ? "; a batch goes under \"inputs\""
                         : is_listed_number ? "; a single tensor goes under \"input\""
                                            : "");
    }
    MC_TRY(status);
    if (mc_shape_is_dynamic(&inputs->shape)) {
        if (index == inputs->count)
            return mc_refuse(&chunk->problem, MC_PROBLEM_TOO_LARGE,
                             "the request is past the limit of %zu inputs; send it in parts", inputs->count);
        inputs->shapes[index] = shape;
    }
    *filled += mc_shape_count(&shape);
    return MC_OK;
}

static mc_status check_end(const mc_chunk *chunk, mc_json *json) {
    json->at = mc_json_skip_space(json->at, chunk->span.end);
    return json->at >= chunk->span.end ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "','");
}

static mc_status read_list(mc_inputs *inputs, mc_chunk *chunk, mc_json *json) {
    size_t index = chunk->first_value / mc_shape_count(&inputs->shape), filled = 0;
    for (;; json->at++) {
        if (mc_problem_adopt_json(&chunk->problem, read_tensor(inputs, chunk, json, index, &filled), json) !=
            MC_OK)
            return mc_refuse(&chunk->problem, chunk->problem.kind, "%s[%zu]: %s", inputs->key, index,
                             mc_problem_message(&chunk->problem));
        index++;
        if (mc_json_peek(json) != ',' || json->at >= chunk->span.end)
            break;
    }
    if (mc_shape_is_dynamic(&inputs->shape))
        inputs->count = index;
    return check_end(chunk, json);
}

static mc_status read_elements(const mc_inputs *inputs, mc_chunk *chunk) {
    size_t good = mc_elements_to_floats(inputs->binary.type, chunk->span.begin, chunk->span.values, 1,
                                        inputs->values + chunk->first_value);
    if (good == chunk->span.values)
        return MC_OK;
    size_t bad = chunk->first_value + good, size = mc_shape_count(&inputs->shape);
    return mc_refuse(&chunk->problem, MC_PROBLEM_INVALID_VALUE,
                     "value %zu of input %zu is NaN, infinite, or beyond a float's range of 3.4e38",
                     bad % size, bad / size);
}

static mc_status read_chunk(mc_inputs *inputs, mc_chunk *chunk, mc_json *json) {
    size_t filled = 0;
    switch (inputs->source) {
    case MC_SOURCE_TENSOR:
        MC_TRY(read_tensor(inputs, chunk, json, 0, &filled));
        return check_end(chunk, json);
    case MC_SOURCE_LIST:
        return read_list(inputs, chunk, json);
    case MC_SOURCE_FLAT:
        MC_TRY(mc_json_numbers(json, inputs->values + chunk->first_value, chunk->span.values));
        return check_end(chunk, json);
    case MC_SOURCE_ELEMENTS:
        return read_elements(inputs, chunk);
    case MC_SOURCE_FORTRAN:
        break;
    }
    json->fault = MC_JSON_BAD_VALUE;
    return mc_npy_values(chunk->span.begin, &inputs->binary, inputs->values, json->error);
}

void mc_inputs_read_chunk(mc_inputs *inputs, size_t index) {
    mc_chunk *chunk = &inputs->chunks[index];
    mc_error error;
    mc_json json = inputs->json;
    json.at = chunk->span.begin;
    json.error = &error;
    mc_problem_adopt_json(&chunk->problem, read_chunk(inputs, chunk, &json), &json);
}
