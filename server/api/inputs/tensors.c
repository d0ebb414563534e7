/* Reads tensors of one shape straight into the batch. Their sizes are known beforehand, so each chunk has its
 * place there. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/signature/match.h"
#include "server/api/inputs/private.h"

/* A sixth of a millisecond of JSON, or so. */
enum { CHUNK_BYTES = 256 << 10 };

/* The first byte inside a list. */
static char first_item(mc_json_span list) {
    return *mc_json_skip_space(list.begin + 1, list.end);
}

static mc_json_span inside(mc_json_span list) {
    return (mc_json_span){list.begin + 1, list.end - 1, list.values};
}

mc_status mc_tensors_from_json(mc_inputs *inputs, mc_json_span span) {
    inputs->shape = inputs->batch.ports->items[0].shape;
    size_t size = mc_shape_count(&inputs->shape);
    if (!inputs->is_batch) {
        inputs->form = MC_INPUTS_TENSOR;
        inputs->tensors.data = (mc_json_span){span.begin, span.end, size};
        return mc_inputs_set_count(inputs, 1);
    }
    inputs->form = MC_INPUTS_LIST;
    inputs->tensors.data = inside(span);
    return mc_inputs_set_count(inputs, first_item(span) == ']' ? 0 : mc_ceil_div(span.values, size));
}

mc_status mc_tensors_from_array(mc_inputs *inputs, const mc_array *array) {
    const mc_shape *whole = &array->layout.shape;
    mc_json_span span = array->data;
    inputs->tensors = *array;
    MC_TRY(mc_inputs_split_batch(inputs, whole, &inputs->batch.ports->items[0].shape));
    if (!array->is_json) {
        inputs->form = MC_INPUTS_ELEMENTS;
        inputs->tensors.data.values = mc_shape_count(whole);
        return mc_inputs_check_bytes(inputs, array);
    }
    if (span.values == 0) {
        mc_error error;
        mc_json json = inputs->json;
        json.at = span.begin;
        json.error = &error;
        MC_TRY(mc_problem_adopt_json(inputs->problem, mc_json_skim(&json, &span), &json));
    }
    MC_TRY(mc_inputs_check_values(inputs, array, first_item(span) == ']' ? 0 : span.values));
    if (first_item(span) != '[')
        inputs->form = MC_INPUTS_FLAT;
    else
        inputs->form = inputs->is_batch ? MC_INPUTS_LIST : MC_INPUTS_TENSOR;
    inputs->tensors.data = inputs->form == MC_INPUTS_TENSOR ? span : inside(span);
    return MC_OK;
}

/* Returns false when it has taken all that was left. */
static bool cut(const mc_inputs *inputs, mc_json_span *rest, mc_json_span *front) {
    if (inputs->form != MC_INPUTS_ELEMENTS)
        return mc_json_cut(rest, CHUNK_BYTES, front);
    size_t value_bytes = inputs->tensors.layout.type.bytes;
    size_t values = mc_size_min(rest->values, CHUNK_BYTES / value_bytes);
    *front = (mc_json_span){rest->begin, rest->begin + values * value_bytes, values};
    rest->begin = front->end;
    rest->values -= values;
    return rest->values > 0;
}

static mc_status allocate_values(mc_inputs *inputs) {
    size_t bytes = inputs->tensors.data.values * sizeof(float), capacity = mc_cache_block_size(bytes);
    size_t shapes = mc_ports_are_dynamic(inputs->batch.ports) ? inputs->count : 0;
    MC_TRY(mc_inputs_charge(inputs, bytes + shapes * sizeof(mc_shape)));
    char *block = mc_budget_borrow_block(inputs->budget, capacity);
    if (!block) {
        block = malloc(capacity);
        if (!block)
            return mc_refuse_memory(inputs->problem);
        mc_advise_huge_pages(block, capacity);
    }
    inputs->batch.values = (mc_buffer){.data = block, .capacity = capacity};
    return MC_OK;
}

