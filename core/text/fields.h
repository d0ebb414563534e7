/* Reading the JSON of a tokenizer's files. */
#pragma once

#include <jansson.h>

#include "core/base/string_table.h"
#include "core/text/tokenizer.h"

/* The most stages of one kind, such as normalizers. */
enum { MC_MAX_STAGES = 16 };

/* Parses a JSON object. `what` names it in a message. Release it with json_decref. */
mc_status mc_fields_parse(mc_utf8 file, const char *what, json_t **object, mc_error *error);

/* json_unpack. A format that ends in '!' makes an unknown key MC_UNSUPPORTED. */
mc_status mc_fields_unpack(json_t *object, const char *what, mc_error *error, const char *format, ...);

/* Calls `read` for a stage, or for each one of a "Sequence", which lists them under `list_key`. */
typedef mc_status mc_stage_reader(void *context, json_t *stage, const char *type, mc_error *error);
mc_status mc_fields_stages(json_t *stage, const char *list_key, mc_stage_reader *read, void *context,
                           mc_error *error);

mc_status mc_fields_id(const json_t *value, const char *what, uint32_t *id, mc_error *error);

/* Reads {"token": id, ...}, and raises `id_count` above every id. */
mc_status mc_fields_vocabulary(json_t *object, mc_string_table *table, size_t *id_count, mc_error *error);

static inline bool mc_fields_is_set(const json_t *value) {
    return value && !json_is_null(value);
}

/* Absent unless the value is a string. */
static inline mc_utf8 mc_fields_text(const json_t *value) {
    return (mc_utf8){json_string_value(value), json_string_length(value)};
}

static inline bool mc_fields_equals(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}
