/* An input as the user has it, before any encoding. It borrows everything that it points to. */
#pragma once

#include "core/base/shape.h"

typedef enum {
    MC_RAW_ABSENT, /* a key that a record lacks */
    MC_RAW_NULL,   /* a missing value: an empty cell, NA, NaN; `data` is how it was spelled, or NULL */
    MC_RAW_JSON,   /* `data` is one JSON value; data[size] is readable and no part of a number */
    MC_RAW_TEXT,   /* `data` is UTF-8: a text, a category, a date, or a cell that holds a JSON list */
    MC_RAW_NUMBER, /* `number`; `data` is how a cell spelled it ("007", "True"), or NULL */
    MC_RAW_FILE,   /* `data` is an image file */
    MC_RAW_TENSOR, /* `values`, in the order of `shape`, which has no batch axis; NaN is a missing value */
    MC_RAW_RECORD, /* `fields` has one value for each of the encoder's features, in their order */
} mc_raw_kind;

typedef struct mc_raw {
    mc_raw_kind kind;
    const char *data;
    size_t size;
    union {
        double number;
        struct {
            const float *values;
            const mc_shape *shape;
        };
        const struct mc_raw *fields;
    };
} mc_raw;
