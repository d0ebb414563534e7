/* Scores a model's answers against the right ones. docs/uncertainty.md lists the result's keys. */
#pragma once

#include <jansson.h>

#include "core/data/targets.h"
#include "core/scoring/outcomes.h"

typedef struct {
    const mc_outcomes *outcomes; /* at least one row */
    const mc_outcomes *foreign;  /* of out-of-distribution inputs, or NULL */
    const mc_targets *targets;   /* a row for each of `outcomes` */
    double coverage, max_error;  /* as asked of outcomes->promises */
} mc_assessment;

/* Adds the metrics to the object `result`. */
mc_status mc_assess(const mc_assessment *assessment, json_t *result, mc_error *error);
