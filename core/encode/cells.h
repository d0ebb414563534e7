/* Lays a record, or a window in any of its forms, out as a table of single values. Thread-safe. */
#pragma once

#include "core/encode/recipe.h"

/* Feature f of row r is items[r * row_stride + f * feature_stride]. It lies in the call's scratch. */
typedef struct {
    const mc_raw *items;
    size_t rows, row_stride, feature_stride;
} mc_cells;

/* From a list of records, a list of lists, a flat list, a tensor, or one record. It reads no more than
 * `most_rows` and one more. */
mc_status mc_cells_from_rows(const mc_features *features, const mc_raw *rows, size_t most_rows,
                             const mc_encoding_call *call, mc_cells *cells);

/* From the call's fields at `sources`, each with a value, or a list of as many as the others. */
mc_status mc_cells_from_fields(const mc_features *features, const size_t *sources, size_t most_rows,
                               const mc_encoding_call *call, mc_cells *cells);
