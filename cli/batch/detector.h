/* Fits the out-of-distribution check of a model that was just trained. */
#pragma once

#include "core/batch/batch.h"

/* `model` is its file, and `rows` its training rows as the network takes them. Appends the detector's JSON,
 * or nothing if the rows are too few. */
mc_status mc_fit_training_detector(const mc_buffer *model, const mc_batch *rows, uint64_t seed,
                                   mc_buffer *json, mc_error *error);
