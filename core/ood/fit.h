/* Fits a detector to observations. It needs no labels. Not thread-safe. */
#pragma once

#include "core/ood/detector.h"

enum { MC_FEWEST_DETECTOR_ROWS = 20, MC_MOST_DETECTOR_ROWS = 10000 };

/* A uniform sample of the rows that were added, in random order. Start from {observer, seed}. */
typedef struct {
    const mc_observer *observer;
    uint64_t random;
    size_t added;
    mc_buffer rows; /* float[up to MC_MOST_DETECTOR_ROWS][observer->size] */
} mc_observations;

mc_status mc_observations_add(mc_observations *observations, const float *observation, mc_error *error);
void mc_observations_free(mc_observations *observations);

/* What the rows were used for, which a reason names. */
typedef enum { MC_FITTED_IN_CALIBRATION, MC_FITTED_IN_TRAINING } mc_fitted_in;

/* Gives NULL with fewer than MC_FEWEST_DETECTOR_ROWS rows, or for a model that has nothing to observe. */
mc_status mc_detector_fit(const mc_observations *observations, mc_fitted_in fitted_in, mc_detector **detector,
                          mc_error *error);
