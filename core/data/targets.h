/* The right answers for the rows of a data file, in the terms of a model's outputs. */
#pragma once

#include "core/data/labels.h"
#include "core/spec/spec.h"

/* Start from {0}, and free it even after a failure. */
typedef struct {
    mc_task task;
    size_t rows, size; /* size: classes, labels or outputs */
    uint32_t *classes; /* [rows], for classification */
    float *values;     /* [rows][size] otherwise; 0 or 1 for multilabel */
    bool by_number;    /* the labels were taken for the classes' numbers, and not their names */
} mc_targets;

void mc_targets_free(mc_targets *targets);

/* Matches labels with `size` outputs: by name, by number from 0, or as one-hot rows. `names` has none, or one
 * for each output. */
mc_status mc_targets_match(const mc_labels *labels, mc_task task, size_t size, const mc_names *names,
                           mc_targets *targets, mc_error *error);

/* Refuses class numbers that seem to count from 1: none is 0, and they agree far better with `predicted`,
 * a class for each row, when lowered by one. */
mc_status mc_targets_check_origin(const mc_labels *labels, const mc_targets *targets,
                                  const uint32_t *predicted, mc_error *error);
