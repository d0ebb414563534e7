/* A request's inputs, on their way from its body into a batch.
 *
 * A protocol finds where they lie, and calls one of the mc_inputs_from functions. mc_inputs_prepare charges
 * the budget and cuts them into chunks, any threads read different chunks, and mc_inputs_finish joins those.
 *
 * Tensors of one shape that the network takes as they are go straight to their place in the batch
 * (tensors.c). Any other input is a raw one (raw.c), which the model's encoder probes and then encodes. */
#pragma once

#include "config/server.h"
#include "core/batch/batch.h"
#include "core/data/npy.h"
#include "core/json/value.h"
#include "server/compute/budget.h"

/* An array whose shape and type were stated apart from its values. */
typedef struct {
    mc_npy_header layout; /* MC_ELEMENT_BYTES for strings, of which a binary one has its length before it */
    bool is_json, is_boolean;
    mc_json_span data; /* in the body; its `values` may be 0 for unknown */
} mc_array;

typedef enum {
    MC_INPUTS_RAW,
    MC_INPUTS_TENSOR,   /* one JSON tensor */
    MC_INPUTS_LIST,     /* a JSON list of tensors */
    MC_INPUTS_FLAT,     /* a JSON list of every input's numbers */
    MC_INPUTS_ELEMENTS, /* binary */
} mc_input_form;

typedef struct {
    size_t first;      /* of the raw inputs, or else of the batch's values */
    size_t count;      /* of raw inputs */
    mc_batch encoded;  /* those */
    mc_json_span span; /* or else the tensors */
    mc_problem problem;
} mc_chunk;

/* Start from {0} and the fields down to `batch.ports`. */
typedef struct {
    const mc_encoder *encoder;
    const mc_request_limits *limits;
    mc_budget *budget;
    size_t *held_bytes; /* what the request holds of the budget */
    mc_problem *problem;
    mc_batch batch;

    mc_input_form form;
    mc_json json;    /* a cursor over the body */
    const char *key; /* what messages call the inputs */
    bool is_batch;
    size_t count;

    mc_array tensors;
    mc_shape shape; /* of each of them */

    mc_raw *raw; /* [count] */
    mc_encode_options options;
    double encoding_us;              /* a forecast */
    struct mc_allocation *temporary; /* see mc_inputs_allocate */

    mc_chunk *chunks;
    size_t chunk_count;
    size_t readers; /* the threads that may read chunks at once */
} mc_inputs;

/* Skips the JSON of the inputs. It counts the `values` only of tensors that need no encoder. */
mc_status mc_inputs_skip_json(const mc_inputs *inputs, mc_json *json, mc_json_span *span);
mc_status mc_inputs_from_json(mc_inputs *inputs, mc_json_span span, const char *key, bool is_list);
/* JSON Lines: an input on each line that is not blank. A NUL follows the bytes. */
mc_status mc_inputs_from_lines(mc_inputs *inputs, const char *bytes, size_t size);
/* {"columns": [...], "data": [[...], ...]} */
mc_status mc_inputs_from_split(mc_inputs *inputs, mc_json_span span);
/* An object with a list for each feature; or else one record. */
mc_status mc_inputs_from_json_columns(mc_inputs *inputs, mc_json_span span);
typedef enum { MC_CSV_HEADER_UNSTATED, MC_CSV_HEADER_PRESENT, MC_CSV_HEADER_ABSENT } mc_csv_header;
/* A NUL follows the bytes. */
mc_status mc_inputs_from_csv(mc_inputs *inputs, const char *bytes, size_t size, mc_csv_header header);
/* An array that is one input, or a batch along its first axis. */
mc_status mc_inputs_from_array(mc_inputs *inputs, const mc_array *array);
/* Records, from an array for each of the encoder's features. An absent one has no data. */
mc_status mc_inputs_from_columns(mc_inputs *inputs, const mc_array *columns);
/* Makes `count` raw inputs, for the caller to fill in. */
mc_status mc_inputs_from_raw(mc_inputs *inputs, size_t count, bool is_batch);

/* Adds to what the request holds, until the inputs have been read. */
mc_status mc_inputs_charge(mc_inputs *inputs, size_t bytes);
/* Zeroed memory that is charged to the request, and lasts until the inputs have been read. NULL, with the
 * problem set, if it can't be had. */
void *mc_inputs_allocate(mc_inputs *inputs, size_t count, size_t size);

/* Up to `threads` may read at once. */
mc_status mc_inputs_prepare(mc_inputs *inputs, size_t threads);
/* Thread-safe, for different chunks. */
void mc_inputs_read_chunk(mc_inputs *inputs, size_t index);
/* Once every chunk has been read: completes the batch, or reports the first problem among them. */
mc_status mc_inputs_finish(mc_inputs *inputs);
void mc_inputs_free(mc_inputs *inputs);
