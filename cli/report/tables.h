/* The tables that both the text and the page show. Private to cli/report. */
#pragma once

#include "cli/report/report.h"

enum { MC_SHEET_COLUMNS = 32 };

typedef struct {
    bool is_heading; /* it starts a table, and has the title and the names of the columns */
    bool is_detail;  /* only the page shows it, so that the text for a map fits on a screen */
    mc_names cells;  /* up to MC_SHEET_COLUMNS */
} mc_sheet_row;

/* Tables, one after another. Start from {0}. After a failure, `rows.failed` is set. */
typedef struct {
    mc_buffer rows; /* mc_sheet_row[count] */
    size_t count;
} mc_sheet;

/* The tables of one output. After the last output's come those of the whole run. */
void mc_sheet_fill(mc_sheet *sheet, const mc_evaluation *evaluation, size_t output);
void mc_sheet_free(mc_sheet *sheet);

static inline mc_sheet_row *mc_sheet_rows(const mc_sheet *sheet) {
    return (mc_sheet_row *)sheet->rows.data;
}

/* The row after the last of the table that starts at `heading`. */
size_t mc_sheet_table_end(const mc_sheet *sheet, size_t heading);

/* A line about the run, and for a model with several outputs a line about one. Neither is escaped. */
typedef struct {
    char text[512];
} mc_report_line;
mc_report_line mc_describe_run(const mc_evaluation *evaluation);
mc_report_line mc_describe_output(const mc_evaluation *evaluation, size_t output);
