/* Takes raw inputs through the model's encoder. All are probed and charged before any is decoded. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/json/number.h"
#include "server/api/inputs/private.h"

/* A chunk ends once it has this much work. */
#define CHUNK_US 500.0

mc_status mc_inputs_from_raw(mc_inputs *inputs, size_t count, bool is_batch) {
    inputs->form = MC_INPUTS_RAW;
    inputs->is_batch = is_batch;
    MC_TRY(mc_inputs_set_count(inputs, count));
    inputs->raw = mc_inputs_allocate(inputs, count, sizeof *inputs->raw);
    return inputs->raw ? MC_OK : MC_NO_MEMORY;
}

/* Counts the items of the list at the cursor, and writes them to `items` unless that is NULL. */
static mc_status list_items(mc_json *json, mc_raw *items, size_t *count) {
    for (*count = 0;; ++*count) {
        bool more;
        mc_json_span item;
        MC_TRY(mc_json_next(json, ']', *count, &more));
        if (!more)
            return MC_OK;
        MC_TRY(mc_json_skip(json, &item));
        if (items)
            items[*count] = mc_raw_json(item);
    }
}

mc_status mc_inputs_list_json(mc_inputs *inputs, mc_json_span list, mc_raw **items, size_t *count) {
    mc_error error;
    mc_json json = inputs->json;
    json.error = &error;
    json.at = list.begin;
    MC_TRY(mc_problem_adopt_json(inputs->problem, list_items(&json, NULL, count), &json));
    *items = mc_inputs_allocate(inputs, *count, sizeof **items);
    json.at = list.begin;
    return *items ? list_items(&json, *items, count) : MC_NO_MEMORY;
}

mc_status mc_raw_from_json(mc_inputs *inputs, mc_json_span span) {
    if (!inputs->is_batch) {
        MC_TRY(mc_inputs_from_raw(inputs, 1, false));
        inputs->raw[0] = mc_raw_json(span);
        return MC_OK;
    }
    size_t count;
    inputs->form = MC_INPUTS_RAW;
    MC_TRY(mc_inputs_list_json(inputs, span, &inputs->raw, &count));
    return mc_inputs_set_count(inputs, count);
}

/* Counts the values from the cursor on, and writes them to `items` unless that is NULL. */
static mc_status list_lines(mc_json *json, mc_raw *items, size_t *count) {
    mc_json_span item = {0};
    for (*count = 0;; ++*count) {
        json->at = mc_json_skip_space(json->at, json->end);
        if (json->at == json->end)
            return MC_OK;
        if (item.end && !memchr(item.end, '\n', (size_t)(json->at - item.end)))
            return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "the end of the line");
        MC_TRY(mc_json_skip(json, &item));
        if (items)
            items[*count] = mc_raw_json(item);
    }
}

mc_status mc_inputs_from_lines(mc_inputs *inputs, const char *bytes, size_t size) {
    mc_error error;
    mc_json json = mc_json_open(bytes, size, inputs->limits->max_envelope_bytes, &error);
    size_t count;
    inputs->key = "lines";
    MC_TRY(mc_problem_adopt_json(inputs->problem, list_lines(&json, NULL, &count), &json));
    MC_TRY(mc_inputs_from_raw(inputs, count, true));
    json.at = json.start;
    return list_lines(&json, inputs->raw, &count);
}

static mc_status refuse_input(const mc_inputs *inputs, size_t index, mc_error *error, mc_problem_kind invalid,
                              mc_problem *problem) {
    if (inputs->is_batch && error->status != MC_NO_MEMORY)
        mc_error_set(error, error->status, "%s[%zu]: %s", inputs->key, index, error->message);
    const mc_raw *input = &inputs->raw[index];
    bool is_number = input->kind == MC_RAW_JSON && mc_is_digit(input->data[*input->data == '-']);
    if (inputs->is_batch && is_number && invalid == MC_PROBLEM_WRONG_SHAPE)
        mc_error_set(error, error->status, "%s" MC_SINGLE_TENSOR_ADVICE, error->message);
    return mc_problem_adopt(problem, error->status, error, invalid);
}

static void cut_chunks(mc_inputs *inputs, const double *costs_us) {
    double chunk_us = CHUNK_US;
    for (size_t i = 0; i < inputs->count; i++) {
        if (chunk_us >= CHUNK_US) {
            inputs->chunks[inputs->chunk_count++] =
                (mc_chunk){.first = i, .encoded.ports = inputs->batch.ports};
            chunk_us = 0;
        }
        inputs->chunks[inputs->chunk_count - 1].count++;
        chunk_us += costs_us[i];
    }
}

mc_status mc_raw_prepare(mc_inputs *inputs, size_t threads) {
    double *costs_us = mc_inputs_allocate(inputs, inputs->count, sizeof *costs_us);
    if (!costs_us)
        return MC_NO_MEMORY;
    size_t batch_bytes = 0, working_bytes = 0; /* the most that a thread needs */
    for (size_t i = 0; i < inputs->count; i++) {
        mc_encode_cost cost;
        mc_error error;
        if (mc_encoder_probe(inputs->encoder, &inputs->raw[i], &inputs->options, &cost, &error) != MC_OK)
            return refuse_input(inputs, i, &error, MC_PROBLEM_INVALID_VALUE, inputs->problem);
        size_t bytes = mc_batch_input_bytes(&inputs->batch, &inputs->raw[i], &inputs->options, cost.values);
        batch_bytes = mc_size_add(batch_bytes, bytes);
        working_bytes = mc_size_max(working_bytes, mc_size_add(cost.working_bytes, bytes));
        inputs->encoding_us += costs_us[i] = cost.cost_us;
    }
    /* Each chunk but the last has CHUNK_US of work. One more allows for rounding. */
    size_t most = (size_t)fmin((double)inputs->count, 2 + inputs->encoding_us / CHUNK_US);
    inputs->chunks = mc_inputs_allocate(inputs, most, sizeof *inputs->chunks);
    if (!inputs->chunks)
        return MC_NO_MEMORY;
    cut_chunks(inputs, costs_us);

    inputs->readers = mc_size_min(threads, inputs->chunk_count);
    return mc_budget_hold_for_threads(inputs->budget, inputs->held_bytes,
                                      mc_size_add(*inputs->held_bytes, batch_bytes), working_bytes,
                                      &inputs->readers, inputs->problem);
}

void mc_raw_encode(const mc_inputs *inputs, mc_chunk *chunk) {
    mc_encoded scratch = {0};
    for (size_t i = chunk->first; i < chunk->first + chunk->count && !chunk->problem.kind; i++) {
        mc_error error;
        if (mc_batch_encode(&chunk->encoded, inputs->encoder, &inputs->raw[i], &inputs->options, &scratch,
                            &error) != MC_OK)
            refuse_input(inputs, i, &error,
                         scratch.wrong_shape ? MC_PROBLEM_WRONG_SHAPE : MC_PROBLEM_INVALID_VALUE,
                         &chunk->problem);
    }
    mc_encoded_free(&scratch);
}
