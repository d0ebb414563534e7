/* Reads a data file a row at a time, in constant memory: CSV, .npy, IDX or JSON Lines, gzipped or not, told
 * apart by content; or lines of text, or image files. docs/data.md describes what it accepts. Not
 * thread-safe. */
#pragma once

#include "core/batch/batch.h"
#include "core/data/labels.h"

#define MC_LABELS_NEEDED "labels are needed: give their file to {@labels}, or their column to {@target}"
#define MC_OUTPUT_LABELS_NEEDED                                                                              \
    "each output needs labels: name their columns after the outputs, or give {@output-target} "              \
    "OUTPUT=COLUMN "                                                                                         \
    "or {@output-labels} OUTPUT=FILE; or choose one with {@output}"

enum { MC_MAX_IMAGE_FILE_BYTES = 256 << 20 };

typedef enum { MC_HEADER_AUTO, MC_HEADER_YES, MC_HEADER_NO } mc_header_choice;

typedef enum {
    MC_READ_INPUTS,   /* the target columns, if the file has them, are left out */
    MC_READ_LABELLED, /* the target columns, or else "label", are labels, and the rest inputs */
    MC_READ_LABELS,   /* the target columns are labels; without any, every column is */
} mc_read_role;

/* Where a file has the labels of one of the model's outputs. */
typedef struct {
    const char *output;  /* its name, or NULL */
    const char *columns; /* as `target` below, and with the same default */
    bool wanted;         /* otherwise those columns, if the file has them, are only left out */
} mc_label_group;

/* Borrowed until the reader is closed. All of it is optional. */
typedef struct {
    mc_read_role role;
    bool labels_optional; /* MC_READ_LABELLED becomes MC_READ_INPUTS for a file without labels */
    const char *encoding; /* of a text file; NULL for UTF-8 */
    char separator, decimal;
    mc_header_choice header;
    /* Columns, by name or by number from 1. An entry may list several, with commas. */
    const char *target, *id;
    const mc_label_group *groups; /* in place of `target`: one for each output */
    size_t group_count;
    const mc_names *ignore;
    const mc_names *keep;        /* by name: inputs, though they are named like ids */
    const mc_names *image_files; /* to read in place of the path */
    bool has_image_ids;          /* of labels: a column with the names of image files is the id */

    /* The model's. Without it, every row must have the shape of the first, and a cell may be any text. */
    const mc_encoder *encoder;
    mc_encode_options encode;
    const mc_names *features; /* the names of a plain tensor's values */
} mc_read_options;

/* A cell that is not a number, in rows that were read without an encoder. Its value there is NaN. */
typedef struct {
    size_t row;
    uint32_t column,
        word; /* among the inputs; and among the rows' words, where "" is an empty cell or null */
} mc_text_cell;

/* Inputs, with where they came from. Start from {0} and the batch's ports. */
typedef struct {
    mc_batch inputs;
    mc_buffer places;     /* size_t[count]: each input's line or row in the file, from 1 */
    mc_ids ids;           /* none, or `count` */
    mc_buffer text_cells; /* mc_text_cell, by row */
    mc_words words;
} mc_rows;

void mc_rows_clear(mc_rows *rows);
void mc_rows_free(mc_rows *rows);

typedef struct mc_reader mc_reader;

typedef struct {
    const char *path; /* for messages */
    const char *unit; /* what a place is: "line", "row" or "file" */
    bool has_header;
    bool lacks_labels;        /* under labels_optional */
    mc_names features;        /* the names of the input columns, or none */
    mc_names left_out;        /* columns that were taken for ids or row numbers */
    const char *id_column;    /* the name of the column that identifies the rows, which may be ""; or NULL */
    bool ids_are_row_numbers; /* as pandas and R add: fit for joining files, and not for showing */
    size_t skipped_lines;     /* so far: those that are neither the header nor part of a row */
    mc_shape shape;           /* of the last input read */
    bool has_images;          /* some input so far was an image file */
    const char *first_image;  /* its path, if the rows are image files; else NULL */
    mc_names subfolders;      /* of a folder of images, in the order of their bytes */
} mc_reader_info;

/* "-" is standard input. The path is borrowed. */
mc_status mc_reader_open(const char *path, const mc_read_options *options, mc_reader **reader,
                         mc_error *error);
void mc_reader_close(mc_reader *reader);

/* For image files that were opened without an encoder, before reading a row. */
void mc_reader_set_encoder(mc_reader *reader, const mc_encoder *encoder);

/* Where two files have a column of the same name that neither uses, it becomes the id of both. Call before
 * reading a row. */
void mc_readers_share_id(mc_reader *first, mc_reader *second);

/* Appends the next row to `rows`, and to `labels`, which has one for each group; or sets `ended`. The role
 * may leave one of the two NULL. A file without any row is an error. After a failure, `rows` holds the rows
 * before the bad one. */
mc_status mc_reader_next(mc_reader *reader, mc_rows *rows, mc_labels *labels, bool *ended, mc_error *error);
mc_status mc_reader_read_all(mc_reader *reader, mc_rows *rows, mc_labels *labels, mc_error *error);

const mc_reader_info *mc_reader_describe(const mc_reader *reader);
/* As mc_source_progress. */
double mc_reader_progress(const mc_reader *reader);
