#include "cli/report/charts.h"
#include "cli/report/conclusions.h"
#include "config/embed.h"

MC_EMBED(report_style, "cli/report/style.css");

/* Writes the text between two pieces of markup, of which the first ends outside any tag. */
static void write_escaped(mc_buffer *out, const char *before, const char *text, const char *after) {
    mc_buffer_puts(out, before);
    for (const char *c = text; *c; c++)
        if (strchr("&<>\"'", *c))
            mc_buffer_printf(out, "&#%d;", *c);
        else
            mc_buffer_append(out, c, 1);
    mc_buffer_puts(out, after);
}

/* Returns the row after the table. */
static size_t write_table(mc_buffer *out, const mc_sheet *sheet, size_t heading) {
    const mc_sheet_row *rows = mc_sheet_rows(sheet);
    size_t end = mc_sheet_table_end(sheet, heading);
    write_escaped(out, "<section><h2>", rows[heading].cells.items[0], "</h2>\n<table>\n");
    for (const mc_sheet_row *row = rows + heading; row < rows + end; row++) {
        write_escaped(out, "<tr><th>", row->is_heading ? "" : row->cells.items[0], "</th>");
        for (size_t column = 1; column < row->cells.count; column++)
            write_escaped(out, row->is_heading ? "<th>" : "<td>", row->cells.items[column],
                          row->is_heading ? "</th>" : "</td>");
        mc_buffer_puts(out, "</tr>\n");
    }
    mc_buffer_puts(out, "</table></section>\n");
    return end;
}

static void write_most_uncertain(mc_buffer *out, const mc_evaluation *evaluation,
                                 const mc_evaluated_output *output) {
    const char *measure = mc_measure_name(mc_measure_for_errors(&output->scores->form));
    mc_buffer_puts(out,
                   "<h2>The most uncertain inputs</h2>\n"
                   "<p>Brighter is more uncertain. Of a volume, the most uncertain slice is shown.</p>\n");
    for (size_t i = 0; i < output->most_uncertain_count; i++) {
        const mc_ranked *input = &output->most_uncertain[i];
        const char *id = mc_ids_get(evaluation->ids, input->row).text;
        mc_buffer_printf(out, "<h3>Row %zu", input->row);
        if (id)
            write_escaped(out, ", ", id, "");
        mc_buffer_printf(out, ": mean %s %.4g</h3>\n<div class='maps'>", measure, input->score);
        mc_buffer_append(out, input->text.data, input->text.size);
        out->failed |= input->text.failed;
        mc_buffer_puts(out, "</div>\n");
    }
}

static void write_output(mc_buffer *out, const mc_evaluation *evaluation, const mc_evaluated_output *output,
                         const mc_sheet *sheet) {
    size_t row = write_table(out, sheet, 0);
    if (output->most_uncertain_count)
        write_most_uncertain(out, evaluation, output);
    if (output->scores->answers[MC_MONTE_CARLO].has_set_aside) {
        mc_buffer_puts(out, "<h2>Can the uncertainty be trusted?</h2>\n<div class='charts'>\n");
        mc_chart_curves(output->scores, out);
        mc_buffer_puts(out, "</div>\n<h2>Uncertainty histograms</h2>\n"
                            "<p>The less the groups overlap, the better a threshold separates "
                            "them.</p>\n<div class='charts'>\n");
        mc_chart_histograms(output->scores, out);
        mc_buffer_puts(out, "</div>\n");
    }
    while (row < sheet->count)
        row = write_table(out, sheet, row);
}

void mc_report_page(const mc_evaluation *evaluation, mc_buffer *out) {
    mc_buffer_printf(
        out,
        "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
        "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'\">\n"
        "<style>\n%s</style>\n",
        report_style);
    write_escaped(out, "<title>", evaluation->model->name, ": evaluation</title>\n");
    write_escaped(out, "<h1>mcdrop evaluation</h1>\n<p>", mc_describe_run(evaluation).text, "</p>\n");
    for (size_t output = 0; output < evaluation->model->output_count; output++) {
        if (evaluation->model->output_count > 1)
            write_escaped(out, "<h1 class='output'>", mc_describe_output(evaluation, output).text, "</h1>\n");
        mc_conclusions verdict = mc_conclusions_of(evaluation, output);
        mc_buffer_puts(out, "<h2>Verdict</h2>\n<ul>\n");
        for (size_t i = 0; i < verdict.count; i++)
            write_escaped(out, "<li>", verdict.lines[i].text, "</li>\n");
        mc_buffer_puts(out, "</ul>\n<p>In brackets: 95% bootstrap intervals.</p>\n");
        mc_sheet sheet = {0};
        mc_sheet_fill(&sheet, evaluation, output);
        out->failed |= sheet.rows.failed;
        if (!out->failed)
            write_output(out, evaluation, &evaluation->outputs[output], &sheet);
        mc_sheet_free(&sheet);
    }
    mc_buffer_puts(out, "</html>\n");
}
