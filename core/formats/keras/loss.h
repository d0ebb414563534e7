/* The loss that a model was compiled with, which tells its task. */
#pragma once

#include "core/formats/import.h"

#include <jansson.h>

/* `compiled` is a zip's compile_config, an .h5 file's training_config, or NULL. */
void mc_keras_read_loss(const json_t *compiled, mc_import *import);
