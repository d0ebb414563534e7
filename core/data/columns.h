/* Decides what each column of a CSV file, or each key of a JSON record, is for. Private to core/data. */
#pragma once

#include "core/data/format.h"
#include "core/data/lookup.h"

typedef enum { MC_COLUMN_UNDECIDED, MC_COLUMN_SKIPPED, MC_COLUMN_INPUT, MC_COLUMN_LABEL } mc_column_use;

/* What a typical row has in a column. */
typedef enum { MC_CONTENT_BLANK, MC_CONTENT_NUMBER, MC_CONTENT_TEXT, MC_CONTENT_IMAGE_NAME } mc_content;

typedef struct {
    mc_column_use use;
    uint32_t slot;      /* its place among the inputs, or among the labels */
    uint32_t group;     /* of a label */
    mc_content content; /* which the format sets before they are decided */
} mc_column;

/* Start from {0}. */
typedef struct mc_columns {
    size_t count;
    mc_names names;   /* none, or `count` */
    bool positional;  /* the names are only pandas's 0, 1, 2... */
    mc_column *items; /* [count] */
    size_t inputs, labels;
    bool are_features;     /* the inputs are fields for the encoder, and not the values of a tensor */
    size_t id;             /* the column that identifies the rows, or MC_NOT_FOUND */
    bool has_label_object; /* the only column of labels is a JSON object, with a key for each output */
    bool has_row_names;    /* the first column is pandas's index or R's row names, and has no name */
    mc_lookup lookup;
} mc_columns;

/* Call once `names` is set. The format may then decide some columns itself. */
mc_status mc_columns_init(mc_columns *columns, size_t count, mc_error *error);
void mc_columns_free(mc_columns *columns);

/* Decides the rest by the reader's options, and gives the reader the names of its features. */
mc_status mc_columns_decide(mc_columns *columns, mc_reader *reader, mc_error *error);

/* Appends the names of a group's labels, if the columns have any. */
mc_status mc_columns_label_names(const mc_columns *columns, size_t group, mc_names *names, mc_error *error);
