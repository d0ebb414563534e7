/* The losses that a model was compiled with, which tell the task of each output. */
#pragma once

#include "core/formats/keras/ports.h"

/* The loss of one of `count` outputs. `compiled` is a zip's compile_config, an .h5 file's training_config, or
 * NULL. */
mc_saved_loss mc_keras_read_loss(const json_t *compiled, const mc_keras_port *output, size_t count);
