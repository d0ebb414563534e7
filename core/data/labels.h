/* Labels as a file has them, before they are given a meaning. Start from {0}. Not thread-safe. */
#pragma once

#include <stdint.h>

#include "core/base/shape.h"
#include "core/data/cell.h"
#include "core/data/ids.h"
#include "core/data/words.h"

typedef struct {
    double number; /* NaN for text, but 1 and 0 for true and false */
    size_t word;   /* 0 for a number; otherwise its text is words.texts.items[word - 1] */
} mc_label;

typedef struct {
    const char *path;   /* borrowed; for messages */
    const char *unit;   /* "line" or "row" */
    size_t rows, width; /* every row has the same width */
    mc_buffer cells;    /* mc_label[rows][width] */
    mc_buffer places;   /* size_t[rows]: each row's line or row in the file, from 1 */
    mc_words words;
    bool takes_blanks; /* set it to keep an empty label as the word "" */
    mc_names columns;  /* their names, or none */
    mc_shape nesting;  /* of the last row, if it came as an array of numbers */
    mc_ids ids;        /* none, or `rows`; only for a file of labels */
} mc_labels;

/* Drops the rows, so that the next may have another width. */
void mc_labels_clear(mc_labels *labels);
void mc_labels_free(mc_labels *labels);

/* Add a row's cells, and then end it. A cell is a number, a truth, text, or a word for a missing value. */
mc_status mc_labels_add(mc_labels *labels, const mc_cell_value *cell, mc_error *error);
mc_status mc_labels_add_number(mc_labels *labels, double number, mc_error *error);
mc_status mc_labels_end_row(mc_labels *labels, size_t place, mc_error *error);

/* Checks that there is a row for each of the data's `rows`. A file of text can't show by itself whether it
 * has a header, so this drops first rows that are too many and whose words appear nowhere else. It does the
 * same with the 0, 1, 2... that pandas writes for a header, if `data_has_header`. */
mc_status mc_labels_align(mc_labels *labels, size_t rows, bool data_has_header, mc_error *error);

/* In place of mc_labels_align, when both files have ids: leaves a row for each of the data's `ids`, in their
 * order. */
mc_status mc_labels_join(mc_labels *labels, const mc_ids *ids, mc_error *error);

static inline const mc_label *mc_labels_row(const mc_labels *labels, size_t row) {
    return (const mc_label *)labels->cells.data + row * labels->width;
}

/* The label as text, which may be in `number`. */
typedef char mc_number_text[32];
const char *mc_label_text(const mc_labels *labels, const mc_label *label, mc_number_text number);

/* Sets an MC_INVALID error that gives a label's file, place and text, and then `problem`. */
void mc_labels_blame(const mc_labels *labels, size_t cell, mc_error *error, const char *problem, ...)
    __attribute__((format(printf, 4, 5)));
#define mc_labels_fail(...) (mc_labels_blame(__VA_ARGS__), MC_INVALID)
