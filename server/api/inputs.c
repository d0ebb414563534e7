/* Sizes the inputs and cuts them into chunks. server/api/chunk.c reads a chunk. */
#include "server/api/inputs.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"

/* A sixth of a millisecond of JSON, or so. */
enum { CHUNK_BYTES = 256 << 10 };

static mc_status set_count(mc_inputs *inputs, size_t count) {
    inputs->count = count;
    if (count == 0)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "%s is empty; a batch needs at least one input", inputs->key);
    if (count > inputs->limits->max_inputs)
        return mc_refuse(inputs->problem, MC_PROBLEM_TOO_LARGE,
                         "the request has %zu inputs, and the limit is %zu; send it in parts", count,
                         (size_t)inputs->limits->max_inputs);
    return MC_OK;
}

/* The first byte inside a list. */
static char first_item(mc_json_span list) {
    return *mc_json_skip_space(list.begin + 1, list.end);
}

static mc_json_span inside(mc_json_span list) {
    return (mc_json_span){list.begin + 1, list.end - 1, list.values};
}

mc_status mc_inputs_from_json(mc_inputs *inputs, const mc_json *json, mc_json_span span, bool is_list) {
    inputs->json = *json;
    inputs->shape = *inputs->model_shape;
    inputs->is_batch = is_list;
    inputs->key = is_list ? "inputs" : "input";
    inputs->source = is_list ? MC_SOURCE_LIST : MC_SOURCE_TENSOR;
    bool is_open = mc_shape_is_dynamic(&inputs->shape);
    size_t size = mc_shape_count(&inputs->shape);
    if (!is_list) {
        inputs->span = span;
        inputs->span.values = is_open ? span.values : size;
        return set_count(inputs, 1);
    }
    if (*span.begin != '[')
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "inputs is a number; it must be a list of tensors");
    inputs->span = inside(span);
    size_t count = mc_ceil_div(span.values, size);
    if (is_open)
        count = mc_size_min(count, inputs->limits->max_inputs);
    return set_count(inputs, first_item(span) == ']' ? 0 : count);
}

/* An array that is not one input as it stands is a batch along its first axis. */
static mc_status split_batch(mc_inputs *inputs, const mc_shape *whole) {
    mc_shape each = *whole;
    inputs->is_batch = whole->rank > 0 && !mc_tensor_is_single(whole, inputs->model_shape);
    if (inputs->is_batch) {
        each.rank--;
        for (int axis = 0; axis < each.rank; axis++)
            each.dims[axis] = whole->dims[axis + 1];
    }
    mc_error error;
    mc_status status =
        mc_tensor_match(&each, inputs->model_shape, inputs->limits->max_steps, &inputs->shape, &error);
    if (status == MC_INVALID)
        return mc_refuse(
            inputs->problem, MC_PROBLEM_WRONG_SHAPE,
            "the array has shape %s, but the model takes %s, with or without a batch axis before it",
            mc_shape_format(whole).text, mc_shape_format(inputs->model_shape).text);
    MC_TRY(mc_problem_adopt(inputs->problem, status, &error, MC_PROBLEM_WRONG_SHAPE));
    return set_count(inputs, inputs->is_batch ? (size_t)whole->dims[0] : 1);
}

mc_status mc_inputs_from_shaped_json(mc_inputs *inputs, const mc_json *json, mc_json_span span,
                                     const mc_shape *shape) {
    inputs->json = *json;
    inputs->key = "data";
    MC_TRY(split_batch(inputs, shape));
    if (*span.begin != '[')
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE, "data is a number; it must be a list");
    size_t found = first_item(span) == ']' ? 0 : span.values;
    if (found != mc_shape_count(shape))
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "data has %zu values, but the shape %s needs %zu", found,
                         mc_shape_format(shape).text, mc_shape_count(shape));
    inputs->source = first_item(span) != '[' ? MC_SOURCE_FLAT
                     : inputs->is_batch      ? MC_SOURCE_LIST
                                             : MC_SOURCE_TENSOR;
    inputs->span = inputs->source == MC_SOURCE_TENSOR ? span : inside(span);
    return MC_OK;
}

mc_status mc_inputs_from_elements(mc_inputs *inputs, const char *bytes, size_t size, mc_element type,
                                  const mc_shape *shape) {
    inputs->key = "the array";
    inputs->source = MC_SOURCE_ELEMENTS;
    inputs->binary.type = type;
    inputs->span = (mc_json_span){bytes, bytes + size, mc_shape_count(shape)};
    MC_TRY(split_batch(inputs, shape));
    size_t needed = mc_size_mul(inputs->span.values, type.bytes);
    if (size != needed)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "the binary data has %zu bytes, but the shape %s and the datatype need %zu", size,
                         mc_shape_format(shape).text, needed);
    return MC_OK;
}

