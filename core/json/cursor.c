#include "core/json/cursor.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/json/number.h"

mc_json mc_json_open(const char *text, size_t size, size_t allowance, mc_error *error) {
    const char *start = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
    return (mc_json){.start = start, .at = start, .end = text + size, .allowance = allowance, .error = error};
}

char mc_json_peek(mc_json *json) {
    json->at = mc_json_skip_space(json->at, json->end);
    return (char)(json->at < json->end ? *json->at : 0);
}

mc_status mc_json_close(mc_json *json) {
    mc_json_peek(json);
    return json->at == json->end ? MC_OK
                                 : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "the end of the JSON");
}

void mc_json_set_fault(mc_json *json, mc_json_fault fault, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t line = 1;
    const char *line_start = json->start;
    for (const char *c = json->start; c < json->at; c++)
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    size_t column = (size_t)(json->at - line_start) + 1;
    json->fault = fault;
    if (line > 1)
        mc_error_set(json->error, MC_INVALID, "%s (at line %zu, column %zu)", text, line, column);
    else
        mc_error_set(json->error, MC_INVALID, "%s (at column %zu)", text, column);
}

void mc_json_set_unexpected(mc_json *json, mc_json_fault fault, const char *wanted) {
    int length = 0;
    for (const char *c = json->at; c < json->end && length < 20 && *c >= ' ' && *c <= '~'; c++) {
        if (length && strchr(",]}", *c))
            break;
        length++;
    }
    if (json->at == json->end)
        mc_json_set_fault(json, MC_JSON_BAD_SYNTAX, "expected %s, but the text ends", wanted);
    else if (length)
        mc_json_set_fault(json, fault, "expected %s, but found '%.*s'", wanted, length, json->at);
    else
        mc_json_set_fault(json, MC_JSON_BAD_SYNTAX, "expected %s, but found the byte 0x%02X", wanted,
                          (unsigned char)*json->at);
}

static mc_status past_allowance(mc_json *json) {
    return mc_fail(json->error, MC_TOO_LARGE, "too much of the JSON is other than tensors");
}

static void set_text(mc_json_token *token, const char *text, size_t length) {
    token->cut = length >= sizeof token->text;
    length = mc_size_min(length, sizeof token->text - 1);
    memcpy(token->text, text, length);
    token->text[length] = '\0';
}

/* Reads a number, a literal, or a string of ASCII without escapes. Returns its end, or NULL for the rest. */
static const char *read_plain(const mc_json *json, mc_json_token *token) {
    static const char *const literals[] = {"true", "false", "null"};
    const char *at = json->at, *end = NULL;
    if (*at == '"') {
        for (end = at + 1; *end >= ' ' && *end <= '~' && *end != '"' && *end != '\\';)
            end++;
        if (*end != '"')
            return NULL;
        token->kind = MC_JSON_STRING;
        set_text(token, at + 1, (size_t)(end - at - 1));
        return end + 1;
    }
    float ignored;
    end = mc_json_scan_float(at, json->end, &ignored);
    token->kind = MC_JSON_NUMBER;
    for (size_t i = 0; !end && i < MC_COUNT(literals); i++)
        if (strncmp(at, literals[i], strlen(literals[i])) == 0) {
            end = at + strlen(literals[i]);
            token->kind = *at == 'n' ? MC_JSON_NULL : MC_JSON_BOOLEAN;
        }
    if (end)
        set_text(token, at, (size_t)(end - at));
    return end;
}

/* jansson is shown no more than the allowance, because its values take up to 75 times their text. */
static mc_status read_with_jansson(mc_json *json, mc_json_token *token) {
    if (*json->at != '"' && *json->at != '[' && *json->at != '{')
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a value");
    size_t left = (size_t)(json->end - json->at), shown = mc_size_min(left, json->allowance);
    json_error_t report;
    json_t *value = json_loadb(json->at, shown,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &report);
    size_t length = mc_size_min((size_t)report.position, shown);
    if (!value) {
        const size_t longest_character = 4;
        if (shown < left && length + longest_character > shown)
            return past_allowance(json);
        json->at += length;
        return mc_json_fail(json, MC_JSON_BAD_SYNTAX, "%s", report.text);
    }
    token->kind = json_is_string(value) ? MC_JSON_STRING : MC_JSON_CONTAINER;
    if (json_is_string(value))
        set_text(token, json_string_value(value), json_string_length(value));
    else
        set_text(token, json->at, length);
    json_decref(value);
    json->at += length;
    return MC_OK;
}

static mc_status spend(mc_json *json, size_t bytes) {
    if (bytes > json->allowance)
        return past_allowance(json);
    json->allowance -= bytes;
    return MC_OK;
}

mc_status mc_json_value(mc_json *json, mc_json_token *token) {
    mc_json_peek(json);
    token->source = json->at;
    const char *end = read_plain(json, token);
    if (end)
        json->at = end;
    else
        MC_TRY(read_with_jansson(json, token));
    token->source_length = (size_t)(json->at - token->source);
    return spend(json, token->source_length);
}

static bool take(mc_json *json, char mark) {
    bool found = mc_json_peek(json) == mark;
    json->at += found;
    return found;
}

mc_status mc_json_object(mc_json *json, mc_json_member_reader *read_member, void *context) {
    if (!take(json, '{'))
        return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a JSON object");
    if (take(json, '}'))
        return MC_OK;
    do {
        mc_json_token key;
        if (mc_json_peek(json) != '"')
            return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "a key in double quotes");
        MC_TRY(mc_json_value(json, &key));
        if (!take(json, ':'))
            return mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "':'");
        MC_TRY(read_member(json, key.text, context));
    } while (take(json, ','));
    return take(json, '}') ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "',' or '}'");
}

mc_status mc_json_array(mc_json *json, mc_json_item_reader *read_item, void *context) {
    if (!take(json, '['))
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "a list");
    if (take(json, ']'))
        return MC_OK;
    do {
        MC_TRY(spend(json, 1));
        MC_TRY(read_item(json, context));
    } while (take(json, ','));
    return take(json, ']') ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "',' or ']'");
}
