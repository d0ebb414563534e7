/* Activations, which a config gives by name, as a function object or as a layer. */
#pragma once

#include "core/formats/keras/base/call.h"

/* For the `activation` option: checks it, and applies it. Declare the layer's own weights first. */
void mc_keras_prepare_activation(mc_keras_layer *layer);
mc_value mc_keras_activate(mc_keras_call *call, mc_value x);

/* The activation under `key` of a recurrent cell, which has to be one step of the graph. */
mc_activation mc_keras_cell_activation(mc_keras_layer *layer, const char *key, const char *fallback);

/* The functions of one tensor, by their names in Keras and TensorFlow. */
bool mc_keras_is_function(const char *name);
mc_value mc_keras_apply_function(mc_keras_call *call, const char *name, mc_value x);

/* Keras's ReLU with all its options. */
mc_value mc_keras_relu(mc_keras_call *call, mc_value x, float slope, float ceiling, float threshold);

/* Those that an operation may give other than their default argument. */
mc_value mc_keras_soft_shrink(mc_keras_call *call, mc_value x, float threshold);
mc_value mc_keras_squareplus(mc_keras_call *call, mc_value x, float b);
mc_value mc_keras_glu(mc_keras_call *call, mc_value x, int axis);
