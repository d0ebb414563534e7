#include <ctype.h>

#include "cli/report/conclusions.h"
#include "core/base/sizes.h"

enum { GAP = 3 };

static size_t characters_in(const char *text) {
    size_t count = 0;
    for (const char *c = text; *c; c++)
        count += (*c & 0xC0) != 0x80;
    return count;
}

/* A name from a file must not steer the terminal. */
static void write_text(mc_buffer *out, const char *text) {
    for (const char *c = text; *c; c++)
        mc_buffer_append(out, iscntrl((unsigned char)*c) ? "?" : c, 1);
}

static void write_row(mc_buffer *out, const mc_sheet_row *row, const size_t *widths) {
    const char *name = row->cells.items[0];
    mc_buffer_puts(out, row->is_heading ? "\n" : "  ");
    write_text(out, name);
    size_t padding = widths[0] - characters_in(name) + (row->is_heading ? 2 : 0);
    for (size_t column = 1; column < row->cells.count; column++, padding = 0) {
        const char *cell = row->cells.items[column];
        mc_buffer_printf(out, "%*s", (int)(padding + GAP + widths[column] - characters_in(cell)), "");
        write_text(out, cell);
    }
    mc_buffer_puts(out, "\n");
}

static void write_table(mc_buffer *out, const mc_sheet_row *rows, size_t count) {
    size_t widths[MC_SHEET_COLUMNS] = {0};
    for (const mc_sheet_row *row = rows; row < rows + count; row++)
        for (size_t column = 0; !row->is_detail && column < row->cells.count; column++)
            widths[column] = mc_size_max(widths[column], characters_in(row->cells.items[column]));
    for (const mc_sheet_row *row = rows; row < rows + count; row++)
        if (!row->is_detail)
            write_row(out, row, widths);
}

void mc_report_text(const mc_evaluation *evaluation, mc_buffer *out) {
    write_text(out, mc_describe_run(evaluation).text);
    mc_buffer_puts(out, "\n");
    bool hides_rows = false;
    for (size_t output = 0; output < evaluation->model->output_count; output++) {
        if (evaluation->model->output_count > 1) {
            mc_buffer_puts(out, "\n== ");
            write_text(out, mc_describe_output(evaluation, output).text);
            mc_buffer_puts(out, " ==\n");
        }
        mc_conclusions verdict = mc_conclusions_of(evaluation, output);
        for (size_t i = 0; i < verdict.count; i++)
            mc_buffer_printf(out, "%s%s\n", i ? "" : "\n", verdict.lines[i].text);
        mc_sheet sheet = {0};
        mc_sheet_fill(&sheet, evaluation, output);
        out->failed |= sheet.rows.failed;
        for (size_t row = 0; !out->failed && row < sheet.count; row = mc_sheet_table_end(&sheet, row))
            write_table(out, mc_sheet_rows(&sheet) + row, mc_sheet_table_end(&sheet, row) - row);
        const mc_scores *scores = evaluation->outputs[output].scores;
        hides_rows |= scores->has_overlap && scores->form.is_map;
        mc_sheet_free(&sheet);
    }
    if (hides_rows)
        mc_buffer_puts(
            out,
            "\n--report and --json have every class and measure; here are the classes of lowest Dice.\n");
}
