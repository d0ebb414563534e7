/* Lets tensors that are never alive together share memory. */
#pragma once

#include "core/plan/plan.h"

/* Sets every step's slot. The choice holds for any size of the dynamic axes. */
mc_status mc_assign_slots(mc_plan *plan);
