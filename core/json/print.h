/* Appends JSON values to a buffer. Thread-safe. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/names.h"
#include "core/base/shape.h"

/* The most that a float takes, with its comma. */
enum { MC_JSON_FLOAT_BYTES = 16 };

enum { MC_INTEGER_DIGITS = 20 };

/* Writes the digits so that they end at `end`, and returns their start. */
char *mc_write_digits(char *end, uint64_t value);

/* Floats with commas between them and no brackets. Each has the few digits that read back as the same float,
 * and a point or an exponent. One that is not finite is null. */
void mc_json_write_floats(mc_buffer *out, const float *values, size_t count);
/* The same for rows of `length`, with "],[" between them. */
void mc_json_write_float_rows(mc_buffer *out, const float *values, size_t rows, size_t length);
/* With commas between them, and no brackets. */
void mc_json_write_integers(mc_buffer *out, const uint32_t *values, size_t count);
void mc_json_write_integer(mc_buffer *out, uint64_t value);
/* Text that is not UTF-8 has '?' in place of each byte outside ASCII. */
void mc_json_write_string(mc_buffer *out, const char *text);
/* Writes `value` compactly and releases it. NULL, as from a failed json_pack, fails the buffer. */
void mc_json_write_new(mc_buffer *out, json_t *value);

/* These return new references, or NULL without memory. */

/* The string that mc_json_write_string writes. */
json_t *mc_json_text(const char *text);
/* A list of strings, or null for no names. */
json_t *mc_json_names(const mc_names *names);
/* A list of sizes, with null for a dynamic axis. */
json_t *mc_json_shape(const mc_shape *shape);

/* These take over the new value. If they fail they release the container and make it NULL, so that it can't
 * pass for a complete one. */
void mc_json_push(json_t **list, json_t *item);
void mc_json_put(json_t **object, const char *key, json_t *value);
