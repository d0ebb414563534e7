/* Fits a calibration to labelled rows. Thread-safe. */
#pragma once

#include "core/calibration/calibration.h"
#include "core/data/targets.h"

enum { MC_FEWEST_CALIBRATION_ROWS = 10 };

/* `mean` and `std` are [targets->rows][targets->size], each row from `samples` samples with a seed of its
 * own. `seed` picks the rows that fit the temperature; the others give the conformal scores. */
mc_status mc_calibration_fit(const float *mean, const float *std, const mc_targets *targets, uint32_t samples,
                             uint64_t seed, mc_calibration **calibration, mc_error *error);

/* Appends a few lines on what was fitted and what it can promise. */
void mc_calibration_summarise(const mc_calibration *calibration, mc_buffer *text);
