/* Matches the arguments of a call to its layer's parameters. Not thread-safe. */
#pragma once

#include "core/formats/keras/base/call.h"

/* Fills in the call's keywords, which the caller releases, its inputs and its masks. Refuses an argument that
 * the layer's schema lacks. An operation has no schema, and binds all but its first argument itself. */
void mc_keras_bind_arguments(mc_keras_call *call, json_t *keywords);
