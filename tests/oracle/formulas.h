/* The definitions that the kernels are judged against, one value at a time, in double precision. */
#pragma once

#include "core/graph/node.h"

double oracle_activate(mc_activation activation, double x);
double oracle_combine(mc_binary_kind kind, double a, double b);

/* What dropout multiplies unit `unit` of line `line` by, from Random123's own Threefry. `balanced_group` is 0
 * for independent masks. */
double oracle_dropout_factor(const mc_dropout *dropout, uint64_t seed, uint32_t balanced_group,
                             uint32_t sample, uint64_t line, size_t unit);
