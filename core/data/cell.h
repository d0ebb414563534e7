/* What a cell of a table holds, as people and spreadsheets write it. Thread-safe. */
#pragma once

#include "core/data/source.h"

typedef enum {
    MC_CELL_EMPTY,
    MC_CELL_MISSING, /* NaN, NA, null and the like */
    MC_CELL_TEXT,
    MC_CELL_TRUTH,     /* true or false, in any letter case */
    MC_CELL_NUMBER,    /* perhaps with its thousands grouped */
    MC_CELL_AMBIGUOUS, /* such as 1,234 while the decimal mark is unknown */
} mc_cell_kind;

typedef struct {
    mc_cell_kind kind;
    mc_text text;    /* without the space around it */
    char mark;       /* the decimal mark that a number shows or implies, or 0; the mark in an ambiguous one */
    char plain[100]; /* a number or a truth, for strtod */
} mc_cell_value;

/* Without the spaces around it, no-break ones included. */
mc_text mc_trim(mc_text text);

/* Of a cell that counts as missing: whether it is an infinity, which must not be filled in. */
bool mc_is_infinity(mc_text text);

/* `decimal` is '.', ',' or 0 for unknown. A number written with the other mark is text. */
void mc_cell_read(mc_text text, char decimal, mc_cell_value *cell);

/* For printf's "%.*s": enough of a text to know it by. */
#define MC_QUOTED(span) (int)((span).length < 60 ? (span).length : 60), (span).text
