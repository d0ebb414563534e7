/* What a set of labels asks a new network to learn. Thread-safe. */
#pragma once

#include "core/data/targets.h"

/* The task that the labels clearly show, and in `reason` why. Otherwise it asks for `task`. */
mc_status mc_task_of_labels(const mc_labels *labels, mc_task *task, const char **reason, mc_error *error);

/* `classes` has the names that the user gave, or none. In that case it gets the labels found, in ascending
 * order, or the names of their columns. Free `targets` and `classes` even after a failure. */
mc_status mc_task_targets(const mc_labels *labels, mc_task task, mc_names *classes, mc_targets *targets,
                          mc_error *error);
