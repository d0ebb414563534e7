#include <ctype.h>

#include "cli/report/report.h"
#include "cli/report/tables.h"
#include "core/base/sizes.h"

enum { MOST_COLUMNS = 8, GAP = 3 };

static size_t characters_in(const json_t *text) {
    size_t count = 0;
    for (const char *c = json_string_value(text); *c; c++)
        count += (*c & 0xC0) != 0x80;
    return count;
}

/* A name from a file must not steer the terminal. */
static void write_text(mc_buffer *out, const json_t *text) {
    for (const char *c = json_string_value(text); *c; c++)
        mc_buffer_append(out, iscntrl((unsigned char)*c) ? "?" : c, 1);
}

/* The title stands in the corner. */
static const json_t *cell_at(const json_t *table, size_t row, size_t column) {
    return row || column ? json_array_get(json_array_get(json_object_get(table, "rows"), row), column)
                         : json_object_get(table, "title");
}

static void write_table(mc_buffer *out, const json_t *table) {
    size_t widths[MOST_COLUMNS] = {0}, rows = json_array_size(json_object_get(table, "rows"));
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < MOST_COLUMNS && cell_at(table, row, column); column++)
            widths[column] = mc_size_max(widths[column], characters_in(cell_at(table, row, column)));
    for (size_t row = 0; row < rows; row++) {
        const json_t *name = cell_at(table, row, 0);
        mc_buffer_puts(out, row ? "  " : "");
        write_text(out, name);
        size_t padding = widths[0] - characters_in(name) + (row ? 0 : 2);
        for (size_t column = 1; column < MOST_COLUMNS && cell_at(table, row, column); column++, padding = 0) {
            const json_t *cell = cell_at(table, row, column);
            mc_buffer_printf(out, "%*s", (int)(padding + GAP + widths[column] - characters_in(cell)), "");
            write_text(out, cell);
        }
        mc_buffer_puts(out, "\n");
    }
}

void mc_report_text(json_t *result, mc_buffer *out) {
    json_t *sheet = mc_report_tables(result), *table;
    if (!sheet) {
        out->failed = true;
        return;
    }
    write_text(out, json_object_get(sheet, "heading"));
    mc_buffer_puts(out, "\n");
    size_t index;
    json_array_foreach(json_object_get(sheet, "tables"), index, table) {
        mc_buffer_puts(out, "\n");
        write_table(out, table);
    }
    json_decref(sheet);
}
