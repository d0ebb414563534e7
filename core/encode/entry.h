/* Reads the keys of an object in mcdrop.json. A key that is absent or null leaves the result as it was. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "core/base/error.h"

/* The key's value, or NULL if it is absent or null. */
json_t *mc_entry_get(const json_t *entry, const char *key);

/* Checks that it is an object with no other keys than these, which have bars between them. */
mc_status mc_entry_check(json_t *entry, const char *keys, mc_error *error);
mc_status mc_entry_require(const json_t *entry, const char *key, mc_error *error);

mc_status mc_entry_flag(const json_t *entry, const char *key, bool *flag, mc_error *error);
mc_status mc_entry_number(const json_t *entry, const char *key, double *number, mc_error *error);
/* From 1 to `most`. */
mc_status mc_entry_size(const json_t *entry, const char *key, size_t most, size_t *size, mc_error *error);
/* The entry owns the text. */
mc_status mc_entry_text(const json_t *entry, const char *key, const char **text, mc_error *error);
/* The position of the value among `choices`, which have bars between them. */
mc_status mc_entry_choice(const json_t *entry, const char *key, const char *choices, int *choice,
                          mc_error *error);

/* Start from {0}, and free `values`, even after a failure. */
typedef struct {
    double *values;
    size_t count;
} mc_numbers;

/* A list of any length; it is required. */
mc_status mc_entry_list(const json_t *entry, const char *key, mc_numbers *list, mc_error *error);
/* A list of lists, each of `width` numbers, row after row; it is required. */
mc_status mc_entry_matrix(const json_t *entry, const char *key, size_t width, mc_numbers *matrix,
                          mc_error *error);
/* One number for all, which is `initial` by default, or a list of `width`. */
mc_status mc_entry_each(const json_t *entry, const char *key, size_t width, double initial, mc_numbers *each,
                        mc_error *error);

static inline double mc_each_at(const mc_numbers *each, size_t index) {
    return each->values[each->count == 1 ? 0 : index];
}
