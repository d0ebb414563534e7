#include "core/encode/cells.h"

#include <math.h>

#include "core/base/sizes.h"

typedef struct {
    const mc_encoding_call *call;
    const mc_features *row; /* what makes a row; NULL while one feature's values are read */
    mc_buffer *cells;
    size_t end; /* reading stops once there are this many cells */
} cell_reader;

static size_t cell_count(const cell_reader *reader) {
    return reader->cells->size / sizeof(mc_raw);
}

/* Adds cells for the caller to fill, or gives NULL. */
static mc_raw *add_cells(const cell_reader *reader, size_t count) {
    mc_raw *cells = (void *)mc_buffer_reserve(reader->cells, count * sizeof *cells);
    if (cells)
        reader->cells->size += count * sizeof *cells;
    return cells;
}

static mc_status add_cell(const cell_reader *reader, const mc_raw *value) {
    mc_raw *cell = add_cells(reader, 1);
    if (!cell)
        return mc_fail_memory(reader->call->error);
    *cell = *value;
    return MC_OK;
}

static mc_status add_record(const cell_reader *reader, const mc_raw *object) {
    const mc_encoding_call *call = reader->call;
    size_t row = cell_count(reader) / reader->row->count;
    mc_raw *cells = add_cells(reader, reader->row->count);
    if (!cells)
        return mc_fail_memory(call->error);
    mc_status status =
        mc_features_split(reader->row, object, cells, &call->out->scratch[MC_SCRATCH_STRING], call->error);
    if (status == MC_OK)
        status = mc_features_require(reader->row, cells, call->error);
    return status == MC_OK ? MC_OK : mc_fail(call->error, status, "row %zu: %s", row, call->error->message);
}

/* An innermost list is one row, unless it is the only list, which may hold them all. */
static mc_status check_row_length(const cell_reader *reader, size_t length, bool is_outermost) {
    size_t width = reader->row ? reader->row->count : 1;
    if (width == 1 || length == width || (is_outermost && length % width == 0))
        return MC_OK;
    return mc_call_fail_shape(reader->call, "a row has %zu values, but the model takes %zu: %s", length,
                              width, mc_features_list(reader->row).text);
}

static mc_status add_list(const cell_reader *reader, mc_json *json, int depth) {
    if (depth == MC_MAX_RANK)
        return mc_call_fail_shape(reader->call, "the lists are nested more than %d deep", MC_MAX_RANK);
    size_t count = 0, values = 0;
    for (;; count++) {
        bool more;
        MC_TRY(mc_json_next(json, ']', count, &more));
        if (!more)
            break;
        if (cell_count(reader) >= reader->end)
            return MC_OK;
        char mark = mc_json_peek(json);
        if (mark == '[') {
            MC_TRY(add_list(reader, json, depth + 1));
            if (cell_count(reader) >= reader->end)
                return MC_OK;
            continue;
        }
        mc_json_span span;
        MC_TRY(mc_json_skip(json, &span));
        mc_raw item = mc_raw_of_span(span);
        bool is_record = mark == '{' && reader->row;
        MC_TRY(is_record ? add_record(reader, &item) : add_cell(reader, &item));
        values += !is_record;
    }
    if (values && values < count)
        return mc_call_fail_shape(reader->call, "a list has single values among its lists or records");
    return values ? check_row_length(reader, values, depth == 0) : MC_OK;
}

static mc_status add_tensor(const cell_reader *reader, const mc_raw *tensor) {
    const mc_shape *shape = tensor->shape;
    size_t count = mc_shape_count(shape);
    MC_TRY(check_row_length(reader, shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1, shape->rank < 2));
    for (size_t i = 0; i < count && cell_count(reader) < reader->end; i++)
        MC_TRY(add_cell(reader, &(mc_raw){.kind = MC_RAW_NUMBER, .number = tensor->values[i]}));
    return MC_OK;
}

/* A table's cell may hold a list, where the model takes several values. */
static bool is_list_in_text(const mc_raw *value) {
    return value->kind == MC_RAW_TEXT && value->size && value->data[0] == '[';
}

