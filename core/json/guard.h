/* Jansson reports a failed allocation as a syntax error, or leaves a character out and goes on. A guard
 * notices the failure itself, so that nothing built on such a value is used. Guards don't nest. */
#pragma once

#include "core/base/error.h"

/* Watches this thread's use of Jansson. After one allocation has failed, all do, so that the work ends. */
void mc_json_guard_begin(void);
/* Returns `status`, or MC_NO_MEMORY if an allocation failed. */
mc_status mc_json_guard_end(mc_status status, mc_error *error);
