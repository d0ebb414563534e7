/* The statistics of one output for one input. */
#pragma once

#include "core/base/shape.h"
#include "core/heads/accumulator.h"

typedef struct mc_head mc_head;

/* An array that the head does not give is NULL. With one sample every spread is 0. */
typedef struct {
    const mc_head *head;
    mc_output_layout layout;
    mc_shape shape; /* of `mean`: the positions' axes, and then the classes' if there are classes */
    size_t size;    /* the values in that shape */

    uint32_t samples; /* drawn; fewer than asked only under a tolerance */
    bool tolerance_met;
    float standard_error;
    float *mean, *std, *deterministic; /* [size] */
    float *draws;                      /* [samples][size], when asked for */

    /* Of probabilities: [positions]. */
    float *predictive_entropy, *expected_entropy, *mutual_information;
    /* Of classes: [positions]. */
    uint32_t *predicted_class, *deterministic_class;
    float *variation_ratio;
    /* Of a regression that predicts its own noise: [size]. */
    float *aleatoric_std, *total_std;

    /* From exactly the calibration's samples, when there is one: [size]. The spread is `total_std` where
     * there is one, and otherwise `std`. */
    const float *calibration_mean, *calibration_std;

    /* Of the whole input, and so the same in each output's prediction; NULL unless the request asks. */
    float *observation;
    struct mc_verdict *verdict;
} mc_prediction;
