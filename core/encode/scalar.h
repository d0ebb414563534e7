/* One value of a record: a number, a text, or nothing. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/encode/raw.h"
#include "core/json/value.h"

typedef enum { MC_SCALAR_MISSING, MC_SCALAR_NUMBER, MC_SCALAR_TEXT } mc_scalar_kind;

typedef struct {
    mc_scalar_kind kind;
    double number;
    const char *text; /* the text; or how a number or a missing value was spelled, or NULL */
    size_t length;
} mc_scalar;

/* A cursor over an MC_RAW_JSON. Its messages count columns from the value's start. */
static inline mc_json mc_raw_open(const mc_raw *raw, mc_error *error) {
    return mc_json_open(raw->data, raw->size, SIZE_MAX, error);
}

static inline mc_raw mc_raw_of_span(mc_json_span span) {
    return (mc_raw){.kind = MC_RAW_JSON, .data = span.begin, .size = (size_t)(span.end - span.begin)};
}

/* The first byte of a JSON value, which tells its type; 0 for any other kind of input. */
static inline char mc_raw_mark(const mc_raw *raw) {
    if (raw->kind != MC_RAW_JSON)
        return 0;
    return *mc_json_skip_space(raw->data, raw->data + raw->size);
}

/* "a list", "an image file" and so on, for messages. */
const char *mc_raw_name(const mc_raw *raw);

/* The scalar's text may lie in `spare`. A boolean is the number 0 or 1. */
mc_status mc_scalar_read(const mc_raw *raw, mc_buffer *spare, mc_scalar *scalar, mc_error *error);
/* Whether it is a number, or a text that spells one, such as "7" or "True". */
bool mc_scalar_number(const mc_scalar *scalar, double *number);

/* The value as a message shows it. */
typedef struct {
    char text[72];
} mc_scalar_text;
mc_scalar_text mc_scalar_format(const mc_scalar *scalar);
