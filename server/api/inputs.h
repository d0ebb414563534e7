/* A request's inputs, on their way from its body into floats. A protocol finds where they lie and calls one
 * of the mc_inputs_from functions, which cuts them into chunks. Any threads may then read different chunks.
 */
#pragma once

#include "config/server.h"
#include "core/data/npy.h"
#include "core/json/tensor.h"
#include "core/signature/match.h"
#include "server/compute/budget.h"

typedef enum {
    MC_SOURCE_TENSOR,   /* one JSON tensor */
    MC_SOURCE_LIST,     /* a JSON list of tensors */
    MC_SOURCE_FLAT,     /* a JSON list of every input's numbers */
    MC_SOURCE_ELEMENTS, /* binary, in row-major order */
    MC_SOURCE_FORTRAN,  /* a .npy file in the other order */
} mc_input_format;

typedef struct {
    mc_json_span span;
    size_t first_value;
    mc_problem problem;
} mc_chunk;

/* Start from {0} and the first four. */
typedef struct {
    const mc_request_limits *limits;
    mc_budget *budget;
    const mc_shape *model_shape;
    mc_problem *problem;

    mc_input_format source;
    const char *key; /* what messages call the tensors */
    mc_json json;
    mc_npy_header binary;
    mc_shape shape; /* of each input; it has dynamic axes while the nestings are to decide them */
    bool is_batch;

    mc_json_span span; /* in the body; for binary data, with the values to come */
    mc_chunk *chunks;
    size_t chunk_count;

    float *values;
    mc_shape *shapes; /* NULL unless the model has a dynamic axis */
    size_t count;     /* for a list of dynamic shape, at most this many until it has been read */
} mc_inputs;

/* These check the sizes, and allocate nothing. `shape` is of the whole array, and may have a batch axis. */
mc_status mc_inputs_from_json(mc_inputs *inputs, const mc_json *json, mc_json_span span, bool is_list);
mc_status mc_inputs_from_shaped_json(mc_inputs *inputs, const mc_json *json, mc_json_span span,
                                     const mc_shape *shape);
mc_status mc_inputs_from_elements(mc_inputs *inputs, const char *bytes, size_t size, mc_element type,
                                  const mc_shape *shape);
mc_status mc_inputs_from_npy(mc_inputs *inputs, const char *bytes, size_t size);

/* What mc_inputs_allocate will take. */
size_t mc_inputs_bytes(const mc_inputs *inputs);
mc_status mc_inputs_allocate(mc_inputs *inputs);
void mc_inputs_read_chunk(mc_inputs *inputs, size_t index);
/* Once every chunk has been read: the first problem among them. */
mc_status mc_inputs_finish(mc_inputs *inputs);
void mc_inputs_free(mc_inputs *inputs);
