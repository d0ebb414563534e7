/* Looks at each column of a table, and decides how a network is to take it. Not thread-safe. */
#pragma once

#include "core/data/reader.h"
#include "core/data/targets.h"

typedef enum { MC_AS_NUMBER, MC_AS_YES_NO, MC_AS_CATEGORY, MC_AS_DATE, MC_LEFT_OUT } mc_treatment;

/* A value of a column, with how often it occurs. */
typedef struct {
    const char *text; /* NULL for a number */
    float number;
    size_t count;
    size_t code; /* the same for spellings that differ only in capitals or in their Unicode form */
} mc_category;

typedef struct {
    char *name;
    mc_treatment treatment;
    const char *reason; /* why it is left out */
    size_t blanks;
    double median;           /* of the numbers, or of the dates' days; only with blanks */
    bool has_time;           /* some date has a time of day */
    mc_category *categories; /* ascending, numbers first; without the rare ones */
    size_t category_count, code_count;
    size_t rare_count; /* categories that share one code, with any that is new */
} mc_surveyed_column;

/* Start from {0} and the first four fields. Free it even after a failure. */
typedef struct {
    const mc_rows *rows; /* read without an encoder; each a flat list of values */
    const mc_reader_info *file;
    const mc_names *keep; /* columns to train on, whatever they look like */
    mc_names *problems;   /* gets a sentence for each thing that stops training */

    size_t width;
    mc_surveyed_column *columns; /* [width] */
    uint32_t *words; /* [rows][width]: 0 for a number, or its word's number + 1; NULL if all are numbers */
} mc_survey;

/* `targets` is NULL if the labels have problems of their own. */
mc_status mc_survey_run(mc_survey *survey, const mc_names *label_columns, const mc_targets *targets,
                        mc_error *error);
void mc_survey_free(mc_survey *survey);

/* A cell as an encoder takes it: a number, a text, or null. */
mc_raw mc_survey_cell(const mc_survey *survey, size_t row, size_t column);
