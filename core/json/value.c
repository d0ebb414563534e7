#include "core/json/value.h"

#include <jansson.h>

#include "core/json/guard.h"
#include "core/json/number.h"

/* The first of `marks` from `at` on, or the end. */
static const char *find_mark(const char *at, const char *end, const char *marks) {
    while (at < end) {
        at += strcspn(at, marks);
        if (at >= end || *at)
            break;
        at++; /* a NUL within the text */
    }
    return at < end ? at : end;
}

/* Moves from an opening quote to just past the closing one. */
static mc_status skip_string(mc_json *json) {
    const char *at = find_mark(json->at + 1, json->end, "\"\\");
    while (json->end - at >= 2 && *at == '\\')
        at = find_mark(at + 2, json->end, "\"\\");
    if (at == json->end || *at != '"')
        return mc_json_fail(json, MC_JSON_BAD_SYNTAX, "a string has no closing quote");
    json->at = at + 1;
    return MC_OK;
}

static mc_status skip_container(mc_json *json) {
    for (size_t depth = 0;;) {
        json->at = find_mark(json->at, json->end, "\"[]{}");
        if (json->at == json->end)
            return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a closing bracket");
        char mark = *json->at;
        if (mark == '"') {
            MC_TRY(skip_string(json));
            continue;
        }
        json->at++;
        if (mark == '[' || mark == '{')
            depth++;
        else if (--depth == 0)
            return MC_OK;
    }
}

static mc_status skip_word(mc_json *json) {
    static const char *const words[] = {"true", "false", "null", "NaN", NULL};
    float ignored;
    const char *end = mc_json_scan_float(json->at, json->end, &ignored);
    for (const char *const *word = words; !end && *word; word++)
        if (strncmp(json->at, *word, strlen(*word)) == 0)
            end = json->at + strlen(*word);
    if (!end || end > json->end)
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a value");
    json->at = end;
    return MC_OK;
}

mc_status mc_json_skip(mc_json *json, mc_json_span *span) {
    char first = mc_json_peek(json);
    *span = (mc_json_span){.begin = json->at};
    if (first == '"')
        MC_TRY(skip_string(json));
    else if (first == '[' || first == '{')
        MC_TRY(skip_container(json));
    else
        MC_TRY(skip_word(json));
    span->end = json->at;
    return MC_OK;
}

/* Whether it is printable ASCII without escapes. The loop has no branch, so that it is vectorised. */
static bool is_plain(const char *text, size_t length) {
    unsigned char other = 0;
    for (size_t i = 0; i < length; i++)
        other |= ((signed char)text[i] < ' ') | (text[i] == '\\');
    return !other;
}

static mc_status unescape(mc_json *json, const char *quote, mc_buffer *out) {
    json_error_t report;
    json_t *string = json_loadb(quote, (size_t)(json->at - quote), JSON_DECODE_ANY | JSON_ALLOW_NUL, &report);
    if (!string) {
        json->at = quote;
        return mc_json_fail(json, MC_JSON_BAD_SYNTAX, "a string is not valid JSON in UTF-8: %s", report.text);
    }
    out->size = 0;
    mc_buffer_append(out, json_string_value(string), json_string_length(string));
    json_decref(string);
    return out->failed ? mc_fail_memory(json->error) : MC_OK;
}

mc_status mc_json_string(mc_json *json, mc_buffer *spare, const char **text, size_t *length) {
    if (mc_json_peek(json) != '"')
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "a string");
    const char *quote = json->at;
    MC_TRY(skip_string(json));
    *text = quote + 1;
    *length = (size_t)(json->at - quote) - 2;
    if (is_plain(*text, *length))
        return MC_OK;
    mc_json_guard_begin();
    MC_TRY(mc_json_guard_end(unescape(json, quote, spare), json->error));
    *text = spare->data;
    *length = spare->size;
    return MC_OK;
}

mc_status mc_json_next(mc_json *json, char closing, size_t count, bool *more) {
    if (count == 0) {
        mc_json_peek(json);
        json->at++;
    }
    char mark = mc_json_peek(json);
    *more = mark != closing;
    if (count > 0 && *more && mark != ',')
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, closing == ']' ? "',' or ']'" : "',' or '}'");
    if (count > 0 || !*more)
        json->at++;
    return MC_OK;
}

mc_status mc_json_key(mc_json *json, mc_buffer *spare, const char **text, size_t *length) {
    if (mc_json_peek(json) != '"')
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a key in double quotes");
    MC_TRY(mc_json_string(json, spare, text, length));
    if (mc_json_peek(json) != ':')
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "':'");
    json->at++;
    return MC_OK;
}

static mc_status check(mc_json *json, mc_buffer *spare, int depth) {
    const char *text;
    size_t length;
    char first = mc_json_peek(json);
    if (first == '"')
        return mc_json_string(json, spare, &text, &length);
    if (first != '[' && first != '{')
        return skip_word(json);
    if (depth == MC_JSON_MAX_DEPTH)
        return mc_json_fail(json, MC_JSON_BAD_SYNTAX, "the JSON is nested more than %d deep", depth);
    for (size_t count = 0;; count++) {
        bool more;
        MC_TRY(mc_json_next(json, first == '[' ? ']' : '}', count, &more));
        if (!more)
            return MC_OK;
        if (first == '{')
            MC_TRY(mc_json_key(json, spare, &text, &length));
        MC_TRY(check(json, spare, depth + 1));
    }
}

mc_status mc_json_check(mc_json *json) {
    mc_buffer spare = {0};
    mc_status status = check(json, &spare, 0);
    mc_buffer_free(&spare);
    return status;
}
