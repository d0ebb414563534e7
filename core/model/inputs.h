/* Gives a model its encoder. */
#pragma once

#include "core/model/build.h"

/* Adds the spec's preprocessing to the reader's, and to the import's hash. Call it first. */
mc_status mc_inputs_apply_spec(mc_import *import);
/* Call it once the ports are final. */
mc_status mc_inputs_make_encoder(mc_model *model, mc_import *import);
