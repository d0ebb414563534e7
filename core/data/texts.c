/* A plain text file, for a model that takes a text: each line that is not blank is a row. */
#include "core/data/format.h"

static mc_status open_texts(mc_reader *reader, mc_error *error) {
    mc_reader_forgo_labels(reader);
    if (reader->options.role == MC_READ_LABELLED)
        return mc_fail(error, MC_INVALID,
                       "each line of a .txt file is one text: give the labels' file to {@labels}, or the "
                       "columns' {@separator}");
    return MC_OK;
}

static mc_status next_text(mc_reader *reader, mc_row *row, mc_error *error) {
    for (;; reader->info.skipped_lines++) {
        mc_text line;
        MC_TRY(mc_source_line(&reader->source, &line, error));
        if (!line.text)
            return MC_OK;
        if (mc_trim(line).length) {
            row->place = reader->source.at.lines;
            row->raw = (mc_raw){.kind = MC_RAW_TEXT, .data = line.text, .size = line.length};
            return MC_OK;
        }
    }
}

static void close_texts(mc_reader *reader) {
    (void)reader;
}

const mc_data_format mc_texts_format = {"line", 1, open_texts, next_text, close_texts};
