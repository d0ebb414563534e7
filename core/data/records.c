#include "core/data/records.h"

enum { MAX_QUOTED_LINES = 1000 };

static void on_cell(void *text, size_t length, void *context) {
    mc_records *records = context;
    if (length == 0 && records->separator == ' ')
        return;
    mc_buffer_append(&records->text, length ? text : "", length);
    mc_buffer_append(&records->ends, &records->text.size, sizeof records->text.size);
    records->count++;
}

static void on_record(int terminator, void *context) {
    (void)terminator;
    ((mc_records *)context)->complete = true;
}

void mc_records_free(mc_records *records) {
    if (records->started)
        csv_free(&records->parser);
    mc_buffer_free(&records->text);
    mc_buffer_free(&records->ends);
}

static void begin(mc_records *records, unsigned char quote) {
    if (!records->started || !records->complete) {
        if (records->started)
            csv_free(&records->parser);
        csv_init(&records->parser, CSV_STRICT | CSV_REPALL_NL);
    }
    csv_set_delim(&records->parser, (unsigned char)records->separator);
    csv_set_quote(&records->parser, quote);
    records->started = true;
    records->complete = false;
    records->count = records->text.size = records->ends.size = 0;
}

static bool feed(mc_records *records, mc_text line) {
    csv_set_blk_size(&records->parser, line.length + 2); /* libcsv grows by steps; small ones are quadratic */
    return csv_parse(&records->parser, line.text, line.length, on_cell, on_record, records) == line.length &&
           csv_parse(&records->parser, "\n", 1, on_cell, on_record, records) == 1;
}

mc_status mc_records_split_unquoted(mc_records *records, mc_text line, mc_error *error) {
    begin(records, '\0');
    return !feed(records, line) || records->text.failed || records->ends.failed ? mc_fail_memory(error)
                                                                                : MC_OK;
}

mc_status mc_records_split(mc_records *records, mc_text line, mc_source *source, mc_error *error) {
    size_t first_line = source->at.lines, bytes = line.length;
    begin(records, CSV_QUOTE);
    if (!feed(records, line)) /* quotes that don't enclose a cell, as in 5" or a title, are plain text */
        return mc_records_split_unquoted(records, line, error);
    while (!records->complete) {
        MC_TRY(mc_source_line(source, &line, error));
        bytes += line.length;
        if (!line.text || source->at.lines - first_line > MAX_QUOTED_LINES || bytes > MC_MAX_ROW_BYTES ||
            !feed(records, line))
            return mc_fail(error, MC_INVALID, "line %zu, column %zu: the quote is never closed", first_line,
                           records->count + 1);
    }
    return records->text.failed || records->ends.failed ? mc_fail_memory(error) : MC_OK;
}

mc_text mc_records_cell(const mc_records *records, size_t index) {
    if (index >= records->count)
        return (mc_text){"", 0};
    const size_t *ends = (const size_t *)records->ends.data;
    size_t start = index ? ends[index - 1] : 0;
    return (mc_text){records->text.data + start, ends[index] - start};
}

bool mc_is_comment(mc_text line) {
    return line.length >= 2 && line.text[0] == '#' && line.text[1] == ' ';
}
