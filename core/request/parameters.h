/* What a request may ask for. One table gives each parameter to the query, the body, the Open Inference
 * Protocol, the OpenAPI document and the commands' flags. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

typedef enum {
    MC_PARAMETER_SAMPLES,
    MC_PARAMETER_SEED,
    MC_PARAMETER_TOLERANCE,
    MC_PARAMETER_COVERAGE,
    MC_PARAMETER_COVERAGE_BY,
    MC_PARAMETER_MAX_ERROR,
    MC_PARAMETER_SAMPLING,
    MC_PARAMETER_MASKS,
    MC_PARAMETER_FIELDS,
    MC_PARAMETER_TOP_K,
    MC_PARAMETER_TRUNCATE,
    MC_PARAMETER_DRAWS,
    MC_PARAMETER_COUNT
} mc_parameter_id;

enum { MC_MAX_NAMES_BYTES = 512 };
enum { MC_MASKS_SHARED, MC_MASKS_PER_INPUT };
enum { MC_COVERAGE_BY_ALL, MC_COVERAGE_BY_CLASS };

/* One that was not given is 0. It owns no memory, so it may be copied. */
typedef struct {
    uint64_t samples, seed, sampling, masks, top_k, coverage_by;
    double tolerance, coverage, max_error;
    bool truncate, draws;
    char fields[MC_MAX_NAMES_BYTES];
    bool given[MC_PARAMETER_COUNT];
} mc_parameters;

typedef enum {
    MC_TAKES_WHOLE,    /* uint64_t, from `least` to `most` */
    MC_TAKES_POSITIVE, /* double, above 0 */
    MC_TAKES_SHARE,    /* double, above 0 and below 1 */
    MC_TAKES_SWITCH,   /* bool */
    MC_TAKES_WORD,     /* uint64_t: its place among the words of `value`, which has them between bars */
    MC_TAKES_NAMES,    /* char[MC_MAX_NAMES_BYTES], with commas between them */
} mc_parameter_type;

typedef struct {
    mc_parameter_id id;
    const char *name;
    const char *value; /* what stands for the value in help; NULL for a switch */
    mc_parameter_type type;
    size_t offset; /* in mc_parameters */
    const char *help;
    uint64_t least, most;
} mc_parameter;

extern const mc_parameter mc_parameter_table[MC_PARAMETER_COUNT];

/* The row with this name, or NULL. */
const mc_parameter *mc_parameter_find(const char *name);

/* Checks `text` and stores it. `source` is what a message calls the parameter. The row may be a copy of the
 * table's with a narrower range. */
mc_status mc_parameter_set(const mc_parameter *row, const char *text, const char *source,
                           mc_parameters *parameters, mc_error *error);

/* "samples, seed, ... and draws", for messages. */
typedef struct {
    char text[256];
} mc_parameter_list;
mc_parameter_list mc_parameter_names(void);

/* Whether the text is a whole number from 0 to INT64_MAX, in digits alone. */
bool mc_parse_whole(const char *text, uint64_t *value);
