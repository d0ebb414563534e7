#include "core/data/labels.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TITLE_ROWS = 10 };

void mc_labels_clear(mc_labels *labels) {
    labels->rows = labels->cells.size = labels->places.size = 0;
    labels->nesting = (mc_shape){0};
    mc_ids_clear(&labels->ids);
}

void mc_labels_free(mc_labels *labels) {
    mc_buffer_free(&labels->cells);
    mc_buffer_free(&labels->places);
    mc_words_free(&labels->words);
    mc_names_free(&labels->columns);
    mc_ids_free(&labels->ids);
}

static mc_status add(mc_labels *labels, mc_label label, mc_error *error) {
    mc_buffer_append(&labels->cells, &label, sizeof label);
    return labels->cells.failed ? mc_fail_memory(error) : MC_OK;
}

mc_status mc_labels_add_number(mc_labels *labels, double number, mc_error *error) {
    if (!isfinite(number))
        return mc_fail(error, MC_INVALID, "the label is not a finite number");
    return add(labels, (mc_label){number + 0.0, 0}, error); /* -0 + 0 is 0 */
}

mc_status mc_labels_add(mc_labels *labels, const mc_cell_value *cell, mc_error *error) {
    if (cell->kind == MC_CELL_EMPTY && !labels->takes_blanks)
        return mc_fail(error, MC_INVALID, "the label is empty");
    if (cell->kind == MC_CELL_NUMBER)
        return mc_labels_add_number(labels, strtod(cell->plain, NULL), error);
    size_t word;
    MC_TRY(mc_words_number(&labels->words, cell->text, &word, error));
    return add(labels, (mc_label){cell->kind == MC_CELL_TRUTH ? strtod(cell->plain, NULL) : NAN, word + 1},
               error);
}

mc_status mc_labels_end_row(mc_labels *labels, size_t place, mc_error *error) {
    size_t width = labels->cells.size / sizeof(mc_label) - labels->rows * labels->width;
    if (width == 0)
        return mc_fail(error, MC_INVALID, "%s %zu has no label", labels->unit, place);
    if (labels->rows > 0 && width != labels->width)
        return mc_fail(error, MC_INVALID, "%s %zu has %zu labels, and those before it have %zu", labels->unit,
                       place, width, labels->width);
    labels->width = width;
    labels->rows++;
    mc_buffer_append(&labels->places, &place, sizeof place);
    return labels->places.failed ? mc_fail_memory(error) : MC_OK;
}

static bool first_rows_are_names(const mc_labels *labels, size_t count) {
    const mc_label *cells = mc_labels_row(labels, 0);
    size_t last_word = 0; /* words are numbered as they first appear */
    for (size_t i = 0; i < count * labels->width; i++) {
        if (!cells[i].word)
            return false;
        last_word = cells[i].word > last_word ? cells[i].word : last_word;
    }
    for (size_t i = count * labels->width; i < labels->rows * labels->width; i++)
        if (cells[i].word && cells[i].word <= last_word)
            return false;
    return true;
}

static bool first_row_counts(const mc_labels *labels) {
    for (size_t i = 0; i < labels->width; i++)
        if (mc_labels_row(labels, 0)[i].number != (double)i)
            return false;
    return true;
}

static void drop_front(mc_buffer *buffer, size_t bytes) {
    buffer->size -= bytes;
    memmove(buffer->data, buffer->data + bytes, buffer->size);
}

/* Labels written along one line. */
static mc_status stand_upright(mc_labels *labels, mc_error *error) {
    size_t place = *(const size_t *)labels->places.data;
    for (; labels->rows < labels->width; labels->rows++)
        mc_buffer_append(&labels->places, &place, sizeof place);
    labels->width = 1;
    mc_names_free(&labels->columns);
    return labels->places.failed ? mc_fail_memory(error) : MC_OK;
}

