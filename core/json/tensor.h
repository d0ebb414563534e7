/* Scans nested arrays of numbers straight into floats. Nothing is allocated. */
#pragma once

#include "core/base/shape.h"
#include "core/json/cursor.h"

/* Reads the number, or the rectangular nest of arrays, at the cursor. Writes its first `capacity` values, all
 * finite; mc_shape_count(nesting) says how many it has. */
mc_status mc_json_tensor(mc_json *json, float *values, size_t capacity, mc_shape *nesting);

/* Reads exactly `count` numbers, at least one, with commas between them. */
mc_status mc_json_numbers(mc_json *json, float *values, size_t count);

/* A stretch of numbers, commas and brackets. */
typedef struct {
    const char *begin, *end;
    size_t values; /* how many numbers it has if it is valid; never fewer than can be read from it */
} mc_json_span;

/* Skips the tensor, or list of tensors, that is the value of an object's member. It is many times as
 * fast as reading, and finds only some faults. */
mc_status mc_json_skim(mc_json *json, mc_json_span *span);

/* Cuts whole items, of `bytes` or a little more, from the front of `items`: what stands between the brackets
 * of a list. The comma at the cut goes to neither side. Returns false when it has taken all that was left. */
bool mc_json_cut(mc_json_span *items, size_t bytes, mc_json_span *front);
