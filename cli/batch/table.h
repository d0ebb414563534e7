/* Rewrites answers from JSON Lines as the rows of a CSV file. The columns come from the first answer,
 * whatever its fields: "deterministic.class" for a nested one, and "std.0" or "std.CLASS" for an entry of a
 * list. A large map's list takes one cell. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

/* Set the first two fields and zero the rest. */
typedef struct {
    char separator;
    const mc_model_info *model;
    mc_buffer header;      /* as it was written */
    mc_buffer names, path; /* of the answer being rewritten */
} mc_table;

/* Appends a row for each line of `answers`, after the header the first time. */
mc_status mc_table_append(mc_table *table, const mc_buffer *answers, mc_buffer *out, mc_error *error);
void mc_table_free(mc_table *table);
