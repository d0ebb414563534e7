/* The rows of a CSV file. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/features.h"
#include "core/data/lines.h"
#include "core/json/number.h"
#include "core/json/scanner.h"

typedef struct {
    mc_layout layout;
    size_t *label_columns; /* for each label, its column */
    mc_text *label_cells;  /* and its cell in the row being read */
    mc_text id_cell;
    size_t empty_row; /* the first line since the last row that has all the columns, all empty; or 0 */
    mc_buffer line_copy;
    bool reads_runs; /* the rows are wide, and so far their inputs have come in long runs */
} csv_file;

static mc_status check_width(const mc_reader *reader, const mc_columns *columns, mc_error *error) {
    const mc_shape *shape = reader->shape;
    if (!shape || !columns->count || columns->are_features || mc_shape_is_dynamic(shape) ||
        columns->inputs == mc_shape_count(shape))
        return MC_OK;
    const mc_names *names = &reader->info.features;
    return mc_fail(
        error, MC_INVALID, "it has %zu input columns%s%s, but the model takes %zu values%s", columns->inputs,
        names->count ? ", " : "", mc_names_format(names).text, mc_shape_count(shape),
        columns->inputs > mc_shape_count(shape) ? ": name the others with {@target} or {@ignore}" : "");
}

static mc_status open_csv(mc_reader *reader, mc_error *error) {
    csv_file *self = reader->state;
    const mc_columns *columns = &self->layout.columns;
    MC_TRY(mc_layout_find(&self->layout, reader, error));
    MC_TRY(check_width(reader, columns, error));
    const size_t wide = 16;
    self->reads_runs = columns->inputs >= wide;
    self->label_columns = calloc(columns->labels + 1, sizeof *self->label_columns);
    self->label_cells = calloc(columns->labels + 1, sizeof *self->label_cells);
    if (!self->label_columns || !self->label_cells)
        return mc_fail_memory(error);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == MC_COLUMN_LABEL)
            self->label_columns[columns->items[i].slot] = i;
    return MC_OK;
}

/* The line with a point for its decimal mark, and the same end; NULL if a point in it could be anything else.
 */
static const char *with_decimal_points(csv_file *self, mc_text line) {
    if (self->layout.decimal == '.')
        return line.text;
    if (memchr(line.text, '.', line.length))
        return NULL;
    if (self->layout.decimal != ',' || self->layout.records.separator == ',')
        return line.text;
    char *copy = mc_buffer_reserve(&self->line_copy, line.length);
    for (size_t i = 0; copy && i <= line.length; i++)
        copy[i] = (char)(line.text[i] == ',' ? '.' : line.text[i]);
    return copy;
}

/* Returns the end of a finite number, perhaps in quotes, or NULL. */
static inline const char *scan_input(const char *at, const char *end, float *value) {
    const char *after = mc_json_scan_float(at + (*at == '"'), end, value);
    if (!after || isinf(*value))
        return NULL;
    return *at != '"' ? after : *after == '"' ? after + 1 : NULL;
}

/* Reads the input at `*at`, and those next to it that have only a separator, or that and a space, before
 * them. Returns how many, and moves `*at` to the end of the last. */
static size_t scan_run(csv_file *self, const mc_column *column, const char **at, const char *end,
                       float *values) {
    const mc_columns *columns = &self->layout.columns;
    const mc_gap bare = (uint8_t)self->layout.records.separator ^ '0', spaced = bare | (' ' ^ '0') << 8;
    mc_run run;
    size_t count =
        mc_scanner_best()->read_run(*at, end, (size_t)(columns->items + columns->count - column), &run);
    size_t used = 0;
    for (bool more = count > 0; more; used++) {
        values[column[used].slot] = run.values[used];
        more =
            (run.gaps[used] == bare || run.gaps[used] == spaced) && column[used + 1].use == MC_COLUMN_INPUT;
    }
    const size_t worth_wasting = 16;
    self->reads_runs = used > 0 && count <= 2 * used + worth_wasting;
    *at += used ? mc_run_end(&run, used - 1) : 0;
    return used;
}

