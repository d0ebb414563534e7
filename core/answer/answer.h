/* Writes answers as JSON, for the service and for `mcdrop predict` alike. The writers give an object's
 * members without its braces. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/calibration/calibration.h"

typedef struct {
    const mc_model *model;
    const mc_request *request;
    mc_promises promises;
    const char *name; /* NULL for the model's own */
} mc_answer_context;

/* "model", "model_version", "samples", "seed" and, with a calibration, "calibration_version". */
void mc_answer_write_header(mc_buffer *out, const mc_answer_context *context);
/* The header from "samples" on. */
void mc_answer_write_sampling(mc_buffer *out, const mc_answer_context *context);
/* The statistics of one input. */
void mc_answer_write_prediction(mc_buffer *out, const mc_answer_context *context,
                                const mc_prediction *prediction);

/* A bound on the text of a prediction of `size` outputs, when no class's name takes more than `label_bytes`.
 * Saturates. */
size_t mc_answer_prediction_bytes(const mc_answer_context *context, size_t size, size_t label_bytes);
