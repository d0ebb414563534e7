/* Rewrites answers from JSON Lines as the rows of a CSV file. The columns come from the first answer,
 * whatever its fields: "deterministic.class" for a nested one, and "std.0" or "std.CLASS" for an entry of a
 * list. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/names.h"

/* Set the first three fields and zero the rest. */
typedef struct {
    char separator;
    const mc_names *entry_names; /* of classes or targets; for a list that has a number for each */
    bool sizes_vary;             /* the output's size follows the input, so each list takes one cell */
    mc_buffer header;            /* as it was written */
    mc_buffer names, path;       /* of the answer being rewritten */
} mc_table;

/* Appends a row for each line of `answers`, after the header the first time. */
mc_status mc_table_append(mc_table *table, const mc_buffer *answers, mc_buffer *out, mc_error *error);
void mc_table_free(mc_table *table);