/* Returns the end of a cell that has no quotes but those around it, or NULL. */
static const char *scan_text(const char *at, char separator, mc_text *text) {
    at += strspn(at, " ");
    bool quoted = *at == '"';
    *text =
        (mc_text){at + quoted,
                  strcspn(at + quoted, (char[]){'"', '\r', '\n', (char)(quoted ? '\0' : separator), '\0'})};
    at = text->text + text->length;
    return (text->length == 0 && separator == ' ') || (quoted && *at != '"') ? NULL : at + quoted;
}

/* Reads a plain line where it lies, several times as fast as libcsv can copy out its cells. Returns false on
 * meeting anything unusual, and the line then goes the general way. Inlined, its loop runs short of
 * registers. */
__attribute__((noinline)) static bool scan_plain_line(csv_file *self, mc_text line, float *values) {
    const mc_columns *columns = &self->layout.columns;
    const char separator = self->layout.records.separator, *start = with_decimal_points(self, line);
    if (!start)
        return false;
    const char *at = start, *end = start + line.length;
    for (const mc_column *column = columns->items, *last = column + columns->count - 1;; column++) {
        if (column->use == MC_COLUMN_INPUT) {
            while (*at == ' ')
                at++;
            size_t count = self->reads_runs ? scan_run(self, column, &at, end, values) : 0;
            if (count)
                column += count - 1;
            else
                at = scan_input(at, end, &values[column->slot]);
        } else {
            mc_text text;
            at = scan_text(at, separator, &text);
            text.text = line.text + (text.text - start);
            if (column->use == MC_COLUMN_LABEL)
                self->label_cells[column->slot] = text;
            if ((size_t)(column - columns->items) == columns->id)
                self->id_cell = text;
        }
        if (!at)
            return false;
        if (column == last)
            return at == end || (*at == separator && at + 1 == end);
        if (*at++ != separator)
            return false;
    }
}

static mc_status read_cell(csv_file *self, mc_text text, mc_cell_value *cell, mc_error *error) {
    mc_cell_read(text, self->layout.decimal, cell);
    if (cell->kind == MC_CELL_AMBIGUOUS)
        return mc_fail(error, MC_INVALID,
                       "the '%c' in \"%.*s\" may be a decimal mark or may group thousands: "
                       "give {@decimal} . or {@decimal} ,",
                       cell->mark, MC_QUOTED(cell->text));
    if (cell->mark)
        self->layout.decimal = cell->mark;
    return MC_OK;
}

static mc_status read_input(mc_reader *reader, const mc_row *row, mc_text text, size_t slot, float *value,
                            mc_error *error) {
    csv_file *self = reader->state;
    mc_cell_value cell;
    MC_TRY(read_cell(self, text, &cell, error));
    if (!reader->options.encoder && cell.kind < MC_CELL_TRUTH)
        return mc_row_keep_text(row, slot, cell.text, value, error);
    if (cell.kind == MC_CELL_EMPTY)
        return mc_fail(error, MC_INVALID, "the cell is empty; fill it, or remove the row");
    if (cell.kind == MC_CELL_MISSING)
        return mc_fail(error, MC_INVALID, "\"%.*s\" is not a finite number; fill the cell, or remove the row",
                       MC_QUOTED(cell.text));
    if (cell.kind == MC_CELL_TEXT) {
        mc_cell_read(text, 0, &cell);
        if (cell.kind == MC_CELL_NUMBER)
            return mc_fail(error, MC_INVALID, "\"%.*s\" is not a number where the decimal mark is '%c'",
                           MC_QUOTED(cell.text), self->layout.decimal);
        return mc_fail(error, MC_INVALID, "\"%.*s\" is not a number", MC_QUOTED(cell.text));
    }
    const char *end = cell.plain + strlen(cell.plain);
    if (mc_json_scan_float(cell.plain, end, value) != end)
        *value = strtof(cell.plain, NULL);
    if (isinf(*value))
        return mc_fail(error, MC_INVALID, "%.*s is too large for a 32-bit number", MC_QUOTED(cell.text));
    return MC_OK;
}