mc_status mc_labels_align(mc_labels *labels, size_t rows, bool data_has_header, mc_error *error) {
    if (labels->rows == rows)
        return MC_OK;
    if (labels->rows == 1 && labels->width == rows)
        return stand_upright(labels, error);
    size_t extra = labels->rows - rows;
    bool is_text = strcmp(labels->unit, "line") == 0;
    if (labels->rows < rows || extra > MOST_TITLE_ROWS || !is_text || labels->columns.count ||
        !(first_rows_are_names(labels, extra) || (extra == 1 && data_has_header && first_row_counts(labels))))
        return mc_fail(error, MC_INVALID, "%s has %zu rows of labels, but the data has %zu rows%s",
                       labels->path, labels->rows, rows,
                       extra == 1 && is_text ? "; if its first line is a header, remove it" : "");
    drop_front(&labels->cells, extra * labels->width * sizeof(mc_label));
    drop_front(&labels->places, extra * sizeof(size_t));
    labels->rows = rows;
    return MC_OK;
}

/* Copies the cells and the place of each id's row. */
static mc_status gather_rows(const mc_labels *labels, const mc_ids *ids, mc_index *rows, mc_buffer *cells,
                             mc_buffer *places, mc_error *error) {
    for (size_t row = 0; row < labels->rows; row++) {
        const char *id = mc_ids_text(&labels->ids, row);
        if (*id)
            MC_TRY(mc_index_add(rows, id, strlen(id), row, error));
    }
    for (size_t i = 0; i < ids->count; i++) {
        const char *id = mc_ids_text(ids, i);
        size_t row = mc_index_find(rows, id, strlen(id));
        if (row >= labels->rows)
            return mc_fail(
                error, MC_INVALID,
                "%s has %s row with the id \"%.60s\", which the data has. Labels are joined to rows by "
                "id, and {@id} names its column",
                labels->path, row == MC_NOT_FOUND ? "no" : "more than one", id);
        mc_buffer_append(cells, mc_labels_row(labels, row), labels->width * sizeof(mc_label));
        mc_buffer_append(places, (const size_t *)labels->places.data + row, sizeof(size_t));
    }
    return cells->failed || places->failed ? mc_fail_memory(error) : MC_OK;
}

mc_status mc_labels_join(mc_labels *labels, const mc_ids *ids, mc_error *error) {
    if (mc_ids_equal(&labels->ids, ids))
        return MC_OK; /* they need not be unique then */
    mc_index rows = {0};
    mc_buffer cells = {0}, places = {0};
    mc_status status = gather_rows(labels, ids, &rows, &cells, &places, error);
    mc_index_free(&rows);
    mc_ids_free(&labels->ids);
    mc_buffer_free(&labels->cells);
    mc_buffer_free(&labels->places);
    labels->cells = cells;
    labels->places = places;
    labels->rows = status == MC_OK ? ids->count : 0;
    return status;
}

const char *mc_label_text(const mc_labels *labels, const mc_label *label, mc_number_text number) {
    if (label->word)
        return labels->words.texts.items[label->word - 1];
    /* A float that was widened, as from a .npy file, is written as the float was. */
    bool is_narrow = label->number != floor(label->number) && (float)label->number == label->number;
    snprintf(number, sizeof(mc_number_text), "%.*g", is_narrow ? 7 : 16, label->number);
    return number;
}

void mc_labels_blame(const mc_labels *labels, size_t cell, mc_error *error, const char *problem, ...) {
    char text[sizeof error->message], column[80] = "";
    va_list arguments;
    va_start(arguments, problem);
    vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);
    if (labels->columns.count == labels->width)
        snprintf(column, sizeof column, ", column \"%.60s\"", labels->columns.items[cell % labels->width]);
    else if (labels->width > 1)
        snprintf(column, sizeof column, ", label %zu", cell % labels->width + 1);
    mc_number_text number;
    mc_error_set(error, MC_INVALID, "%s: %s %zu%s: the label \"%.60s\" %s", labels->path, labels->unit,
                 ((const size_t *)labels->places.data)[cell / labels->width], column,
                 mc_label_text(labels, mc_labels_row(labels, 0) + cell, number), text);
}
