/* How the model's inputs become ports of the graph. Not thread-safe.
 *
 * The graph holds no strings, and no integer past 2^24. So an input that a lookup may take stays raw: its
 * tensor has a `source` and no value. A layer that looks it up adds a port for its own result, which the
 * model's encoder fills. Any other layer gives the input a port as it is. */
#pragma once

#include "core/formats/keras/base/call.h"

/* The tensor of reader->inputs[index]. */
mc_keras_tensor mc_keras_open_input(mc_keras_reader *reader, size_t index);

static inline bool mc_keras_is_raw(mc_keras_tensor tensor) {
    return tensor.source && !tensor.value;
}

/* These four take a raw tensor. */
mc_shape mc_keras_raw_shape(const mc_keras_reader *reader, mc_keras_tensor raw);
/* The input's key in a record. */
const char *mc_keras_raw_name(const mc_keras_reader *reader, mc_keras_tensor raw);
/* Its numbers. Strings refuse the layer. */
mc_value mc_keras_raw_value(mc_keras_layer *layer, mc_keras_tensor raw);

typedef struct {
    char name[416];
    mc_value value;
} mc_keras_encoded;

/* A new port for what the layer makes of it. */
mc_keras_encoded mc_keras_add_encoded(mc_keras_layer *layer, mc_keras_tensor raw, mc_dtype type,
                                      mc_shape shape);

/* Passes on a failure whose message is in the import's error, as the layer's own. */
void mc_keras_check(mc_keras_layer *layer, mc_status status);

/* Call when a layer multiplies its input by `factor`. If that input still has the levels of an image that the
 * model was given, and the factor is one that brings bytes near 1, the model takes pixels from 0 to 255. */
void mc_keras_note_rescaling(mc_keras_call *call, float factor);
