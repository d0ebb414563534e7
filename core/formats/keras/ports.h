/* The inputs and outputs of the outermost model, under the names that its author gave them. */
#pragma once

#include "core/formats/keras/base/layer.h"

typedef struct {
    char name[200];  /* its key, if the model has a dict of them, or else its layer's name */
    size_t position; /* among the model's tensors in Keras's order, which sorts the keys of a dict */
    mc_shape shape;  /* of an input, with a batch of one */
    mc_keras_dtype dtype;
} mc_keras_port;

/* Each appends to an array of mc_keras_port, in the order of the file, and records refusals in the reader. */
void mc_keras_list_inputs(mc_keras_layer *model, mc_buffer *ports);
void mc_keras_list_outputs(mc_keras_layer *model, mc_buffer *ports);