/* With `parse_text`, the call's MC_SCRATCH_BYTES has room for a copy of a list in a text, which needs a NUL
 * after it. */
static mc_status add_value(const cell_reader *reader, mc_raw value, bool parse_text) {
    if (parse_text && is_list_in_text(&value)) {
        mc_buffer *copies = &reader->call->out->scratch[MC_SCRATCH_BYTES];
        const char *copy = copies->data + copies->size;
        mc_buffer_append(copies, value.data, value.size);
        copies->size++;
        value = (mc_raw){.kind = MC_RAW_JSON, .data = copy, .size = value.size};
    }
    char mark = mc_raw_mark(&value);
    if (value.kind == MC_RAW_TENSOR)
        return add_tensor(reader, &value);
    if (mark == '{' && reader->row)
        return add_record(reader, &value);
    if (mark != '[') {
        MC_TRY(check_row_length(reader, 1, true));
        return add_cell(reader, &value);
    }
    mc_json json = mc_raw_open(&value, reader->call->error);
    MC_TRY(add_list(reader, &json, 0));
    return cell_count(reader) < reader->end ? mc_json_close(&json) : MC_OK;
}

static mc_status start(cell_reader *reader, const mc_encoding_call *call, size_t text_bytes) {
    *reader = (cell_reader){.call = call, .cells = &call->out->scratch[MC_SCRATCH_CELLS]};
    reader->cells->size = 0;
    if (text_bytes && !mc_call_scratch(call, MC_SCRATCH_BYTES, text_bytes, 1))
        return mc_fail_memory(call->error);
    return MC_OK;
}

mc_status mc_cells_from_rows(const mc_features *features, const mc_raw *rows, size_t most_rows,
                             const mc_encoding_call *call, mc_cells *cells) {
    cell_reader reader;
    MC_TRY(start(&reader, call, is_list_in_text(rows) ? rows->size + 1 : 0));
    reader.row = features;
    reader.end = mc_size_mul(mc_size_add(most_rows, 1), features->count);
    MC_TRY(add_value(&reader, *rows, true));
    *cells =
        (mc_cells){(void *)reader.cells->data, cell_count(&reader) / features->count, features->count, 1};
    return MC_OK;
}

/* Reads one feature's values to the end of the cells, and counts them. */
static mc_status add_feature(cell_reader *reader, const char *name, const mc_raw *value, size_t most_rows,
                             size_t *rows) {
    size_t before = cell_count(reader);
    reader->end = mc_size_add(before + 1, most_rows);
    MC_TRY(mc_feature_blame(name, add_value(reader, *value, most_rows > 1), reader->call->error));
    *rows = cell_count(reader) - before;
    return MC_OK;
}

mc_status mc_cells_from_fields(const mc_features *features, const size_t *sources, size_t most_rows,
                               const mc_encoding_call *call, mc_cells *cells) {
    size_t text_bytes = 0, rows = 0, first = 0;
    for (size_t f = 0; most_rows > 1 && f < features->count; f++)
        if (is_list_in_text(&call->fields[sources[f]]))
            text_bytes += call->fields[sources[f]].size + 1;
    cell_reader reader;
    MC_TRY(start(&reader, call, text_bytes));
    /* A feature that no column uses is optional. Its cells are never read, but must have their room. */
    while (features->items[first].optional)
        first++;
    if (first > 0) {
        MC_TRY(add_feature(&reader, features->items[first].name, &call->fields[sources[first]], most_rows,
                           &rows));
        MC_TRY(start(&reader, call, text_bytes));
    }
    for (size_t f = 0; f < features->count; f++) {
        const mc_feature *feature = &features->items[f];
        size_t count = rows;
        if (!feature->optional)
            MC_TRY(add_feature(&reader, feature->name, &call->fields[sources[f]], most_rows, &count));
        else if (!add_cells(&reader, rows))
            return mc_fail_memory(call->error);
        if (f > first && count != rows)
            return mc_call_fail_shape(call, "'%.200s' and '%.200s' must have the same number of values",
                                      features->items[first].name, feature->name);
        rows = count;
    }
    *cells = (mc_cells){(void *)reader.cells->data, rows, 1, rows};
    return MC_OK;
}
