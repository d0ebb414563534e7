/* A folder's weights: model.safetensors, or the shards that model.safetensors.index.json names.
 *
 * A file is the length of a JSON header in 8 little-endian bytes, the header, and the tensors' bytes. The
 * header gives each tensor's "dtype", its "shape", and its "data_offsets" from the header's end. */
#pragma once

#include <jansson.h>

#include "core/base/folder.h"
#include "core/base/shape.h"

#define MC_SAFETENSORS_FILE "model.safetensors"
#define MC_SAFETENSORS_INDEX "model.safetensors.index.json"

typedef struct {
    struct mc_shard *shards;
    size_t shard_count;
    json_t *unread; /* the headers' entries by name, each with its "shard" */
} mc_safetensors;

/* Close it even after a failure. */
mc_status mc_safetensors_open(mc_safetensors *weights, mc_folder *folder, mc_error *error);
void mc_safetensors_close(mc_safetensors *weights);

bool mc_safetensors_has(const mc_safetensors *weights, const char *name);

/* Reads a tensor that must have this shape, once, into floats from malloc. With `first_axis_last`, PyTorch's
 * [outputs, inputs...] arrives as [inputs..., outputs]. */
mc_status mc_safetensors_take(mc_safetensors *weights, const char *name, const mc_shape *shape,
                              bool first_axis_last, float **values, mc_error *error);
