/* Cuts a JSON document into rows, as if each were a line of JSON Lines. It may hold one input, a list of
 * them, or a request's {"inputs": [...]}. Private to core/data. */
#pragma once

#include "core/data/format.h"
#include "core/json/value.h"

/* Start from {0}. */
typedef struct {
    bool is_open, in_list, in_request;
    mc_json cursor;      /* in the source's window, which has the whole file */
    size_t items;        /* of the list, so far */
    const char *counted; /* where `lines` has been counted up to */
    size_t lines;
    mc_buffer row;
} mc_document;

/* Sets `is_open` if the reader's source is such a document, and not JSON Lines. It consumes nothing. */
mc_status mc_document_open(mc_document *document, mc_reader *reader, mc_error *error);
/* The next row and the line where it begins. At the end the text is NULL. */
mc_status mc_document_next(mc_document *document, const mc_reader *reader, mc_text *row, size_t *line,
                           mc_error *error);
