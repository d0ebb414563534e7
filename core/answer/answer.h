/* Writes answers as JSON, for the service and for `mcdrop predict` alike. The writers give an object's
 * members without its braces. Thread-safe. */
#pragma once

#include "core/answer/fields.h"

/* "model", "model_version", "samples", "seed" and, with a calibration, "calibration_version". */
void mc_answer_write_header(mc_buffer *out, const mc_answer_context *context);
/* The header from "samples" on. */
void mc_answer_write_sampling(mc_buffer *out, const mc_answer_context *context);
/* The fields of one input, given its prediction for each output. There is at least one. */
void mc_answer_write_prediction(mc_buffer *out, const mc_answer_context *context,
                                const mc_prediction *predictions);
/* A field's elements as a flat list without brackets, where a set has true or false for each class. */
void mc_answer_write_elements(mc_buffer *out, mc_field_type type, const void *values, size_t count,
                              const mc_names *labels);

/* A bound on the text of all of a request's predictions, when no class's name takes more than `label_bytes`.
 * Saturates. */
size_t mc_answer_bytes(const mc_answer_context *context, const mc_estimate *estimate, size_t label_bytes);