mc_status mc_tensors_prepare(mc_inputs *inputs, size_t threads) {
    mc_json_span all = inputs->tensors.data, rest = all;
    bool in_one = inputs->form == MC_INPUTS_TENSOR || inputs->tensors.layout.fortran_order;
    size_t most = in_one ? 1 : 1 + (size_t)(all.end - all.begin) / CHUNK_BYTES;
    MC_TRY(allocate_values(inputs));
    inputs->chunks = mc_inputs_allocate(inputs, most, sizeof *inputs->chunks);
    if (!inputs->chunks)
        return MC_NO_MEMORY;
    for (bool more = true; more;) {
        mc_chunk *chunk = &inputs->chunks[inputs->chunk_count++];
        chunk->span = rest;
        chunk->first = all.values - rest.values;
        more = inputs->chunk_count < most && cut(inputs, &rest, &chunk->span);
    }
    inputs->readers = mc_size_min(threads, inputs->chunk_count);
    return MC_OK;
}

static const char *advice(const mc_inputs *inputs, const mc_shape *nesting) {
    if (inputs->is_batch)
        return nesting->rank == 0 ? MC_SINGLE_TENSOR_ADVICE : "";
    bool is_list_of_inputs =
        nesting->rank > 1 && mc_shape_span(nesting, 1, nesting->rank) == mc_shape_count(&inputs->shape);
    return is_list_of_inputs ? "; a batch goes under \"inputs\"" : "";
}

static mc_status read_tensor(const mc_inputs *inputs, mc_json *json, float *values, size_t room) {
    mc_shape nesting, shape;
    MC_TRY(mc_json_tensor(json, values, room, &nesting));
    if (mc_tensor_match(&nesting, &inputs->shape, SIZE_MAX, &shape, json->error) == MC_OK)
        return MC_OK;
    json->fault = MC_JSON_BAD_SHAPE;
    return mc_fail(json->error, MC_INVALID, "%s%s", json->error->message, advice(inputs, &nesting));
}

static mc_status read_list(const mc_inputs *inputs, const mc_chunk *chunk, mc_json *json, float *values) {
    size_t size = mc_shape_count(&inputs->shape);
    for (size_t filled = 0;; filled += size, json->at++) {
        size_t room = mc_size_min(size, chunk->span.values - filled);
        if (read_tensor(inputs, json, values + filled, room) != MC_OK)
            return mc_fail(json->error, MC_INVALID, "%s[%zu]: %s", inputs->key,
                           (chunk->first + filled) / size, json->error->message);
        if (mc_json_peek(json) != ',' || json->at >= chunk->span.end)
            return MC_OK;
    }
}

static mc_status read_elements(const mc_inputs *inputs, const mc_chunk *chunk, float *values,
                               mc_error *error) {
    const mc_npy_header *layout = &inputs->tensors.layout;
    if (layout->fortran_order)
        return mc_npy_values(chunk->span.begin, layout, values, error);
    size_t good = mc_elements_to_floats(layout->type, chunk->span.begin, chunk->span.values, 1, values);
    if (good == chunk->span.values)
        return MC_OK;
    size_t bad = chunk->first + good, size = mc_shape_count(&inputs->shape);
    return mc_fail(error, MC_INVALID,
                   "value %zu of input %zu is NaN, infinite, or beyond a float's range of 3.4e38", bad % size,
                   bad / size);
}

static mc_status read_chunk(const mc_inputs *inputs, const mc_chunk *chunk, mc_json *json) {
    float *values = (float *)inputs->batch.values.data + chunk->first;
    if (inputs->form == MC_INPUTS_ELEMENTS) {
        json->fault = MC_JSON_BAD_VALUE;
        return read_elements(inputs, chunk, values, json->error);
    }
    if (inputs->form == MC_INPUTS_TENSOR)
        MC_TRY(read_tensor(inputs, json, values, chunk->span.values));
    else if (inputs->form == MC_INPUTS_LIST)
        MC_TRY(read_list(inputs, chunk, json, values));
    else
        MC_TRY(mc_json_numbers(json, values, chunk->span.values));
    json->at = mc_json_skip_space(json->at, chunk->span.end);
    return json->at >= chunk->span.end ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "','");
}

void mc_tensors_read(const mc_inputs *inputs, mc_chunk *chunk) {
    mc_error error;
    mc_json json = inputs->json;
    json.at = chunk->span.begin;
    json.error = &error;
    mc_problem_adopt_json(&chunk->problem, read_chunk(inputs, chunk, &json), &json);
}
