/* The recipe for a port that is filled from columns: one row of features, or a window of rows. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/encode/cells.h"
#include "core/json/print.h"

/* Whether rows of this width make the shape: its last axes are a row, or it is flat. */
static bool holds_rows(const mc_shape *shape, size_t width, bool columns_first) {
    assert(width > 0);
    int long_axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] != 1;
    size_t size = 1;
    for (int i = 0; i < shape->rank && size < width; i++) {
        int64_t next = shape->dims[columns_first ? i : shape->rank - 1 - i];
        if (next == MC_DYNAMIC)
            return false;
        size *= (size_t)next;
    }
    return size == width || (long_axes == 1 && size % width == 0);
}

static mc_status count_rows(mc_table_recipe *table, const mc_port *port, mc_error *error) {
    size_t width = table->transform.root.width, size = mc_shape_count(&port->shape);
    int dynamic_axes = mc_port_dynamic_axes(port);
    bool pools = table->pooling != MC_POOL_ROWS_NONE;
    if (dynamic_axes > 1 || !holds_rows(&port->shape, width, table->columns_first) ||
        (pools && (dynamic_axes || size != width)))
        return mc_fail(error, MC_INVALID, "the features make rows of %zu numbers, but it has the shape %s",
                       width, mc_shape_format(&port->shape).text);
    table->rows_a_step = size / width;
    table->rows = pools || dynamic_axes ? MC_DYNAMIC : (int64_t)table->rows_a_step;
    return MC_OK;
}

static mc_status bind(mc_recipe *recipe, mc_encoder *encoder, const mc_encoder_settings *settings,
                      mc_error *error) {
    (void)settings;
    mc_table_recipe *table = &recipe->table;
    const mc_features *own = &table->transform.features;
    int pooling = MC_POOL_ROWS_NONE;
    MC_TRY(mc_entry_choice(recipe->entry, "pool", "sum|max", &pooling, error));
    table->pooling = (mc_row_pooling)pooling;
    MC_TRY(mc_entry_flag(recipe->entry, "columns_first", &table->columns_first, error));
    MC_TRY(mc_row_transform_read(&table->transform, recipe->entry, error));
    MC_TRY(count_rows(table, recipe->port, error));
    if (recipe->feature_name)
        return mc_recipe_add_feature(recipe, encoder, recipe->feature_name, MC_FEATURE_TENSOR, error);
    table->sources = calloc(own->count, sizeof *table->sources);
    if (!table->sources)
        return mc_fail_memory(error);
    for (size_t i = 0; i < own->count; i++)
        MC_TRY(mc_features_add(&encoder->features, own->items[i], &table->sources[i], error));
    return MC_OK;
}

static size_t most_rows(const mc_table_recipe *table, const mc_encoding_call *call) {
    return table->rows == MC_DYNAMIC ? mc_size_mul(call->options->max_steps, table->rows_a_step)
                                     : (size_t)table->rows;
}

static mc_status probe(const mc_recipe *recipe, const mc_encoding_call *call, size_t input_size,
                       mc_encode_cost *cost) {
    const mc_table_recipe *table = &recipe->table;
    const mc_row_transform *transform = &table->transform;
    size_t rows = most_rows(table, call);
    if (table->rows == MC_DYNAMIC) /* each value takes a byte and a comma */
        rows = mc_size_min(rows, input_size / 2 + 1);
    size_t cells = mc_size_mul(rows + 1, transform->features.count);
    cost->values = mc_size_mul(table->pooling == MC_POOL_ROWS_NONE ? rows : 1, transform->root.width);
    cost->working_bytes =
        mc_size_add(mc_size_mul(cells, sizeof(mc_raw)), transform->root.room * sizeof(double));
    cost->cost_us = 0.15 * (double)cells + 0.005 * (double)rows * (double)transform->operations;
    return MC_OK;
}

static mc_status check_rows(const mc_table_recipe *table, size_t rows, const mc_encoding_call *call) {
    size_t most = most_rows(table, call);
    if (table->rows == 1 && rows != 1)
        return mc_call_fail_shape(call,
                                  "the model takes one value for each of %s; send a batch as \"inputs\"",
                                  mc_features_list(&table->transform.features).text);
    if (table->rows != MC_DYNAMIC && rows != most)
        return mc_call_fail_shape(call, "the model takes a window of %zu rows of %s, but this has %s%zu",
                                  most, mc_features_list(&table->transform.features).text,
                                  rows > most ? "more than " : "", mc_size_min(rows, most));
    if (rows > most)
        return mc_fail(call->error, MC_TOO_LARGE, "the window has more than the limit of %zu rows", most);
    if (table->pooling == MC_POOL_ROWS_NONE && (rows == 0 || rows % table->rows_a_step))
        return mc_call_fail_shape(call, "the window has %zu rows, and needs %zu or a multiple of that", rows,
                                  table->rows_a_step);
    return MC_OK;
}

