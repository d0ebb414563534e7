/* What a model answered for each row of a file, kept for scoring. Not thread-safe. */
#pragma once

#include "core/calibration/calibration.h"
#include "core/scoring/measures.h"

/* Set the first four fields and zero the rest. Each buffer has an entry for each row, or is empty. */
typedef struct {
    mc_task task;
    size_t size;
    uint32_t samples;
    mc_promises promises;

    size_t rows;
    uint64_t samples_drawn;
    mc_buffer mean, std, deterministic; /* float[size] */
    mc_buffer measures;                 /* double[MC_MEASURE_COUNT] */
    mc_buffer classes;                  /* uint32_t, for classification */
    mc_buffer calibrated;               /* float[size], with a calibration */
    mc_buffer sets;                     /* uint32_t: a count, then room for `size` classes; with coverage */
    mc_buffer intervals;                /* float[size][2], with coverage */
    mc_buffer referrals;                /* bool, with max_error */
} mc_outcomes;

mc_status mc_outcomes_add(mc_outcomes *outcomes, const mc_prediction *prediction, mc_error *error);
void mc_outcomes_free(mc_outcomes *outcomes);

static inline const float *mc_outcome_floats(const mc_buffer *column) {
    return (const float *)column->data;
}

static inline const uint32_t *mc_outcome_classes(const mc_outcomes *outcomes) {
    return (const uint32_t *)outcomes->classes.data;
}

static inline double mc_outcome_measure(const mc_outcomes *outcomes, size_t row, mc_measure measure) {
    return ((const double *)outcomes->measures.data)[row * MC_MEASURE_COUNT + measure];
}
