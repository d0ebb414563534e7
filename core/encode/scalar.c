#include "core/encode/scalar.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "core/base/sizes.h"
#include "core/json/number.h"

const char *mc_raw_name(const mc_raw *raw) {
    static const char *const names[] = {
        [MC_RAW_ABSENT] = "nothing",  [MC_RAW_NULL] = "null",       [MC_RAW_JSON] = "a number",
        [MC_RAW_TEXT] = "a text",     [MC_RAW_NUMBER] = "a number", [MC_RAW_FILE] = "a file",
        [MC_RAW_TENSOR] = "a tensor", [MC_RAW_RECORD] = "a record",
    };
    switch (mc_raw_mark(raw)) {
    case '"':
        return "a text";
    case '[':
        return "a list";
    case '{':
        return "an object";
    case 't':
    case 'f':
        return "a boolean";
    case 'n':
    case 'N':
        return "null";
    default:
        return names[raw->kind];
    }
}

static mc_status read_json(const mc_raw *raw, mc_buffer *spare, mc_scalar *scalar, mc_error *error) {
    mc_json json = mc_raw_open(raw, error);
    char mark = mc_json_peek(&json);
    if (mark == '"') {
        scalar->kind = MC_SCALAR_TEXT;
        return mc_json_string(&json, spare, &scalar->text, &scalar->length);
    }
    mc_json_span span;
    MC_TRY(mc_json_skip(&json, &span));
    if (mark == 'n' || mark == 'N')
        return MC_OK;
    *scalar = (mc_scalar){MC_SCALAR_NUMBER, mark == 't', span.begin, (size_t)(span.end - span.begin)};
    if (mark != 't' && mark != 'f')
        scalar->number = strtod(span.begin, NULL);
    return MC_OK;
}

mc_status mc_scalar_read(const mc_raw *raw, mc_buffer *spare, mc_scalar *scalar, mc_error *error) {
    *scalar = (mc_scalar){.kind = MC_SCALAR_MISSING};
    char mark = mc_raw_mark(raw);
    if (raw->kind == MC_RAW_JSON && mark != '[' && mark != '{')
        MC_TRY(read_json(raw, spare, scalar, error));
    else if (raw->kind == MC_RAW_TEXT)
        *scalar = (mc_scalar){MC_SCALAR_TEXT, 0, raw->size ? raw->data : "", raw->size};
    else if (raw->kind == MC_RAW_NUMBER && !isnan(raw->number))
        *scalar = (mc_scalar){MC_SCALAR_NUMBER, raw->number, raw->data, raw->size};
    else if (raw->kind == MC_RAW_NUMBER || raw->kind == MC_RAW_NULL)
        *scalar = (mc_scalar){MC_SCALAR_MISSING, 0, raw->data, raw->size};
    else
        return mc_fail(error, MC_INVALID, "expected one value, but found %s", mc_raw_name(raw));
    if (isinf(scalar->number))
        return mc_fail(error, MC_INVALID, "the number is infinite");
    return MC_OK;
}

bool mc_scalar_number(const mc_scalar *scalar, double *number) {
    char text[64], *end;
    *number = scalar->number;
    if (scalar->kind != MC_SCALAR_TEXT)
        return scalar->kind == MC_SCALAR_NUMBER;
    if (scalar->length == 0 || scalar->length >= sizeof text)
        return false;
    memcpy(text, scalar->text, scalar->length);
    text[scalar->length] = '\0';
    *number = strcasecmp(text, "true") == 0;
    if (*number || strcasecmp(text, "false") == 0)
        return true;
    if (strspn(text, "0123456789+-.eE") != scalar->length) /* strtod also reads "nan" and "0x1F" */
        return false;
    *number = strtod(text, &end);
    return !*end && isfinite(*number);
}

mc_scalar_text mc_scalar_format(const mc_scalar *scalar) {
    enum { SHOWN_BYTES = 60 };
    mc_scalar_text shown = {"null"};
    if (scalar->kind == MC_SCALAR_NUMBER)
        snprintf(shown.text, sizeof shown.text, "%.15g", scalar->number);
    if (scalar->kind != MC_SCALAR_TEXT)
        return shown;
    size_t length = mc_size_min(scalar->length, SHOWN_BYTES);
    while (length > 0 && length < scalar->length && (scalar->text[length] & 0xC0) == 0x80)
        length--; /* to the start of a character */
    snprintf(shown.text, sizeof shown.text, "\"%.*s%s\"", (int)length, scalar->text,
             length < scalar->length ? "..." : "");
    return shown;
}
