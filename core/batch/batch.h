/* Inputs as the network takes them. Requests and data files both fill this one type. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/signature/signature.h"

/* Start from {0} and the ports. */
typedef struct {
    const mc_ports *ports; /* borrowed; NULL where there is no model yet, for tensors of one shape */
    size_t count;
    mc_buffer values; /* float: the inputs one after another, each with its ports in order */
    mc_buffer shapes; /* mc_shape[count][ports]; empty unless some port is dynamic */
} mc_batch;

/* Room for `count` values after the last input's. */
mc_status mc_batch_reserve(mc_batch *batch, size_t count, float **values, mc_error *error);
/* Makes `count` inputs of what has been written there. They all have `shapes`: one for each port, as
 * mc_tensor_match gives them. */
mc_status mc_batch_commit(mc_batch *batch, size_t count, const mc_shape *shapes, mc_error *error);

/* An input's shapes, or NULL if no port is dynamic. */
const mc_shape *mc_batch_shapes(const mc_batch *batch, size_t input);

/* Empties it, and keeps its memory. */
void mc_batch_clear(mc_batch *batch);
void mc_batch_free(mc_batch *batch);
