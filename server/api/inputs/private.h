/* What the files of this folder share. */
#pragma once

#include "server/api/inputs/inputs.h"

#define MC_SINGLE_TENSOR_ADVICE "; a single tensor goes under \"input\""

/* Refuses none, and too many. */
mc_status mc_inputs_set_count(mc_inputs *inputs, size_t count);
/* Sets the count and each input's shape: an array that is not one input as it stands is a batch. */
mc_status mc_inputs_split_batch(mc_inputs *inputs, const mc_shape *whole, const mc_shape *wanted);
/* These compare an array's shape with its binary data, and with the values `found` in its JSON. */
mc_status mc_inputs_check_bytes(mc_inputs *inputs, const mc_array *array);
mc_status mc_inputs_check_values(mc_inputs *inputs, const mc_array *array, size_t found);

mc_status mc_tensors_from_json(mc_inputs *inputs, mc_json_span span);
mc_status mc_tensors_from_array(mc_inputs *inputs, const mc_array *array);
mc_status mc_tensors_prepare(mc_inputs *inputs, size_t threads);
void mc_tensors_read(const mc_inputs *inputs, mc_chunk *chunk);

static inline mc_raw mc_raw_json(mc_json_span value) {
    return (mc_raw){.kind = MC_RAW_JSON, .data = value.begin, .size = (size_t)(value.end - value.begin)};
}

/* The items of a JSON list. */
mc_status mc_inputs_list_json(mc_inputs *inputs, mc_json_span list, mc_raw **items, size_t *count);
/* Makes a batch of `count` records, whose fields are absent until the caller sets them: [count][features]. */
mc_status mc_inputs_from_records(mc_inputs *inputs, size_t count, mc_raw **fields);
/* Gives each named column's feature, or MC_NOT_FOUND; or NULL in place of the list, if they go by position.
 */
mc_status mc_inputs_match_columns(mc_inputs *inputs, const mc_raw *names, size_t count, size_t **features);

mc_status mc_raw_from_json(mc_inputs *inputs, mc_json_span span);
mc_status mc_raw_prepare(mc_inputs *inputs, size_t threads);
void mc_raw_encode(const mc_inputs *inputs, mc_chunk *chunk);
