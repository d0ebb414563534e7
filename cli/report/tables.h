/* The tables that both the text and the page show. Private to cli/report. */
#pragma once

#include <jansson.h>

/* {"heading": TEXT, "tables": [{"title": TEXT, "rows": [[TEXT, ...], ...]}, ...]}. The first row of a table
 * has the names of its columns. A new reference, or NULL without memory. */
json_t *mc_report_tables(json_t *result);

/* A key of the result, and its title. A list ends with an entry that has no key. */
typedef struct {
    const char *key, *title;
} mc_series;

/* The kinds of answer that a result may have. */
extern const mc_series mc_answer_series[];
