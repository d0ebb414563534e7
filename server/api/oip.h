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

mc_status mc_oip_open(mc_inference *inference);

const char *mc_oip_datatype(mc_field_type type);

/* The model's metadata: a new reference, or NULL without memory. */
json_t *mc_oip_metadata(const mc_served *served);
