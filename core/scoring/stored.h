/* Keeps what scoring needs of a prediction for longer than its job lasts. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/heads/prediction.h"

void mc_prediction_store(const mc_prediction *prediction, mc_buffer *bytes);
/* A view of stored bytes. `example` is any prediction of the same output and size; its arrays are not read.
 */
mc_prediction mc_prediction_stored(const mc_prediction *example, char *bytes);
