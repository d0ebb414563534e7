/* One field of a 2D map as a PNG. Thread-safe. */
#pragma once

#include "core/answer/fields.h"

/* MC_INVALID, saying what to ask for, unless the context chooses one field that has a number for each pixel.
 */
mc_status mc_picture_check(const mc_answer_context *context, mc_error *error);

/* The values that black and white stand for. For a map of classes, the first and last class. */
typedef struct {
    float low, high;
} mc_picture_range;

/* Appends the file for one input. A class is its own palette index. The context has passed the check. */
mc_status mc_picture_write(const mc_answer_context *context, const mc_prediction *predictions,
                           mc_buffer *file, mc_picture_range *range, mc_error *error);
