/* The names of a model's classes, targets and features. */
#pragma once

#include "core/model/build.h"

/* Takes them from the spec's files, or else from the import where they fit. The outputs have their heads. */
mc_status mc_model_take_names(mc_model *model, mc_import *import);
