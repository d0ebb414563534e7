/* Holds the screens to the products that they shorten. */
#pragma once

#include "core/kernels/kernels.h"

/* On `count` pairs of ReLU layers in which some units wake by a hair, in one sample: narrow rows must have
 * the bits of whole ones, and most pairs must be narrowed in both layers. */
mc_status oracle_check_screens(const mc_kernels *kernels, size_t count, mc_error *error);
