/* A request's parameters, which may stand in its query or in its body. */
#pragma once

#include <stdint.h>

#include "server/base/problem.h"

typedef enum {
    MC_PARAMETER_SAMPLES,
    MC_PARAMETER_SEED,
    MC_PARAMETER_TOLERANCE,
    MC_PARAMETER_COVERAGE,
    MC_PARAMETER_MAX_ERROR,
    MC_PARAMETER_DRAWS,
    MC_PARAMETER_COUNT
} mc_parameter_id;

typedef struct {
    bool given, in_body;
    uint64_t whole; /* a count, a seed, or 1 for true */
    double real;
} mc_parameter;

/* Start from {0} and max_samples. */
typedef struct {
    uint64_t max_samples;
    mc_parameter values[MC_PARAMETER_COUNT];
} mc_parameters;

mc_status mc_parameters_read_query(mc_parameters *parameters, const char *name, const char *text,
                                   mc_problem *problem);
/* Reads the value at the cursor. `other_keys` are those that the message for an unknown key lists first. */
mc_status mc_parameters_read_member(mc_parameters *parameters, const char *name, mc_json *json,
                                    const char *other_keys, mc_problem *problem);

bool mc_parameter_exists(const char *name);
/* The parameter that `typed` holds (as "num_samples" does) or may be a misspelling of; or NULL. */
const char *mc_parameter_resembling(const char *typed);

/* Whether the text is a whole number from 0 to INT64_MAX, in digits alone. */
bool mc_parse_whole(const char *text, uint64_t *value);
