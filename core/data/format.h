/* What the reader shares with the code of each file format. Private to core/data. */
#pragma once

#include "core/data/reader.h"

/* One row, as a format reads it. */
typedef struct {
    mc_batch *values;  /* NULL for a file of labels; reserve and write, and the reader then commits */
    mc_labels *labels; /* one for each group; NULL unless labels are wanted */
    mc_shape nesting;  /* of the values */
    mc_raw raw;        /* or else, unless it is MC_RAW_ABSENT: the input, for the encoder */
    mc_rows *rows;
    mc_text id; /* NULL text for none; it lasts until the next row is read */
    bool id_is_json;
    size_t place; /* stays 0 at the file's end */
} mc_row;

/* `state` starts as `state_bytes` of zeros. `close` is called even if `open` has failed. */
typedef struct {
    const char *unit;
    size_t state_bytes;
    mc_status (*open)(mc_reader *reader, mc_error *error);
    mc_status (*next)(mc_reader *reader, mc_row *row, mc_error *error);
    void (*close)(mc_reader *reader);
} mc_data_format;

extern const mc_data_format mc_csv_format, mc_json_lines_format, mc_npy_format, mc_idx_format,
    mc_texts_format, mc_images_format;

/* Whether a file that begins with these bytes is IDX. */
bool mc_idx_detect(const void *bytes, size_t size);

struct mc_reader {
    mc_reader_info info;
    mc_read_options options;
    const mc_shape *shape;  /* of the bare tensor that the model takes, or NULL */
    mc_names feature_names; /* see mc_feature_names */
    mc_raw *fields;         /* [features]: of the row being read */
    mc_buffer *field_bytes; /* [features]: for a field's file */
    size_t feature_count;
    mc_encoded encoded;
    mc_source source;
    const mc_data_format *format;
    void *state;
    struct mc_columns *columns; /* in `state`, once decided; NULL for a file without columns */
    mc_label_group only_group;  /* for options without any */
    mc_shape nesting;           /* of the last input read */
    size_t rows_read;
};

/* The labels that a row without columns goes to. MC_INVALID if the file should have several outputs'. */
mc_status mc_row_only_labels(const mc_reader *reader, const mc_row *row, mc_labels **labels, mc_error *error);

/* For a reader without an encoder: keeps the text of an input's cell, and makes its value NaN. */
mc_status mc_row_keep_text(const mc_row *row, size_t slot, mc_text text, float *value, mc_error *error);

/* For a format to call, while opening, on finding that the file has no labels. */
void mc_reader_forgo_labels(mc_reader *reader);
