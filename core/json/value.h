/* Skips and reads values of any size in place, for records, texts and files in base64. None of it
 * counts against the cursor's allowance. A NUL must come somewhere at or after the text's end. */
#pragma once

#include "core/base/buffer.h"
#include "core/json/tensor.h"

enum { MC_JSON_MAX_DEPTH = 64 };

/* Finds the end of any value by its brackets and quotes alone, which is fast and finds only some faults.
 * `span->values` is 0. */
mc_status mc_json_skip(mc_json *json, mc_json_span *span);
/* Skips a value that nothing will read, and checks its syntax. Python's NaN passes. */
mc_status mc_json_check(mc_json *json);

/* Reads a string as UTF-8. `text` points into the document if it can, and otherwise into `spare`, whose
 * contents it replaces. It need not end with a NUL. */
mc_status mc_json_string(mc_json *json, mc_buffer *spare, const char **text, size_t *length);

/* Loops over a list or an object. Start with the cursor at its bracket and `count` 0:
 *
 *     for (size_t count = 0; (status = mc_json_next(json, ']', count, &more)) == MC_OK && more; count++)
 */
mc_status mc_json_next(mc_json *json, char closing, size_t count, bool *more);
/* Reads a member's key, as mc_json_string does, and its colon. */
mc_status mc_json_key(mc_json *json, mc_buffer *spare, const char **text, size_t *length);
