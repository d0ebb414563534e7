/* What tensors and raw inputs have in common: their number, their memory and their chunks. */
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/signature/match.h"
#include "server/api/inputs/private.h"

struct mc_allocation {
    struct mc_allocation *next;
    max_align_t bytes[];
};

mc_status mc_inputs_charge(mc_inputs *inputs, size_t bytes) {
    return mc_budget_hold(inputs->budget, inputs->held_bytes, mc_size_add(*inputs->held_bytes, bytes),
                          inputs->problem);
}

void *mc_inputs_allocate(mc_inputs *inputs, size_t count, size_t size) {
    size_t bytes = mc_size_add(sizeof(struct mc_allocation), mc_size_mul(count, size));
    if (mc_inputs_charge(inputs, bytes) != MC_OK)
        return NULL;
    struct mc_allocation *made = calloc(1, bytes);
    if (!made) {
        mc_problem_reset(inputs->problem, MC_PROBLEM_MEMORY);
        return NULL;
    }
    made->next = inputs->temporary;
    inputs->temporary = made;
    return made->bytes;
}

mc_status mc_inputs_set_count(mc_inputs *inputs, size_t count) {
    inputs->count = count;
    if (count == 0)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "%s is empty; a batch needs at least one input", inputs->key);
    if (count > inputs->limits->max_inputs)
        return mc_refuse(inputs->problem, MC_PROBLEM_TOO_LARGE,
                         "the request has %zu inputs, and the limit is %zu inputs; send it in parts", count,
                         (size_t)inputs->limits->max_inputs);
    return MC_OK;
}

mc_status mc_inputs_split_batch(mc_inputs *inputs, const mc_shape *whole, const mc_shape *wanted) {
    inputs->is_batch = whole->rank > 0 && !mc_tensor_is_single(whole, wanted);
    mc_shape each = inputs->is_batch ? mc_shape_without(whole, 0) : *whole;
    mc_error error;
    mc_status status = mc_tensor_match(&each, wanted, inputs->limits->max_steps, &inputs->shape, &error);
    if (status == MC_INVALID)
        return mc_refuse(
            inputs->problem, MC_PROBLEM_WRONG_SHAPE,
            "the array has shape %s, but the model takes %s, with or without a batch axis before it",
            mc_shape_format(whole).text, mc_shape_format(wanted).text);
    MC_TRY(mc_problem_adopt(inputs->problem, status, &error, MC_PROBLEM_WRONG_SHAPE));
    return mc_inputs_set_count(inputs, inputs->is_batch ? (size_t)whole->dims[0] : 1);
}

mc_status mc_inputs_check_bytes(mc_inputs *inputs, const mc_array *array) {
    size_t size = (size_t)(array->data.end - array->data.begin);
    size_t needed = mc_size_mul(mc_shape_count(&array->layout.shape), array->layout.type.bytes);
    if (size == needed)
        return MC_OK;
    return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                     "the binary data has %zu bytes, but the shape %s and the datatype need %zu", size,
                     mc_shape_format(&array->layout.shape).text, needed);
}

mc_status mc_inputs_check_values(mc_inputs *inputs, const mc_array *array, size_t found) {
    const mc_shape *shape = &array->layout.shape;
    if (found == mc_shape_count(shape))
        return MC_OK;
    return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                     "data has %zu values, but the shape %s needs %zu", found, mc_shape_format(shape).text,
                     mc_shape_count(shape));
}

mc_status mc_inputs_skip_json(const mc_inputs *inputs, mc_json *json, mc_json_span *span) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    mc_error unused;
    mc_json any = *json;
    any.error = &unused;
    if (!takes->tensor_is_direct || mc_shape_is_dynamic(takes->tensor_shape) ||
        inputs->batch.ports->items[0].type == MC_BOOL)
        return mc_json_skip(json, span);
    mc_status status = mc_json_skim(json, span);
    if (status == MC_OK || mc_json_skip(&any, span) != MC_OK)
        return status;
    /* It is not made of numbers. Unless it may be another form, the reason why is the better message. */
    bool has_object = memchr(span->begin, '{', (size_t)(span->end - span->begin));
    mc_feature_kind kind = takes->features[0].kind;
    if (!has_object && kind != MC_FEATURE_TEXT && kind != MC_FEATURE_IMAGE)
        return status;
    json->at = any.at;
    return MC_OK;
}

mc_status mc_inputs_from_json(mc_inputs *inputs, mc_json_span span, const char *key, bool is_list) {
    inputs->is_batch = is_list;
    inputs->key = key;
    if (is_list && *span.begin != '[')
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "%s must be a list of tensors, records, texts or images", key);
    return span.values ? mc_tensors_from_json(inputs, span) : mc_raw_from_json(inputs, span);
}

mc_status mc_inputs_prepare(mc_inputs *inputs, size_t threads) {
    return inputs->form == MC_INPUTS_RAW ? mc_raw_prepare(inputs, threads)
                                         : mc_tensors_prepare(inputs, threads);
}

void mc_inputs_read_chunk(mc_inputs *inputs, size_t index) {
    if (inputs->form == MC_INPUTS_RAW)
        mc_raw_encode(inputs, &inputs->chunks[index]);
    else
        mc_tensors_read(inputs, &inputs->chunks[index]);
}

static void free_temporary(mc_inputs *inputs) {
    for (size_t i = 0; i < inputs->chunk_count; i++) {
        mc_problem_reset(&inputs->chunks[i].problem, MC_PROBLEM_NONE);
        mc_batch_free(&inputs->chunks[i].encoded);
    }
    inputs->chunk_count = 0;
    while (inputs->temporary) {
        struct mc_allocation *next = inputs->temporary->next;
        free(inputs->temporary);
        inputs->temporary = next;
    }
}

mc_status mc_inputs_finish(mc_inputs *inputs) {
    for (size_t i = 0; i < inputs->chunk_count; i++) {
        const mc_problem *problem = &inputs->chunks[i].problem;
        if (problem->kind)
            return mc_refuse(inputs->problem, problem->kind, "%s", mc_problem_message(problem));
    }
    mc_error error;
    mc_status status = MC_OK;
    if (inputs->form == MC_INPUTS_RAW)
        for (size_t i = 0; i < inputs->chunk_count && status == MC_OK; i++)
            status = mc_batch_merge(&inputs->batch, &inputs->chunks[i].encoded, &error);
    else
        status = mc_batch_commit(&inputs->batch, inputs->count, &inputs->shape, &error);
    free_temporary(inputs);
    return mc_problem_adopt(inputs->problem, status, &error, MC_PROBLEM_MEMORY);
}

void mc_inputs_free(mc_inputs *inputs) {
    free_temporary(inputs);
    mc_buffer *values = &inputs->batch.values;
    mc_budget_release_block(inputs->budget, values->data, values->capacity);
    *values = (mc_buffer){0};
    mc_batch_free(&inputs->batch);
}
