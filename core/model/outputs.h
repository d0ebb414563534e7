/* Gives each of a model's outputs its head. */
#pragma once

#include "core/model/build.h"

/* Leaves in the graph only the outputs that the spec chooses, in its order. */
mc_status mc_outputs_select(mc_import *import);

/* Chooses the heads, and makes the graph's outputs the tensors that they read. The graph has had its layout
 * pass. When it refuses an output, it still describes them all, for `inspect`. */
mc_status mc_outputs_connect(mc_model *model, mc_import *import);
