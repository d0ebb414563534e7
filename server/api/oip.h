/* The Open Inference Protocol over REST, with Triton's binary tensor extension. The functions that take an
 * inference make up mc_oip_protocol. */
#pragma once

#include <jansson.h>

#include "server/api/inference.h"

#define MC_OIP_INPUT_NAME "input"
#define MC_OIP_LENGTH_HEADER "Inference-Header-Content-Length"

static inline mc_oip_output *mc_oip_outputs(const mc_oip_request *request) {
    return (mc_oip_output *)request->outputs.data;
}

static inline size_t mc_oip_output_count(const mc_oip_request *request) {
    return request->outputs.size / sizeof(mc_oip_output);
}

/* An entry of a request's "inputs". */
typedef struct {
    char name[128];
    mc_array array;
    uint64_t binary_bytes;
} mc_oip_tensor;

mc_status mc_oip_open(mc_inference *inference);

/* These are in oip_inputs.c. False for an unknown datatype. */
bool mc_oip_set_datatype(mc_array *array, const char *name);
/* Once the JSON, which is the body's first `json_bytes`, has been read. There is at least one tensor. */
mc_status mc_oip_find_inputs(mc_inference *inference, mc_oip_tensor *tensors, size_t count,
                             size_t json_bytes);
/* Triton's raw binary form has no JSON. The body is one input in the model's datatype, its size gives the
 * length of a dynamic axis, and every output is sent as binary data. */
mc_status mc_oip_open_raw(mc_inference *inference);

/* Of the model's whole input as one tensor. */
const char *mc_oip_input_datatype(const mc_model_info *info);
const char *mc_oip_datatype(mc_field_type type);

/* The model's metadata: a new reference, or NULL without memory. */
json_t *mc_oip_metadata(const mc_served *served);
/* Likewise, lists of its tensors: one for each feature, and one for each field. */
json_t *mc_oip_feature_tensors(const mc_model_info *info);
json_t *mc_oip_output_tensors(const mc_served *served);