/* Writes one row into the tensor, which is [rows][width], [width][rows], or pooled into [width]. */
static void store_row(const mc_table_recipe *table, const double *row, size_t index, size_t rows,
                      float *tensor) {
    size_t width = table->transform.root.width;
    for (size_t i = 0; i < width; i++) {
        float value = (float)row[i];
        if (table->pooling == MC_POOL_ROWS_NONE)
            tensor[table->columns_first ? i * rows + index : index * width + i] = value;
        else if (table->pooling == MC_POOL_ROWS_SUM)
            tensor[i] += value;
        else if (index == 0 || value > tensor[i])
            tensor[i] = value;
    }
}

static mc_status encode_cells(const mc_recipe *recipe, const mc_cells *cells, const mc_encoding_call *call) {
    const mc_table_recipe *table = &recipe->table;
    MC_TRY(check_rows(table, cells->rows, call));
    mc_shape shape = mc_port_shape_with(recipe->port, cells->rows / table->rows_a_step);
    size_t count = mc_shape_count(&shape);
    float *tensor = mc_call_reserve(call, count);
    double *row = mc_call_scratch(call, MC_SCRATCH_ROW, table->transform.root.room, sizeof *row);
    if (!tensor || !row)
        return mc_fail_memory(call->error);
    if (table->pooling != MC_POOL_ROWS_NONE)
        memset(tensor, 0, count * sizeof *tensor);
    for (size_t i = 0; i < cells->rows; i++) {
        mc_status status = mc_row_transform_apply(&table->transform, cells->items + i * cells->row_stride,
                                                  cells->feature_stride, row,
                                                  &call->out->scratch[MC_SCRATCH_STRING], call->error);
        if (status != MC_OK)
            return table->rows == 1 ? status
                                    : mc_fail(call->error, status, "row %zu: %s", i, call->error->message);
        store_row(table, row, i, cells->rows, tensor);
    }
    for (size_t i = 0; table->pooling == MC_POOL_ROWS_SUM && i < count; i++)
        if (isinf(tensor[i]))
            return mc_fail(call->error, MC_INVALID, "the sum of the rows is past a float's range of 3.4e38");
    return mc_call_commit(call, recipe->port, &shape);
}

static mc_status encode_rows(const mc_recipe *recipe, const mc_raw *rows, const mc_encoding_call *call) {
    const mc_table_recipe *table = &recipe->table;
    mc_cells cells;
    if (rows)
        MC_TRY(mc_cells_from_rows(&table->transform.features, rows, most_rows(table, call), call, &cells));
    else
        MC_TRY(mc_cells_from_fields(&table->transform.features, table->sources, most_rows(table, call), call,
                                    &cells));
    return encode_cells(recipe, &cells, call);
}

static mc_status encode(const mc_recipe *recipe, const mc_encoding_call *call) {
    if (recipe->table.sources)
        return encode_rows(recipe, call->rows, call);
    return mc_feature_blame(recipe->feature_name, encode_rows(recipe, &call->fields[recipe->feature], call),
                            call->error);
}

static json_t *rows_json(const mc_table_recipe *table) {
    return table->rows == MC_DYNAMIC ? json_null() : json_integer(table->rows);
}

static bool describe_feature(const mc_feature_facts *facts, json_t *features, size_t feature) {
    const json_t *so_far = json_object_get(json_array_get(features, feature), "nullable");
    const mc_category_codes *codes = facts->categories;
    if (!mc_feature_set(features, feature, "nullable",
                        json_boolean(facts->nullable && !json_is_false(so_far))))
        return false;
    return !codes ||
           (mc_feature_set(features, feature, "categories", json_deep_copy(codes->categories)) &&
            mc_feature_set(features, feature, "accepts_unknown", json_boolean(codes->accepts_unknown)));
}

static bool describe(const mc_recipe *recipe, json_t *features) {
    const mc_table_recipe *table = &recipe->table;
    const mc_row_transform *transform = &table->transform;
    if (!table->sources) {
        json_t *columns = mc_features_json(&transform->features);
        mc_shape shape = MC_SHAPE(table->rows, (int64_t)transform->features.count);
        bool done = mc_feature_set(features, recipe->feature, "columns", columns);
        for (size_t i = 0; done && i < transform->features.count; i++)
            done = describe_feature(&transform->facts[i], columns, i);
        return done && mc_feature_set(features, recipe->feature, "shape", mc_json_shape(&shape));
    }
    for (size_t i = 0; i < transform->features.count; i++)
        if (!describe_feature(&transform->facts[i], features, table->sources[i]) ||
            (table->rows != 1 && !mc_feature_set(features, table->sources[i], "rows", rows_json(table))))
            return false;
    return true;
}

const mc_recipe_kind mc_recipe_table = {bind, probe, encode, describe};
