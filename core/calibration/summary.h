/* Tells a person what a calibration can guarantee, and at what cost. Thread-safe. */
#pragma once

#include "core/calibration/fit.h"

/* Appends a few lines for one output. The costs are those on the examples that it was fitted to. */
void mc_calibration_summarise(const mc_calibration *calibration, size_t output, const mc_examples *examples,
                              mc_buffer *text);
