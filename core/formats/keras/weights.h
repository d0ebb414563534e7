/* Finds the arrays of the archive that belong to each layer. */
#pragma once

#include "core/formats/keras/base/layer.h"

/* Fills in every slot of the model's layers, or fails because the file has too few or too many weights. */
mc_status mc_keras_bind_weights(mc_keras_layer *model);
