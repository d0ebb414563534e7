/* Writes answers as JSON, for the service and for `mcdrop predict` alike. Both functions write an object's
 * members without its braces. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/calibration/calibration.h"

typedef struct {
    const mc_model *model;
    const mc_request *request;
    mc_promises promises;
} mc_answer_context;

/* "model", "model_version", "samples", "seed" and, with a calibration, "calibration_version". */
void mc_answer_write_header(mc_buffer *out, const mc_answer_context *context);
/* The statistics of one input. */
void mc_answer_write_prediction(mc_buffer *out, const mc_answer_context *context,
                                const mc_prediction *prediction);
