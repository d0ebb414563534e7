/* The inputs and outputs of the outermost model, under the names that its author gave them. */
#pragma once

#include "core/formats/keras/base/layer.h"

/* Each appends to an array of mc_keras_port, in the order of the file, and records refusals in the reader. */
void mc_keras_list_inputs(mc_keras_layer *model, mc_buffer *ports);
void mc_keras_list_outputs(mc_keras_layer *model, mc_buffer *ports);