mc_status mc_inputs_from_npy(mc_inputs *inputs, const char *bytes, size_t size) {
    mc_error error;
    mc_npy_header *header = &inputs->binary;
    MC_TRY(mc_problem_adopt(inputs->problem, mc_npy_parse(bytes, size, header, &error), &error,
                            MC_PROBLEM_BAD_REQUEST));
    MC_TRY(mc_inputs_from_elements(inputs, bytes + header->header_bytes, header->data_bytes, header->type,
                                   &header->shape));
    if (header->fortran_order) {
        inputs->source = MC_SOURCE_FORTRAN;
        inputs->span.begin = bytes;
    }
    return MC_OK;
}

static size_t most_chunks(const mc_inputs *inputs) {
    bool in_one = inputs->source == MC_SOURCE_TENSOR || inputs->source == MC_SOURCE_FORTRAN ||
                  mc_shape_is_dynamic(&inputs->shape);
    return in_one ? 1 : 1 + (size_t)(inputs->span.end - inputs->span.begin) / CHUNK_BYTES;
}

static size_t shape_count(const mc_inputs *inputs) {
    return mc_shape_is_dynamic(inputs->model_shape) ? inputs->count : 0;
}

static size_t values_bytes(const mc_inputs *inputs) {
    return mc_cache_block_size(inputs->span.values * sizeof(float));
}

size_t mc_inputs_bytes(const mc_inputs *inputs) {
    return inputs->span.values * sizeof(float) + shape_count(inputs) * sizeof(mc_shape) +
           most_chunks(inputs) * sizeof(mc_chunk);
}

/* Returns false when it has taken all that was left. */
static bool cut(const mc_inputs *inputs, mc_json_span *rest, mc_json_span *front) {
    if (inputs->source != MC_SOURCE_ELEMENTS)
        return mc_json_cut(rest, CHUNK_BYTES, front);
    size_t values = mc_size_min(rest->values, CHUNK_BYTES / inputs->binary.type.bytes);
    *front = (mc_json_span){rest->begin, rest->begin + values * inputs->binary.type.bytes, values};
    rest->begin = front->end;
    rest->values -= values;
    return rest->values > 0;
}

mc_status mc_inputs_allocate(mc_inputs *inputs) {
    size_t most = most_chunks(inputs), shapes = shape_count(inputs);
    inputs->chunks = malloc(most * sizeof *inputs->chunks);
    inputs->values = mc_budget_borrow_block(inputs->budget, values_bytes(inputs));
    if (!inputs->values) {
        inputs->values = malloc(values_bytes(inputs));
        if (inputs->values)
            mc_advise_huge_pages(inputs->values, values_bytes(inputs));
    }
    inputs->shapes = shapes ? malloc(shapes * sizeof *inputs->shapes) : NULL;
    if (!inputs->chunks || !inputs->values || (shapes && !inputs->shapes))
        return mc_refuse_memory(inputs->problem);
    for (size_t i = 0; i < shapes && !mc_shape_is_dynamic(&inputs->shape); i++)
        inputs->shapes[i] = inputs->shape;

    mc_json_span rest = inputs->span;
    for (bool more = true; more;) {
        mc_chunk *chunk = &inputs->chunks[inputs->chunk_count++];
        *chunk = (mc_chunk){.span = rest, .first_value = inputs->span.values - rest.values};
        more = inputs->chunk_count < most && cut(inputs, &rest, &chunk->span);
    }
    return MC_OK;
}

mc_status mc_inputs_finish(mc_inputs *inputs) {
    for (size_t i = 0; i < inputs->chunk_count; i++) {
        const mc_problem *problem = &inputs->chunks[i].problem;
        if (problem->kind)
            return mc_refuse(inputs->problem, problem->kind, "%s", mc_problem_message(problem));
    }
    return MC_OK;
}

void mc_inputs_free(mc_inputs *inputs) {
    for (size_t i = 0; i < inputs->chunk_count; i++)
        mc_problem_reset(&inputs->chunks[i].problem, MC_PROBLEM_NONE);
    free(inputs->chunks);
    mc_budget_release_block(inputs->budget, inputs->values, values_bytes(inputs));
    free(inputs->shapes);
    inputs->chunks = NULL;
    inputs->values = NULL;
    inputs->shapes = NULL;
    inputs->chunk_count = 0;
}
