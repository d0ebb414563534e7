/* The "lookup" step: from a category to its code. Once it is read, any number of threads may use it. */
#pragma once

#include "core/base/string_table.h"
#include "core/encode/entry.h"
#include "core/encode/scalar.h"

/* Start from {0}. A code of NaN is a missing value. */
typedef struct {
    json_t *categories;
    mc_string_table texts, numbers; /* positions in `categories`; a number's key is its bytes as a double */
    double *codes;
    double unknown, missing;
    bool accepts_unknown;
    size_t buckets; /* or 0 */
} mc_category_codes;

/* Free it even after a failure. */
mc_status mc_category_codes_read(mc_category_codes *lookup, json_t *entry, mc_error *error);
void mc_category_codes_free(mc_category_codes *lookup);

mc_status mc_category_code(const mc_category_codes *lookup, const mc_scalar *value, double *code,
                           mc_error *error);