static mc_status read_field(mc_reader *reader, mc_text text, size_t feature, mc_error *error) {
    csv_file *self = reader->state;
    mc_feature_kind kind = mc_encoder_describe(reader->options.encoder)->features[feature].kind;
    mc_raw *field = &reader->fields[feature];
    *field = (mc_raw){.kind = MC_RAW_TEXT, .data = text.text, .size = text.length};
    if (kind == MC_FEATURE_TEXT)
        return MC_OK;
    mc_cell_value cell;
    if (kind == MC_FEATURE_NUMBER || kind == MC_FEATURE_TENSOR)
        MC_TRY(read_cell(self, text, &cell, error));
    else
        mc_cell_read(text, self->layout.decimal, &cell);
    *field = (mc_raw){.kind = MC_RAW_TEXT, .data = cell.text.text, .size = cell.text.length};
    if (cell.kind == MC_CELL_EMPTY || (cell.kind == MC_CELL_MISSING && !mc_is_infinity(cell.text))) {
        field->kind = MC_RAW_NULL;
    } else if (kind == MC_FEATURE_IMAGE && *cell.text.text != '[') {
        return mc_record_set_file(reader, feature, cell.text, error);
    } else if ((cell.kind == MC_CELL_NUMBER || cell.kind == MC_CELL_TRUTH) && kind != MC_FEATURE_DATE) {
        field->kind = MC_RAW_NUMBER;
        field->number = strtod(cell.plain, NULL);
    } else if (cell.kind == MC_CELL_TEXT && kind == MC_FEATURE_NUMBER && self->layout.decimal == ',' &&
               *cell.text.text != '[') {
        return mc_fail(error, MC_INVALID, "\"%.*s\" is not a number where the decimal mark is ','",
                       MC_QUOTED(cell.text));
    }
    return MC_OK;
}

static void place_error(const mc_reader *reader, size_t line, size_t column, mc_error *error) {
    const mc_columns *columns = &((csv_file *)reader->state)->layout.columns;
    const mc_names *names = &columns->names;
    char name[80] = "";
    if (names->count)
        snprintf(name, sizeof name, " (%.60s)", names->items[column]);
    const char *advice =
        reader->rows_read > 0 || columns->are_features || columns->items[column].use == MC_COLUMN_LABEL ? ""
        : names->count ? " ({@ignore} leaves a column out)"
                       : " ({@header} yes takes this line as the header, and {@ignore} leaves a column out)";
    mc_error_set(error, error->status, "line %zu, column %zu%s: %s%s", line, column + 1, name, error->message,
                 advice);
}

/* The end of the record's last cell that is not empty. */
static size_t used_width(const mc_records *records) {
    size_t width = records->count;
    for (mc_cell_value cell; width > 0; width--) {
        mc_cell_read(mc_records_cell(records, width - 1), '.', &cell);
        if (cell.kind != MC_CELL_EMPTY)
            break;
    }
    return width;
}

static mc_status read_record(mc_reader *reader, mc_row *row, size_t line, float *values, mc_error *error) {
    csv_file *self = reader->state;
    const mc_records *records = &self->layout.records;
    const mc_columns *columns = &self->layout.columns;
    if (records->count < columns->count || used_width(records) > columns->count)
        return mc_fail(error, MC_INVALID, "line %zu has %zu column%s, but %s %zu; it begins \"%.*s\"", line,
                       records->count, records->count == 1 ? "" : "s",
                       columns->names.count ? "the header has" : "the other rows have", columns->count,
                       MC_QUOTED(mc_records_cell(records, 0)));
    self->id_cell = mc_records_cell(records, columns->id);
    for (size_t i = 0; i < columns->count; i++) {
        mc_column column = columns->items[i];
        if (column.use == MC_COLUMN_LABEL)
            self->label_cells[column.slot] = mc_records_cell(records, i);
        if (column.use != MC_COLUMN_INPUT)
            continue;
        mc_text text = mc_records_cell(records, i);
        mc_status status = columns->are_features
                               ? read_field(reader, text, column.slot, error)
                               : read_input(reader, row, text, column.slot, &values[column.slot], error);
        if (status != MC_OK) {
            place_error(reader, line, i, error);
            return error->status;
        }
    }
    return MC_OK;
}

