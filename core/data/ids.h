/* The ids of a file's rows. Start from {0}. Not thread-safe. */
#pragma once

#include "core/data/source.h"

typedef struct {
    const char *text; /* NULL when the row has none */
    bool is_json;     /* the text is a JSON number, list or object, and not a string's contents */
} mc_id;

typedef struct {
    size_t count;
    mc_buffer texts;   /* each ends with a NUL */
    mc_buffer entries; /* one for each row */
} mc_ids;

/* Copies the id of a row, whose text is NULL if it has none. Rows come in order. Nothing is kept until one
 * has an id, so `count` is 0 or the number of rows. */
mc_status mc_ids_set(mc_ids *ids, size_t row, mc_text text, bool is_json, mc_error *error);
/* The text lasts until the next addition. Past the last row, there is none. */
mc_id mc_ids_get(const mc_ids *ids, size_t row);
/* The text alone, and "" for none. */
const char *mc_ids_text(const mc_ids *ids, size_t row);
/* Whether they are the same texts in the same order. */
bool mc_ids_equal(const mc_ids *first, const mc_ids *second);
void mc_ids_clear(mc_ids *ids);
void mc_ids_free(mc_ids *ids);

/* What a column's name says about it. A later kind identifies rows better. */
typedef enum {
    MC_NOT_AN_ID,
    MC_MAYBE_ROW_NUMBER, /* "index", "row" */
    MC_ROW_NUMBER,       /* pandas's "Unnamed: 0" */
    MC_MAYBE_ID,         /* "customer_id", "PassengerId" */
    MC_ID,               /* "id" */
} mc_id_kind;

mc_id_kind mc_id_kind_of(const char *name);
