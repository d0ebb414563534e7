/* Splits CSV text into cells, with libcsv. Private to core/data. */
#pragma once

#include <csv.h>

#include "core/data/source.h"

/* Start from {0}, and set the separator. A space stands for any run of spaces. */
typedef struct {
    char separator;
    size_t count;   /* of the last record's cells */
    mc_buffer text; /* the cells, one after another */
    mc_buffer ends; /* size_t[count] */
    bool started, complete;
    struct csv_parser parser;
} mc_records;

void mc_records_free(mc_records *records);

/* Splits `line`, the last that `source` gave. A quoted cell may take further lines from the source. */
mc_status mc_records_split(mc_records *records, mc_text line, mc_source *source, mc_error *error);

/* Splits one line, and takes its quotes for plain text. */
mc_status mc_records_split_unquoted(mc_records *records, mc_text line, mc_error *error);

/* Empty past the record's end. */
mc_text mc_records_cell(const mc_records *records, size_t index);

/* Whether the line begins with "# ", as NumPy's headers and footers do. */
bool mc_is_comment(mc_text line);
