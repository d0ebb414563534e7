/* Finds a column that a network would learn from and should not: the label again, or a row number or id,
 * which gives the label away in a sorted file. Thread-safe. */
#pragma once

#include "core/data/reader.h"
#include "core/data/targets.h"

/* Refuses the first such column that `keep` does not name. A column without a name goes by its number among
 * the inputs, from 1. */
mc_status mc_check_leaks(const mc_rows *rows, const mc_reader_info *file, const mc_names *label_columns,
                         const mc_targets *targets, const mc_names *keep, mc_error *error);
