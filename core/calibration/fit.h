/* Fits a calibration to labelled rows. */
#pragma once

#include "core/calibration/calibration.h"

enum { MC_FEWEST_CALIBRATION_ROWS = 10 };

/* What is kept of one output's rows. Of a map that is the same number of random positions from each row, so
 * the rows weigh alike and stay exchangeable, however their positions are correlated. Not thread-safe. */
typedef struct {
    mc_output_form form;
    size_t rows, per_row;
    mc_buffer values; /* float[rows][per_row]: a position's mean, spread and truth */
    uint64_t random;
} mc_examples;

mc_examples mc_examples_start(mc_output_form form, uint64_t seed);
/* The prediction must come from masks of its own. A map without any labelled position is skipped. */
mc_status mc_examples_add(mc_examples *examples, const mc_prediction *prediction, const float *truth,
                          mc_error *error);
void mc_examples_free(mc_examples *examples);

/* Without labels there are no outputs, and the calibration is only for a detector. `request` is how the
 * examples were sampled. Its seed picks the rows that fit the temperature or scales; the others give the
 * conformal scores. */
mc_status mc_calibration_fit(const mc_examples *outputs, size_t output_count, const mc_request *request,
                             mc_calibration **calibration, mc_error *error);

/* `detector` may be NULL. */
void mc_calibration_take_detector(mc_calibration *calibration, mc_detector *detector);
