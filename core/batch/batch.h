/* Inputs as the network takes them. Requests and data files both fill this one type. Not thread-safe. */
#pragma once

#include "core/encode/encoder.h"

/* Start from {0} and the ports. */
typedef struct {
    const mc_ports *ports; /* borrowed; NULL where there is no model yet, for tensors of one shape */
    size_t count;
    mc_buffer values; /* float: the inputs one after another, each with its ports in order */
    mc_buffer shapes; /* mc_shape[count][ports]; empty unless some port is dynamic */
    /* What mc_batch_text gives. They are empty while no input has tokens or was cut. */
    mc_buffer extents, tokens, text;
} mc_batch;

/* What an answer says of an input's text. */
typedef struct {
    const mc_token_span *tokens; /* one for each position of the ids, if they were asked for */
    size_t token_count;
    const char *text; /* that the tokens point into */
    bool truncated;
} mc_input_text;

/* Room for `count` values after the last input's. */
mc_status mc_batch_reserve(mc_batch *batch, size_t count, float **values, mc_error *error);
/* Makes `count` inputs of what has been written there. They all have `shapes`: one for each port, as
 * mc_tensor_match gives them. */
mc_status mc_batch_commit(mc_batch *batch, size_t count, const mc_shape *shapes, mc_error *error);

/* Adds a raw input. `scratch` is for the encoder, and tells more of a failure. */
mc_status mc_batch_encode(mc_batch *batch, const mc_encoder *encoder, const mc_raw *input,
                          const mc_encode_options *options, mc_encoded *scratch, mc_error *error);
/* A bound on what that adds, for an input that the encoder's probe says has up to `values`. */
size_t mc_batch_input_bytes(const mc_batch *batch, const mc_raw *input, const mc_encode_options *options,
                            size_t values);
/* Moves the inputs of `source` to the end of `batch`. */
mc_status mc_batch_merge(mc_batch *batch, mc_batch *source, mc_error *error);

/* It lasts until the batch changes. */
mc_input_text mc_batch_text(const mc_batch *batch, size_t input);
/* An input's shapes, or NULL if no port is dynamic. */
const mc_shape *mc_batch_shapes(const mc_batch *batch, size_t input);

/* What it holds. */
size_t mc_batch_bytes(const mc_batch *batch);

/* Empties it, and keeps its memory. */
void mc_batch_clear(mc_batch *batch);
void mc_batch_free(mc_batch *batch);
