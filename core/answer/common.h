/* The fields that no head owns: those of the sampling itself, of the calibration, of the
 * out-of-distribution check, and of top_k. */
#pragma once

#include "core/answer/context.h"

enum { MC_MAX_COMMON_FIELDS = 16 };

/* In the order of an answer. Ends with a row that has no name. */
extern const mc_field mc_common_fields[];

/* From calibrated.c. */
const void *mc_compute_calibrated_probabilities(const mc_field_source *source);
const void *mc_compute_prediction_set(const mc_field_source *source);
const void *mc_compute_interval(const mc_field_source *source);
const void *mc_compute_refer(const mc_field_source *source);

/* From top.c. */
const void *mc_compute_top_classes(const mc_field_source *source);
const void *mc_compute_top_probabilities(const mc_field_source *source);
const void *mc_compute_top_stds(const mc_field_source *source);
