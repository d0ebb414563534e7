#include "core/request/parameters.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ROW(id, field, type, value, ...)                                                                     \
    [MC_PARAMETER_##                                                                                         \
        id] = {MC_PARAMETER_##id,  #field, value, MC_TAKES_##type, offsetof(mc_parameters, field),           \
               .help = __VA_ARGS__}

const mc_parameter mc_parameter_table[MC_PARAMETER_COUNT] = {
    ROW(SAMPLES, samples, WHOLE, "N", "The number of forward passes with dropout on, for each input",
        .least = 1, .most = 1000000000),
    ROW(SEED, seed, WHOLE, "N", "The random seed, which makes the result repeatable", .most = INT64_MAX),
    ROW(TOLERANCE, tolerance, POSITIVE, "X", "Stop sampling once the mean is this accurate"),
    ROW(COVERAGE, coverage, SHARE, "SHARE",
        "How often a prediction set or interval must hold the truth; needs a calibration"),
    ROW(COVERAGE_BY, coverage_by, WORD, "all|class",
        "Whether coverage holds on average over all inputs, or for each true class"),
    ROW(MAX_ERROR, max_error, SHARE, "SHARE",
        "Flag answers for review, so that at most this share of the rest is wrong; needs a calibration"),
    ROW(SAMPLING, sampling, WORD, "balanced|independent", /* in the order of mc_sampling */
        "Whether the samples' masks are balanced against each other, which makes the mean more accurate"),
    ROW(MASKS, masks, WORD, "shared|per-input", "Whether all inputs share the dropout masks of a seed"),
    ROW(FIELDS, fields, NAMES, "NAME,NAME", "Answer with only these fields"),
    ROW(TOP_K, top_k, WHOLE, "N", "Give the N likeliest classes instead of the full vectors", .least = 1,
        .most = 1000000000),
    ROW(TRUNCATE, truncate, SWITCH, NULL,
        "Cut a text that is too long for the model, instead of refusing it"),
    ROW(DRAWS, draws, SWITCH, NULL, "Add every sampled output to each answer"),
};

const mc_parameter *mc_parameter_find(const char *name) {
    for (const mc_parameter *row = mc_parameter_table; row < mc_parameter_table + MC_PARAMETER_COUNT; row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

mc_parameter_list mc_parameter_names(void) {
    mc_parameter_list list = {""};
    for (mc_parameter_id id = 0; id < MC_PARAMETER_COUNT; id++) {
        size_t length = strlen(list.text);
        const char *separator = id + 1 < MC_PARAMETER_COUNT ? ", " : " and ";
        snprintf(list.text + length, sizeof list.text - length, "%s%s", id ? separator : "",
                 mc_parameter_table[id].name);
    }
    return list;
}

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

static bool parse_word(const char *words, const char *text, uint64_t *place) {
    for (*place = 0; *words; ++*place) {
        size_t length = strcspn(words, "|");
        if (length == strlen(text) && strncasecmp(words, text, length) == 0)
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

/* Returns false if the text is no value of the row's. */
static bool parse(const mc_parameter *row, const char *text, void *field) {
    uint64_t *whole = field;
    double *real = field;
    switch (row->type) {
    case MC_TAKES_WHOLE:
        return mc_parse_whole(text, whole) && *whole >= row->least && *whole <= row->most;
    case MC_TAKES_POSITIVE:
        if (!parse_real(text, real) || *real <= 0)
            return false;
        *real = fmin(fmax(*real, FLT_MIN), FLT_MAX); /* it is used as a float */
        return true;
    case MC_TAKES_SHARE:
        return parse_real(text, real) && *real > 0 && *real < 1;
    case MC_TAKES_WORD:
        return parse_word(row->value, text, whole);
    case MC_TAKES_NAMES:
        return *text && snprintf(field, MC_MAX_NAMES_BYTES, "%s", text) < MC_MAX_NAMES_BYTES;
    case MC_TAKES_SWITCH:
        *(bool *)field = strcasecmp(text, "true") == 0;
        return *(bool *)field || strcasecmp(text, "false") == 0;
    }
    return false;
}

mc_status mc_parameter_set(const mc_parameter *row, const char *text, const char *source,
                           mc_parameters *parameters, mc_error *error) {
    static const char *const wanted[] = {
        [MC_TAKES_WHOLE] = "a whole number",
        [MC_TAKES_POSITIVE] = "a number above 0",
        [MC_TAKES_SHARE] = "a number above 0 and below 1",
        [MC_TAKES_SWITCH] = "true or false",
        [MC_TAKES_WORD] = "one of",
        [MC_TAKES_NAMES] = "names with commas between them, of up to 511 bytes in all",
    };
    parameters->given[row->id] = true;
    if (parse(row, text, (char *)parameters + row->offset))
        return MC_OK;
    mc_error_set(error, MC_INVALID, "%s is %.40s; it must be %s", source, *text ? text : "empty",
                 wanted[row->type]);
    if (row->type == MC_TAKES_WHOLE)
        mc_error_set(error, MC_INVALID, "%s from %" PRIu64 " to %" PRIu64, error->message, row->least,
                     row->most);
    if (row->type == MC_TAKES_WORD)
        mc_error_set(error, MC_INVALID, "%s %s", error->message, row->value);
    return MC_INVALID;
}
