/* Works out how a CSV file is written. Private to core/data. */
#pragma once

#include "core/data/columns.h"
#include "core/data/records.h"

/* Start from {0}. */
typedef struct {
    mc_records records; /* with the separator */
    mc_columns columns; /* none when the file has no rows */
    char decimal;       /* 0 until a number shows it */
} mc_layout;

/* Leaves the reader's source at the first row of data. */
mc_status mc_layout_find(mc_layout *layout, mc_reader *reader, mc_error *error);
