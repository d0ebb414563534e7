/* Finds a column that a network would learn from and should not: the label again, or a row number or id,
 * which gives the label away in a sorted file. A blank is NaN. Thread-safe. */
#pragma once

#include "core/data/targets.h"

/* `column` is [targets->rows], and `scratch` [targets->size]. */
bool mc_repeats_the_label(const float *column, const mc_targets *targets, float *scratch);
/* Different whole numbers that rise, or that fill half their range in any order. Both arrays are [rows]. */
bool mc_numbers_the_rows(const float *column, size_t rows, float *scratch);