static mc_status add_labels(mc_reader *reader, mc_row *row, mc_error *error) {
    csv_file *self = reader->state;
    for (size_t i = 0; i < self->layout.columns.labels; i++) {
        mc_cell_value cell;
        if (read_cell(self, self->label_cells[i], &cell, error) != MC_OK ||
            mc_labels_add(&row->labels[self->layout.columns.items[self->label_columns[i]].group], &cell,
                          error) != MC_OK) {
            place_error(reader, row->place, self->label_columns[i], error);
            return error->status;
        }
    }
    return MC_OK;
}

/* Spreadsheets leave empty rows after the data, and those are skipped. Above another row, one may be a row
 * whose values are all missing, and skipping it would shift the rest. */
static void note_empty_line(csv_file *self, size_t line, size_t cells) {
    const mc_columns *columns = &self->layout.columns;
    if (!self->empty_row && columns->inputs > 0 && cells >= columns->count)
        self->empty_row = line;
}

/* Reads the line's inputs, and finds its labels and id; or clears `is_row`. */
static mc_status read_line(mc_reader *reader, mc_row *row, mc_text line, float *values, bool *is_row,
                           mc_error *error) {
    csv_file *self = reader->state;
    size_t number = reader->source.at.lines;
    *is_row = false;
    if (line.length == 0) {
        if (reader->rows_read > 0)
            note_empty_line(self, number, 1);
        return MC_OK;
    }
    bool is_comment;
    MC_TRY(mc_line_is_comment(&self->layout, line, &is_comment, error));
    if (is_comment)
        return MC_OK;
    *is_row = self->layout.columns.inputs > 0 && !self->layout.columns.are_features &&
              scan_plain_line(self, line, values);
    if (*is_row)
        return MC_OK;
    MC_TRY(mc_line_split(&self->layout, line, &reader->source, error));
    *is_row = used_width(&self->layout.records) > 0;
    if (*is_row)
        return read_record(reader, row, number, values, error);
    note_empty_line(self, number, self->layout.records.count);
    return MC_OK;
}

static mc_status next_row(mc_reader *reader, mc_row *row, mc_error *error) {
    csv_file *self = reader->state;
    size_t inputs = self->layout.columns.inputs;
    float unused, *values = &unused;
    if (row->values)
        MC_TRY(mc_batch_reserve(row->values, inputs, &values, error));
    row->nesting = MC_SHAPE((int64_t)inputs);
    if (self->layout.columns.are_features)
        mc_record_start(reader, row);
    while (!row->place) {
        mc_text line;
        MC_TRY(mc_source_line(&reader->source, &line, error));
        if (!line.text)
            return MC_OK;
        size_t number = reader->source.at.lines;
        bool is_row;
        MC_TRY(read_line(reader, row, line, values, &is_row, error));
        if (is_row)
            row->place = number;
        else
            reader->info.skipped_lines++;
    }
    if (self->empty_row)
        return mc_fail(
            error, MC_INVALID,
            "line %zu: every cell is empty, as in a row whose values are all missing; fill them, or "
            "remove the line",
            self->empty_row);
    if (reader->info.id_column)
        row->id = mc_trim(self->id_cell);
    return add_labels(reader, row, error);
}

static void close_csv(mc_reader *reader) {
    csv_file *self = reader->state;
    mc_records_free(&self->layout.records);
    mc_columns_free(&self->layout.columns);
    free(self->label_columns);
    free(self->label_cells);
    mc_buffer_free(&self->line_copy);
}

const mc_data_format mc_csv_format = {"line", sizeof(csv_file), open_csv, next_row, close_csv};
