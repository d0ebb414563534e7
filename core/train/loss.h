/* Cross-entropy for classes and labels, and squared error for regression. */
#pragma once

#include "core/data/targets.h"
#include "core/train/network.h"

/* Returns the mean loss of the `count` rows of `targets` that `rows` names, and replaces the outputs in
 * last->y with its gradient. Labels and regression outputs are averaged. */
double mc_loss_and_gradient(mc_network_layer *last, const mc_targets *targets, const size_t *rows,
                            size_t count);
