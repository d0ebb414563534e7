/* Walks a JSON document in place, so that its tensors (core/json/tensor.h) never become jansson values.
 * Plain words and numbers are read here, and jansson reads whatever else the document holds.
 * A cursor belongs to one thread; copies of it may read the same text at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

/* What kind of thing was wrong, after a failure. */
typedef enum { MC_JSON_BAD_SYNTAX, MC_JSON_BAD_VALUE, MC_JSON_BAD_SHAPE } mc_json_fault;

typedef struct {
    const char *start, *at, *end;
    size_t allowance; /* bytes of keys and values, tensors aside, that may still be read */
    mc_json_fault fault;
    mc_error *error;
} mc_json;

/* text[size] must be readable, and be a NUL or a line's end. A byte-order mark is skipped. */
mc_json mc_json_open(const char *text, size_t size, size_t allowance, mc_error *error);
/* Checks that only space is left. */
mc_status mc_json_close(mc_json *json);

static inline const char *mc_json_skip_space(const char *at, const char *end) {
    while ((unsigned char)*at <= ' ' && at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Moves to the next byte that is not space, and returns it; 0 at the end. */
char mc_json_peek(mc_json *json);

typedef enum {
    MC_JSON_STRING,
    MC_JSON_NUMBER,
    MC_JSON_BOOLEAN,
    MC_JSON_NULL,
    MC_JSON_CONTAINER
} mc_json_kind;

typedef struct {
    mc_json_kind kind;
    const char *source; /* the value as the document has it */
    size_t source_length;
    bool cut;       /* `text` holds only the beginning */
    char text[128]; /* a string's contents, or else the source */
} mc_json_token;

/* Reads any value. MC_TOO_LARGE past the allowance. */
mc_status mc_json_value(mc_json *json, mc_json_token *token);

/* These read an object or an array. The callback is given each member, or item, with the cursor before its
 * value, which it must read. */
typedef mc_status mc_json_member_reader(mc_json *json, const char *key, void *context);
typedef mc_status mc_json_item_reader(mc_json *json, void *context);
mc_status mc_json_object(mc_json *json, mc_json_member_reader *read_member, void *context);
mc_status mc_json_array(mc_json *json, mc_json_item_reader *read_item, void *context);

/* Sets the fault and an MC_INVALID error, which ends with the cursor's place in the text. */
void mc_json_set_fault(mc_json *json, mc_json_fault fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define mc_json_fail(json, fault, ...) (mc_json_set_fault(json, fault, __VA_ARGS__), MC_INVALID)

/* Says what stands at the cursor in place of `wanted`. */
void mc_json_set_unexpected(mc_json *json, mc_json_fault fault, const char *wanted);
#define mc_json_unexpected(json, fault, wanted) (mc_json_set_unexpected(json, fault, wanted), MC_INVALID)
