#include "core/data/lines.h"

/* With either decimal mark. */
static bool is_number(mc_text text) {
    mc_cell_value cell;
    mc_cell_read(text, 0, &cell);
    return cell.kind >= MC_CELL_TRUTH;
}

static bool is_numeric_input(const mc_column *column) {
    return column->use == MC_COLUMN_INPUT && column->content == MC_CONTENT_NUMBER;
}

static size_t numeric_inputs(const mc_columns *columns) {
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++)
        count += is_numeric_input(&columns->items[i]);
    return count;
}

mc_status mc_line_is_comment(mc_layout *layout, mc_text line, bool *is_comment, mc_error *error) {
    const mc_columns *columns = &layout->columns;
    *is_comment = mc_is_comment(line);
    if (!*is_comment || layout->records.separator == ' ')
        return MC_OK; /* between spaces, the mark is a cell of its own */
    MC_TRY(mc_records_split_unquoted(&layout->records, line, error));
    if (layout->records.count < columns->count)
        return MC_OK;
    if (columns->are_features && columns->count == 1)
        *is_comment = false;
    /* Prose has commas too, but not numbers or quotes between them. */
    for (size_t i = 1; i < columns->count; i++) {
        mc_text cell = mc_records_cell(&layout->records, i);
        if (numeric_inputs(columns) == 0 || is_number(cell) || (cell.length && cell.text[0] == '"'))
            *is_comment = false;
    }
    return MC_OK;
}

/* Whether the line has all the columns, and numbers for its numeric inputs, when its quotes are plain text.
 */
static mc_status is_whole_row(mc_layout *layout, mc_text line, bool *whole, mc_error *error) {
    const mc_columns *columns = &layout->columns;
    MC_TRY(mc_records_split_unquoted(&layout->records, line, error));
    *whole = layout->records.count == columns->count && numeric_inputs(columns) > 0;
    for (size_t i = 0; *whole && i < columns->count; i++)
        if (is_numeric_input(&columns->items[i]))
            *whole = is_number(mc_records_cell(&layout->records, i));
    return MC_OK;
}

static bool has_odd_quotes(mc_text line) {
    bool odd = false;
    for (size_t i = 0; i < line.length; i++)
        odd ^= line.text[i] == '"';
    return odd;
}

/* A quote is stray if its line and the next are both whole rows. Reads `line` again, as the window may move.
 */
static mc_status has_stray_quote(mc_layout *layout, mc_text *line, mc_source *source, bool *stray,
                                 mc_error *error) {
    *stray = false;
    if (has_odd_quotes(*line))
        MC_TRY(is_whole_row(layout, *line, stray, error));
    if (!*stray)
        return MC_OK;
    mc_source_unread(source, *line);
    mc_position start = source->at;
    source->holding = true;
    mc_text next;
    MC_TRY(mc_source_line(source, line, error));
    MC_TRY(mc_source_line(source, &next, error));
    if (next.text)
        MC_TRY(is_whole_row(layout, next, stray, error));
    source->holding = false;
    source->at = start;
    return mc_source_line(source, line, error);
}

/* Whether a cell of several lines has as many separators and numbers as a row. */
static bool holds_a_row(const mc_layout *layout, mc_text cell) {
    size_t separators = 0, numbers = 0, line_ends = 0, start = 0;
    for (size_t i = 0; i < cell.length; i++) {
        if (cell.text[i] != '\n' && cell.text[i] != layout->records.separator)
            continue;
        line_ends += cell.text[i] == '\n';
        separators += cell.text[i] != '\n';
        numbers += is_number((mc_text){cell.text + start, i - start});
        start = i + 1;
    }
    /* A text may have anything in it, so only numbers show a row, unless there are no inputs to mistake. */
    size_t needed = numeric_inputs(&layout->columns);
    return line_ends > 0 && separators + 1 >= layout->columns.count && numbers >= needed &&
           (needed > 0 || layout->columns.inputs == 0);
}

mc_status mc_line_split(mc_layout *layout, mc_text line, mc_source *source, mc_error *error) {
    mc_records *records = &layout->records;
    size_t first_line = source->at.lines;
    bool stray;
    MC_TRY(has_stray_quote(layout, &line, source, &stray, error));
    if (stray)
        return mc_records_split_unquoted(records, line, error);
    MC_TRY(mc_records_split(records, line, source, error));
    for (size_t i = 0; source->at.lines > first_line && i < records->count; i++)
        if (holds_a_row(layout, mc_records_cell(records, i)))
            return mc_fail(
                error, MC_INVALID,
                "line %zu, column %zu: the quote is closed only on line %zu, and the lines between "
                "look like rows; remove it, or close it",
                first_line, i + 1, source->at.lines);
    return MC_OK;
}
