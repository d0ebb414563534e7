/* An ensemble: several models that are served as one. Their graphs become one graph, in which each output has
 * a row for each member where the batch axis was. So one pass gives one sample of every member. */
#pragma once

#include "core/model/model.h"

enum { MC_MAX_MEMBERS = 64 };

/* Adds a member to `ensemble`, which is at first the first member. Both were loaded under
 * mc_model_spec.is_member. Takes over `member`, also on failure. */
mc_status mc_ensemble_add(mc_model *ensemble, mc_model *member, mc_error *error);
/* Makes it ready to sample, once it has all its members. */
mc_status mc_ensemble_finish(mc_model *ensemble, mc_error *error);
