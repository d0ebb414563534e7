#include "server/api/parameters.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const names[MC_PARAMETER_COUNT] = {"samples",  "seed",      "tolerance",
                                                      "coverage", "max_error", "draws"};
#define ALL_NAMES "samples, seed, tolerance, coverage, max_error and draws"

bool mc_parse_whole(const char *text, uint64_t *value) {
    *value = 0;
    for (const char *c = text; *c; c++) {
        if (*c < '0' || *c > '9' || *value > INT64_MAX / 10)
            return false;
        *value = *value * 10 + (uint64_t)(*c - '0');
    }
    return *text && *value <= INT64_MAX;
}

static bool parse_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return *text && !*end && !text[strspn(text, "0123456789.eE+-")];
}

/* To JSON, 100.0 is a whole number too. */
static bool parse_count(const char *text, bool in_body, uint64_t *value) {
    double real;
    if (mc_parse_whole(text, value))
        return true;
    if (!in_body || !parse_real(text, &real) || real < 0 || real >= 0x1p53 || real != floor(real))
        return false;
    *value = (uint64_t)real;
    return true;
}

static mc_status set(mc_parameters *parameters, mc_parameter_id id, const char *text, bool in_body,
                     mc_problem *problem) {
    const mc_problem_kind invalid = MC_PROBLEM_INVALID_PARAMETER;
    const char *name = names[id], *shown = *text ? text : "empty";
    uint64_t whole = 0;
    double real = 0;
    if (id == MC_PARAMETER_SAMPLES || id == MC_PARAMETER_SEED) {
        uint64_t least = id == MC_PARAMETER_SAMPLES, most = least ? parameters->max_samples : INT64_MAX;
        if (!parse_count(text, in_body, &whole) || whole < least || whole > most)
            return mc_refuse(problem, invalid,
                             "%s is %.40s; it must be a whole number from %" PRIu64 " to %" PRIu64, name,
                             shown, least, most);
    } else if (id == MC_PARAMETER_DRAWS) {
        whole = strcasecmp(text, "true") == 0;
        if (!whole && strcasecmp(text, "false") != 0)
            return mc_refuse(problem, invalid, "%s is %.40s; it must be true or false", name, shown);
    } else {
        bool is_share = id != MC_PARAMETER_TOLERANCE;
        if (!parse_real(text, &real) || real <= 0 || (is_share && real >= 1))
            return mc_refuse(problem, invalid, "%s is %.40s; it must be a number above 0%s", name, shown,
                             is_share ? " and below 1" : "");
        real = is_share ? real : fmin(fmax(real, FLT_MIN), FLT_MAX);
    }

    mc_parameter *value = &parameters->values[id];
    if (value->in_body || (value->given && (value->whole != whole || value->real != real)))
        return mc_refuse(problem, invalid, "%s is given twice; give it once, in the query or in the body",
                         name);
    *value = (mc_parameter){.given = true, .in_body = in_body, .whole = whole, .real = real};
    return MC_OK;
}

static mc_parameter_id find(const char *name) {
    mc_parameter_id id = 0;
    while (id < MC_PARAMETER_COUNT && strcmp(names[id], name) != 0)
        id++;
    return id;
}

bool mc_parameter_exists(const char *name) {
    return find(name) != MC_PARAMETER_COUNT;
}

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

const char *mc_parameter_resembling(const char *typed) {
    const size_t short_name = 5;
    for (mc_parameter_id id = 0; id < MC_PARAMETER_COUNT; id++)
        if (strcasestr(typed, names[id]) ||
            within_edits(typed, names[id], strlen(names[id]) <= short_name ? 1 : 2))
            return names[id];
    return NULL;
}

mc_status mc_parameters_read_query(mc_parameters *parameters, const char *name, const char *text,
                                   mc_problem *problem) {
    mc_parameter_id id = find(name);
    if (id == MC_PARAMETER_COUNT)
        return mc_refuse(problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                         "unknown parameter '%.60s' in the query; it may have " ALL_NAMES, name);
    return set(parameters, id, text, false, problem);
}

mc_status mc_parameters_read_member(mc_parameters *parameters, const char *name, mc_json *json,
                                    const char *other_keys, mc_problem *problem) {
    mc_parameter_id id = find(name);
    mc_json_token token;
    mc_status status = mc_json_value(json, &token);
    if (id == MC_PARAMETER_COUNT && status == MC_TOO_LARGE)
        return mc_refuse(
            problem, MC_PROBLEM_TOO_LARGE,
            "too much of the body is other than tensors: '%s' is not among the keys %s, " ALL_NAMES, name,
            other_keys);
    if (id == MC_PARAMETER_COUNT)
        return mc_refuse(problem, MC_PROBLEM_UNKNOWN_PARAMETER,
                         "unknown key '%s'; the keys are %s, " ALL_NAMES, name, other_keys);
    MC_TRY(status);
    if (token.kind == MC_JSON_STRING)
        return mc_refuse(problem, MC_PROBLEM_INVALID_PARAMETER,
                         "%s is a string; it must be %s, with no quotes", name,
                         id == MC_PARAMETER_DRAWS ? "true or false" : "a number");
    if (token.cut && token.kind == MC_JSON_NUMBER)
        return mc_refuse(problem, MC_PROBLEM_INVALID_PARAMETER, "%s has too many digits", name);
    return set(parameters, id, token.text, true, problem);
}
