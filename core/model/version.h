/* A model's version: a hash of everything that decides its answers. */
#pragma once

#include "core/model/model.h"

/* Sets `hash` and `version`, once the outputs have their tasks. */
void mc_model_set_version(mc_model_info *info, const mc_import *import);
/* Changes them for a further member of an ensemble. */
void mc_model_add_to_version(mc_model_info *info, const mc_model_info *member);
