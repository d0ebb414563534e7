/* The right answers for the rows of a data file, in the terms of a model's outputs. */
#pragma once

#include "core/data/labels.h"
#include "core/data/lookup.h"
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

/* Finds a label's class: by name, or by its number from 0 unless numbers are among the names. */
typedef struct {
    const mc_names *names; /* none, or `count` */
    size_t count;
    bool numbers_are_names;
    mc_lookup lookup;
} mc_class_finder;

/* Borrows the names. Free the lookup even after a failure. */
mc_status mc_class_finder_init(mc_class_finder *finder, const mc_names *names, size_t count, mc_error *error);
/* `text` is the label's mc_label_text. Returns the class, or MC_NOT_FOUND. */
size_t mc_class_find(const mc_class_finder *finder, const mc_label *label, const char *text);
/* Why a label was not found, as the end of a sentence that begins with it. */
typedef struct {
    char text[sizeof(mc_names_text) + 64];
} mc_class_problem;
mc_class_problem mc_class_explain(const mc_class_finder *finder, const mc_label *label);

/* Matches labels with `size` outputs: by name, by number from 0, or as one-hot rows. `names` has none, or one
 * for each output. */
mc_status mc_targets_match(const mc_labels *labels, mc_task task, size_t size, const mc_names *names,
                           mc_targets *targets, mc_error *error);

/* Refuses class numbers that seem to count from 1: none is 0, and they agree far better with `predicted`,
 * a class for each row, when lowered by one. */
mc_status mc_targets_check_origin(const mc_labels *labels, const mc_targets *targets,
                                  const uint32_t *predicted, mc_error *error);
