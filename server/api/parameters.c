#include "server/api/parameters.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/json/value.h"

/* Whether so many insertions, deletions, replacements or swaps turn `typed` into the lower-case `name`. */
static bool within_edits(const char *typed, const char *name, int edits) {
    for (; *name && tolower((unsigned char)*typed) == *name; typed++)
        name++;
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= (size_t)edits;
    if (edits == 0)
        return false;
    bool swapped = typed[0] == name[1] && typed[1] == name[0];
    return within_edits(typed + 1, name, edits - 1) || within_edits(typed, name + 1, edits - 1) ||
           within_edits(typed + 1, name + 1, edits - 1) ||
           (swapped && within_edits(typed + 2, name + 2, edits - 1));
}

/* The parameter that `typed` holds (as "num_samples" does) or may be a misspelling of; or NULL. */
static const char *find_resembling(const char *typed) {
    const size_t short_name = 5;
    for (mc_parameter_id id = 0; id < MC_PARAMETER_COUNT; id++) {
        const char *name = mc_parameter_table[id].name;
        if (strcasestr(typed, name) || within_edits(typed, name, strlen(name) <= short_name ? 1 : 2))
            return name;
    }
    return NULL;
}

/* A parameter may be repeated with the same value, except within the body. */
static mc_status set(mc_parameter_reader *reader, mc_parameter row, const char *text, mc_problem *problem) {
    if (row.id == MC_PARAMETER_SAMPLES)
        row.most = reader->max_samples;
    char before[sizeof reader->values];
    memcpy(before, &reader->values, sizeof before);
    mc_error error;
    MC_TRY(mc_problem_adopt(problem, mc_parameter_set(&row, text, row.name, &reader->values, &error), &error,
                            MC_PROBLEM_INVALID_PARAMETER));
    bool has_changed = memcmp(before, (const char *)&reader->values, sizeof before) != 0;
    if (reader->in_body[row.id] || (reader->in_query[row.id] && has_changed))
        return mc_refuse(problem, MC_PROBLEM_INVALID_PARAMETER,
                         "%s is given twice; give it once, in the query or in the body", row.name);
    return MC_OK;
}

mc_status mc_parameters_read_query(mc_parameter_reader *reader, const char *name, const char *text,
                                   mc_problem *problem) {
    const mc_parameter *row = mc_parameter_find(name);
    if (!row)
        return mc_refuse(problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                         "unknown parameter '%.60s' in the query; it may have %s", name,
                         mc_parameter_names().text);
    MC_TRY(set(reader, *row, text, problem));
    reader->in_query[row->id] = true;
    return MC_OK;
}

static mc_status refuse_key(const char *name, mc_json *json, const char *other_keys, mc_problem *problem) {
    mc_json_token token;
    if (mc_json_value(json, &token) == MC_TOO_LARGE)
        return mc_refuse(problem, MC_PROBLEM_TOO_LARGE,
                         "too much of the body is other than tensors: '%s' is not among the keys %s, %s",
                         name, other_keys, mc_parameter_names().text);
    return mc_refuse(problem, MC_PROBLEM_UNKNOWN_PARAMETER, "unknown key '%s'; the keys are %s, %s", name,
                     other_keys, mc_parameter_names().text);
}

/* To JSON, 100.0 and 1e2 are whole numbers too. */
static void write_as_digits(mc_json_token *number) {
    if (!strpbrk(number->text, ".eE"))
        return;
    double value = strtod(number->text, NULL);
    if (value >= 0 && value < 0x1p53 && value == floor(value))
        snprintf(number->text, sizeof number->text, "%.0f", value);
}

static mc_status append_name(mc_json *json, void *names) {
    mc_buffer spare = {0}, *list = names;
    const char *text;
    size_t length;
    mc_status status = mc_json_string(json, &spare, &text, &length);
    if (status == MC_OK && list->size < MC_MAX_NAMES_BYTES) { /* that is enough to be refused */
        mc_buffer_append(list, ",", list->size > 0);
        mc_buffer_append(list, text, mc_size_min(length, MC_MAX_NAMES_BYTES));
    }
    mc_buffer_free(&spare);
    return list->failed ? mc_fail_memory(json->error) : status;
}

/* A list of strings, or one string as the query has it. */
static mc_status read_names(mc_parameter_reader *reader, const mc_parameter *row, mc_json *json,
                            mc_problem *problem) {
    mc_buffer names = {0};
    mc_status status =
        mc_json_peek(json) == '[' ? mc_json_array(json, append_name, &names) : append_name(json, &names);
    if (status == MC_INVALID && json->fault == MC_JSON_BAD_VALUE)
        mc_problem_set(problem, MC_PROBLEM_INVALID_PARAMETER, "%s: %s", row->name, json->error->message);
    if (status == MC_OK)
        status = set(reader, *row, names.size ? names.data : "", problem);
    reader->in_body[row->id] = true;
    mc_buffer_free(&names);
    return status;
}

mc_status mc_parameters_read_member(mc_parameter_reader *reader, const char *name, mc_json *json,
                                    const char *other_keys, mc_problem *problem) {
    const mc_parameter *row = mc_parameter_find(name);
    if (!row)
        return refuse_key(name, json, other_keys, problem);
    if (row->type == MC_TAKES_NAMES)
        return read_names(reader, row, json, problem);
    mc_json_token token;
    MC_TRY(mc_json_value(json, &token));
    if (token.kind == MC_JSON_STRING && row->type != MC_TAKES_WORD)
        return mc_refuse(problem, MC_PROBLEM_INVALID_PARAMETER,
                         "%s is a string; it must be %s, with no quotes", name,
                         row->type == MC_TAKES_SWITCH ? "true or false" : "a number");
    if (token.kind == MC_JSON_NUMBER && token.cut)
        return mc_refuse(problem, MC_PROBLEM_INVALID_PARAMETER, "%s has too many digits", name);
    if (token.kind == MC_JSON_NUMBER && row->type == MC_TAKES_WHOLE)
        write_as_digits(&token);
    MC_TRY(set(reader, *row, token.text, problem));
    reader->in_body[row->id] = true;
    return MC_OK;
}

mc_status mc_parameters_skip_unknown(const char *key, mc_json *json, const char *owner, mc_problem *problem) {
    const char *meant = find_resembling(key);
    if (meant)
        return mc_refuse(problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                         "unknown key '%s' in %s; if you mean '%s', give that in the request's parameters",
                         key, owner, meant);
    if (strcmp(key, "classification") == 0 || strcmp(key, "shared_memory_region") == 0)
        return mc_refuse(
            problem, MC_PROBLEM_UNKNOWN_PARAMETER,
            "'%s' in %s belongs to an extension of Triton's that this server lacks; leave it out", key,
            owner);
    mc_json_token token;
    return mc_json_value(json, &token);
}

mc_status mc_parameters_read_or_skip(mc_parameter_reader *reader, const char *key, mc_json *json,
                                     mc_problem *problem) {
    if (!mc_parameter_find(key))
        return mc_parameters_skip_unknown(key, json, "the request's parameters", problem);
    return mc_parameters_read_member(reader, key, json, "", problem);
}
