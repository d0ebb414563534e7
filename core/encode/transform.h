/* One step of a column, as docs/model-folder.md lists them. It works on doubles, with NaN for a missing
 * value. Once it is read, any number of threads may apply it. */
#pragma once

#include <assert.h>

#include "core/encode/date.h"
#include "core/encode/lookup.h"
#include "core/encode/origin.h"

/* The most numbers that a step may take or give. */
enum { MC_MAX_ROW_WIDTH = 1 << 20 };

typedef struct mc_transform mc_transform;

/* Each kind is a row of the table in transform_kinds.c. */
typedef struct {
    const char *name, *keys;
    /* Reads the parameters, and sets `out_width` if it differs from `in_width`. NULL if there are none. */
    mc_status (*read)(mc_transform *step, json_t *entry, mc_error *error);
    /* One of these three. `map` gives the result for the number at `index`, and never sees a missing one. */
    double (*map)(const mc_transform *step, size_t index, double x);
    mc_status (*apply)(const mc_transform *step, const double *in, double *out, mc_error *error);
    mc_status (*convert)(const mc_transform *step, const mc_scalar *value, double *out, mc_error *error);
    mc_origin_kind origin; /* of what it makes of a number */
    bool mixes;            /* each result depends on the whole row */
} mc_transform_kind;

/* Ends with a row that has no name. */
extern const mc_transform_kind mc_transform_kinds[];

struct mc_transform {
    const mc_transform_kind *kind;
    size_t in_width, out_width;
    bool fills_missing; /* it gives a number for a missing value */

    /* Parameters, by their keys. */
    union {
        mc_numbers lists[2];
        struct {
            mc_numbers offset, scale;
        };
        struct {
            mc_numbers min, max;
        };
        struct {
            mc_numbers quantiles, references;
        };
        struct {
            mc_numbers weights, bias;
        };
        mc_numbers value, lambda, edges, powers;
    };
    double missing, period;
    bool normal, float32;
    int choice; /* "part" or "norm" */
    mc_category_codes lookup;
};

/* Start from {0}, and free the step even after a failure. */
mc_status mc_transform_read(mc_transform *step, json_t *entry, size_t in_width, mc_error *error);
void mc_transform_free(mc_transform *step);

static inline bool mc_transform_is(const mc_transform *step, const char *name) {
    assert(step->kind);
    return strcmp(step->kind->name, name) == 0;
}

/* Replaces the numbers at `x`, which has room for in_width + out_width. */
mc_status mc_transform_apply(const mc_transform *step, double *x, mc_error *error);
