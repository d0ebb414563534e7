/* What one request asks of its answers. Thread-safe once it is made. */
#pragma once

#include "core/base/buffer.h"
#include "core/calibration/calibration.h"

/* A bit for each slot of an output's fields; see fields.c. */
typedef uint64_t mc_field_set;

typedef struct {
    const mc_model *model;
    const mc_request *request;
    mc_guarantees guarantees;
    const char *name; /* NULL for the model's own */
    uint32_t top_k;   /* 0 for none */
    bool truncate;    /* the answer to a text says whether it was cut */

    /* Set by mc_fields_choose. */
    bool tokens;
    mc_field_set chosen[MC_MAX_OUTPUTS];
} mc_answer_context;

/* What a computed field is made from. */
struct mc_field_source {
    const mc_answer_context *context;
    size_t output;
    const mc_prediction *prediction;
    mc_buffer *scratch; /* its contents may be replaced */
};
