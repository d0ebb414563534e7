/* The one rule for which tensors a port takes, from a request or from a file. Thread-safe. */
#pragma once

#include "core/signature/port.h"

/* Finds the input's shape, with dynamic axes filled in, for a tensor nested as `nesting` and a port of the
 * shape `wanted`. Axes of size 1 may be added or left out, and either of the two may be flat. MC_INVALID for
 * another shape, and MC_TOO_LARGE for a dynamic axis longer than `max_steps`. */
mc_status mc_tensor_match(const mc_shape *nesting, const mc_shape *wanted, size_t max_steps, mc_shape *shape,
                          mc_error *error);

/* Whether an array is one input as it stands, and not a batch along its first axis. */
bool mc_tensor_is_single(const mc_shape *nesting, const mc_shape *wanted);
