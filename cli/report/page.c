#include <string.h>

#include "cli/report/charts.h"
#include "cli/report/report.h"
#include "cli/report/tables.h"
#include "config/embed.h"

MC_EMBED(report_style, "cli/report/style.css");

/* Writes the text between two pieces of markup, of which the first ends outside any tag. */
static void write_escaped(mc_buffer *out, const char *before, const json_t *text, const char *after) {
    mc_buffer_puts(out, before);
    for (const char *c = json_string_value(text); *c; c++)
        if (strchr("&<>\"'", *c))
            mc_buffer_printf(out, "&#%d;", *c);
        else
            mc_buffer_append(out, c, 1);
    mc_buffer_puts(out, after);
}

static void write_table(mc_buffer *out, const json_t *table) {
    const json_t *cells, *cell;
    size_t row, column;
    write_escaped(out, "<section><h2>", json_object_get(table, "title"), "</h2>\n<table>\n");
    json_array_foreach(json_object_get(table, "rows"), row, cells) {
        mc_buffer_puts(out, "<tr>");
        json_array_foreach(cells, column, cell) {
            write_escaped(out, row && column ? "<td>" : "<th>", cell, row && column ? "</td>" : "</th>");
        }
        mc_buffer_puts(out, "</tr>\n");
    }
    mc_buffer_puts(out, "</table></section>\n");
}

void mc_report_page(json_t *result, mc_buffer *out) {
    json_t *sheet = mc_report_tables(result);
    if (!sheet) {
        out->failed = true;
        return;
    }
    const json_t *tables = json_object_get(sheet, "tables");
    mc_buffer_printf(out,
                     "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
                     "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
                     "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
                     "'unsafe-inline'\">\n"
                     "<style>\n%s</style>\n",
                     report_style);
    write_escaped(out, "<title>", json_object_get(result, "model"), ": evaluation</title>\n");
    write_escaped(out, "<h1>mcdrop evaluation</h1>\n<p>", json_object_get(sheet, "heading"), "</p>\n");
    write_table(out, json_array_get(tables, 0));
    if (json_object_size(json_object_get(result, "measures"))) {
        mc_buffer_puts(out, "<h2>Can the uncertainty be trusted?</h2>\n<div class='charts'>\n");
        mc_chart_curves(result, out);
        mc_buffer_puts(out, "</div>\n<h2>Uncertainty histograms</h2>\n"
                            "<p>The less the groups overlap, the better a threshold separates "
                            "them.</p>\n<div class='charts'>\n");
        mc_chart_histograms(result, out);
        mc_buffer_puts(out, "</div>\n");
    }
    for (size_t i = 1; i < json_array_size(tables); i++)
        write_table(out, json_array_get(tables, i));
    mc_buffer_puts(out, "</html>\n");
    json_decref(sheet);
}
