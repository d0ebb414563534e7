/* Only a title, comments and a header are ever skipped. A line that might be data is read as data, and so
 * is either used or reported. */
#include "core/data/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/data/features.h"
#include "core/data/sample.h"

/* A row of this many whole numbers that count from 0 is pandas's header, and no data. */
enum { SURELY_A_HEADER = 32 };

/* Excel reads and writes "sep=;" as a first line. */
static mc_status read_declared_separator(mc_source *source, char *separator, mc_error *error) {
    mc_position start = source->at;
    mc_text line;
    MC_TRY(mc_source_line(source, &line, error));
    if (line.length != strlen("sep=;") || strncasecmp(line.text, "sep=", 4) != 0)
        source->at = start;
    else if (!*separator)
        *separator = line.text[4];
    return MC_OK;
}

/* The right separator makes the first line a header with the names that are wanted, or else it leaves the
 * most digits standing as numbers. With none to go by, it is one that gives every record the same several
 * cells. */
static size_t separator_merit(const mc_sample *sample, char separator) {
    const mc_sampled *typical = sample->typical;
    if (!typical || (separator == ' ' && (2 * typical->numbers < typical->filled || typical->numbers < 2)))
        return 0;
    if (separator != ' ' && sample->records->names_wanted && sample->records->width > 1 &&
        sample->records->width >= typical->width)
        return SIZE_MAX;
    size_t digits = 0, alike = 0;
    for (size_t i = 0; i < sample->count; i++) {
        digits += sample->records[i].digits;
        alike += sample->records[i].width == typical->width;
    }
    bool splits = typical->width > 1 && 2 * alike >= sample->count;
    return splits || separator == ',' || typical->width > 1 ? 2 * digits + splits : 0;
}

static mc_status find_separator(mc_layout *layout, mc_reader *reader, mc_sample *sample, mc_error *error) {
    char *separator = &layout->records.separator, best = ',';
    *separator = reader->options.separator;
    MC_TRY(read_declared_separator(&reader->source, separator, error));
    if (!*separator) {
        size_t best_merit = 0;
        for (const char *candidate = "\t;|, "; *candidate; candidate++) {
            if (!strchr(mc_source_bytes(&reader->source), *candidate) && *candidate != ',')
                continue;
            *separator = *candidate;
            MC_TRY(mc_sample_take(sample, reader, &layout->records, error));
            if (separator_merit(sample, *candidate) > best_merit) {
                best_merit = separator_merit(sample, *candidate);
                best = *candidate;
            }
        }
        *separator = best;
    }
    return mc_sample_take(sample, reader, &layout->records, error);
}

/* The first record such as 12,5 if the file may be one column with decimal commas, or two without. */
static const mc_sampled *find_pair(const mc_sample *sample) {
    const mc_sampled *pair = NULL;
    for (const mc_sampled *record = sample->records; record < sample->records + sample->count; record++) {
        if (record->marked || (record->width > 1 && !record->is_pair))
            return NULL;
        if (record->is_pair && !record->is_binary && !pair)
            pair = record;
    }
    return pair;
}

static mc_status settle_pairs(mc_layout *layout, mc_reader *reader, mc_sample *sample, mc_error *error) {
    const mc_read_options *options = &reader->options;
    const mc_sampled *pair =
        layout->records.separator == ',' && !options->separator ? find_pair(sample) : NULL;
    bool needs_two = options->role == MC_READ_LABELLED ||
                     (reader->shape && mc_shape_count(reader->shape) == 2) ||
                     reader->feature_names.count == 2;
    if (!pair || options->decimal == '.' || needs_two)
        return MC_OK;
    if (!options->decimal)
        return mc_fail(error, MC_INVALID,
                       "line %zu may be two columns, or one number with a decimal comma: "
                       "give {@decimal} . for two, or {@decimal} , for one",
                       pair->start.lines + 1);
    layout->records.separator = ';';
    return mc_sample_take(sample, reader, &layout->records, error);
}

static char find_decimal(const mc_sample *sample, char separator) {
    if (sample->points != sample->commas)
        return sample->points > sample->commas ? '.' : ',';
    if (separator == ';' && sample->grouped_commas && !sample->grouped_points)
        return ',';
    return (separator == ',' || separator == ' ') && !sample->grouped_commas ? '.' : 0;
}

static bool is_full(const mc_sampled *record, const mc_sampled *typical) {
    return record->width >= typical->width &&
           (2 * record->filled > typical->filled || record->filled + 1 == record->width);
}

static bool is_all_names(const mc_sampled *record, const mc_sampled *typical) {
    return is_full(record, typical) && record->numbers == 0 && 2 * record->missing < record->filled;
}

/* Whether it could be a row of data, however bad. "Year,2024" above a wide table could not. */
static bool may_be_data(const mc_sampled *record, const mc_sampled *typical) {
    size_t values = record->numbers + record->missing;
    return !record->comment &&
           (values == record->filled || (is_full(record, typical) && !is_all_names(record, typical)) ||
            (values > 1 && 2 * values > typical->numbers));
}

static mc_status check_counting(const mc_sample *sample, const mc_sampled *record, bool *is_header,
                                mc_error *error) {
    const mc_sampled *end = sample->records + sample->count;
    *is_header = false;
    if (!record->counts || record->numbers < 2 || record + 1 == end)
        return MC_OK;
    size_t marked_rows = 0, binary_rows = 0, rows = (size_t)(end - record - 1);
    for (const mc_sampled *row = record + 1; row < end; row++) {
        marked_rows += row->marked == row->numbers - (row->numbers > record->numbers);
        binary_rows += row->is_binary;
    }
    *is_header =
        marked_rows == rows || record->numbers >= SURELY_A_HEADER ||
        (record->numbers > 2 && (binary_rows == rows || record->numbers < sample->typical->numbers)) ||
        (record->first == 1 && record[1].first == 0);
    if (*is_header || record->numbers == 2)
        return MC_OK;
    return mc_fail(error, MC_INVALID,
                   "line %zu counts 0, 1, 2..., as the header that pandas writes does: "
                   "give {@header} yes if it is one, or {@header} no if it is data",
                   record->start.lines + 1);
}

/* Finds the header, or NULL, among the records up to `data`, the first that may be data. */
static mc_status find_header(const mc_sample *sample, const mc_read_options *options, const mc_sampled *data,
                             const mc_sampled **header, mc_error *error) {
    const mc_sampled *typical = sample->typical, *end = sample->records + sample->count, *record;
    for (record = sample->records; record < end && (record <= data || record[-1].numbers < typical->numbers);
         record++)
        if (record->names_wanted && (2 * record->filled > typical->filled || record + 1 == data)) {
            *header = record;
            return MC_OK;
        }
    if (options->role == MC_READ_LABELS && typical->numbers == 0) {
        /* Only a name such as "id" tells a header from text labels here; mc_labels_align finds the rest. */
        for (record = sample->records; record < data && !is_all_names(record, typical);)
            record++;
        if (record < data && record->width > 1 && record->names_id)
            *header = record;
        return MC_OK;
    }
    for (record = sample->records; record < data; record++) {
        bool is_title = record + 1 < data && (record[1].after_blank || record->comment) &&
                        is_all_names(record + 1, typical);
        if (is_all_names(record, typical) && !is_title &&
            (!record->comment || record->width == typical->width)) {
            *header = record;
            return MC_OK;
        }
    }
    bool is_header = options->header == MC_HEADER_YES;
    if (!is_header && data < end)
        MC_TRY(check_counting(sample, data, &is_header, error));
    if (is_header && data < end)
        *header = data;
    return MC_OK;
}

/* R's write.table gives the column of row names no cell in the header. A header that lacks its last name
 * looks the same, so the first cells must be row names: all different, and quoted, text, or counting up. */
static mc_status has_row_names(mc_layout *layout, const mc_sample *sample, const mc_sampled *header,
                               mc_source *source, mc_index *seen, bool *found, mc_error *error) {
    const mc_sampled *end = sample->records + sample->count;
    *found = header + 1 < end && header->filled == header->width && header->numbers == 0 &&
             !header->comment && header->width + 1 == sample->typical->width;
    double previous = 0;
    for (const mc_sampled *row = header + 1; *found && row < end; row++) {
        source->at = row->start;
        bool quoted = *mc_source_bytes(source) == '"';
        MC_TRY(mc_sample_revisit(row, source, &layout->records, error));
        mc_cell_value cell;
        mc_cell_read(mc_records_cell(&layout->records, 0), '.', &cell);
        bool is_whole = cell.kind == MC_CELL_NUMBER && !cell.mark;
        double number = is_whole ? strtod(cell.plain, NULL) : 0;
        bool counts_up = row == header + 1 ? number == 0 || number == 1 : number == previous + 1;
        *found = (cell.kind == MC_CELL_TEXT || (is_whole && (quoted || counts_up))) &&
                 mc_index_find(seen, cell.text.text, cell.text.length) == MC_NOT_FOUND;
        MC_TRY(mc_index_add(seen, cell.text.text, cell.text.length, 0, error));
        previous = number;
    }
    return MC_OK;
}

static mc_status read_names(mc_layout *layout, const mc_sampled *header, mc_source *source, mc_error *error) {
    MC_TRY(mc_sample_revisit(header, source, &layout->records, error));
    if (layout->columns.has_row_names)
        MC_TRY(mc_names_add(&layout->columns.names, "", 0, error));
    for (size_t i = 0; i < header->width; i++) {
        mc_cell_value cell;
        mc_cell_read(mc_records_cell(&layout->records, i), '.', &cell);
        MC_TRY(mc_names_add(&layout->columns.names, cell.text.text, cell.text.length, error));
    }
    layout->columns.positional = header->counts && 2 * header->numbers > header->filled;
    return mc_columns_init(&layout->columns, layout->columns.names.count, error);
}

/* Skips pandas's index, which has no name, and columns that have neither a name nor a value. */
static mc_status skip_unnamed(mc_layout *layout, const mc_sample *sample, const mc_sampled *header,
                              mc_source *source, mc_error *error) {
    mc_columns *columns = &layout->columns;
    for (size_t i = 0; i < columns->count; i++)
        if (!*columns->names.items[i])
            columns->items[i].use = MC_COLUMN_SKIPPED;
    if (header->first == 1 && header + 1 < sample->records + sample->count && header[1].first == 0)
        columns->has_row_names = true;
    for (const mc_sampled *row = header + 1;
         header->first + header->filled < header->width && row < sample->records + sample->count; row++) {
        MC_TRY(mc_sample_revisit(row, source, &layout->records, error));
        for (size_t i = header->first; i < columns->count; i++)
            if (mc_records_cell(&layout->records, i).length)
                columns->items[i].use = MC_COLUMN_UNDECIDED;
    }
    return MC_OK;
}

static mc_status start_without_header(mc_layout *layout, const mc_sample *sample, const mc_sampled *data,
                                      mc_source *source, mc_error *error) {
    const mc_sampled *typical = sample->typical, *end = sample->records + sample->count,
                     *first = sample->records;
    while (first < data && (first->comment || !is_full(first, typical)) &&
           (first->comment || !first->numbers))
        first++;
    if (first > sample->records && !first[-1].comment && first[-1].filled > 1 &&
        first[-1].filled + 1 == typical->filled)
        return mc_fail(error, MC_INVALID, "line %zu has %zu names, but the rows below it have %zu cells",
                       first[-1].start.lines + 1, first[-1].filled, typical->filled);
    MC_TRY(mc_columns_init(&layout->columns, typical->width, error));
    size_t margin = typical->first;
    for (const mc_sampled *row = first; row < end; row++)
        margin = row->first < margin ? row->first : margin;
    for (size_t i = 0; i < margin && first + 1 < end; i++)
        layout->columns.items[i].use = MC_COLUMN_SKIPPED;
    source->at = first < end ? first->start : typical->start;
    return MC_OK;
}

/* Among texts, only a name that is wanted or usual shows a header, so this asks when there is none. An
 * image's name shows a row. */
static mc_status find_text_header(mc_layout *layout, mc_reader *reader, const mc_sample *sample,
                                  const mc_sampled **header, mc_error *error) {
    const mc_sampled *first = sample->records;
    mc_header_choice choice = reader->options.header;
    if (choice == MC_HEADER_YES || (*header && ((*header)->names_wanted || (*header)->names_id)))
        return MC_OK;
    *header = NULL;
    if (choice == MC_HEADER_NO)
        return MC_OK;
    if (mc_only_feature(reader->options.encoder, MC_FEATURE_IMAGE) == MC_NOT_FOUND)
        return mc_fail(
            error, MC_INVALID,
            "line %zu may be a header or a row, as it does not name the model's %s: give {@header} yes or "
            "{@header} no",
            first->start.lines + 1, mc_names_format(&reader->feature_names).text);
    MC_TRY(mc_sample_revisit(first, &reader->source, &layout->records, error));
    for (size_t i = 0; i < layout->records.count; i++)
        if (mc_names_an_image(mc_trim(mc_records_cell(&layout->records, i))))
            return MC_OK;
    *header = first;
    return MC_OK;
}

static mc_status find_columns(mc_layout *layout, mc_reader *reader, const mc_sample *sample,
                              mc_error *error) {
    const mc_sampled *data = sample->records, *header = NULL;
    while (data < sample->records + sample->count && !may_be_data(data, sample->typical))
        data++;
    if (reader->options.header != MC_HEADER_NO)
        MC_TRY(find_header(sample, &reader->options, data, &header, error));
    if (sample->typical->numbers == 0 && reader->feature_names.count) {
        MC_TRY(find_text_header(layout, reader, sample, &header, error));
        data = header ? header + 1 : sample->records;
    }
    const mc_sampled *above_data = data > sample->records ? data - 1 : NULL;
    const mc_sampled *short_header = header ? header : above_data;
    if (short_header && reader->options.header != MC_HEADER_NO) {
        mc_index seen = {0};
        mc_status status = has_row_names(layout, sample, short_header, &reader->source, &seen,
                                         &layout->columns.has_row_names, error);
        mc_index_free(&seen);
        MC_TRY(status);
        if (layout->columns.has_row_names)
            header = short_header;
    }
    reader->info.has_header = header != NULL;
    if (!header) {
        MC_TRY(start_without_header(layout, sample, data, &reader->source, error));
        reader->info.skipped_lines = reader->source.at.lines;
        return MC_OK;
    }
    reader->info.skipped_lines = header->start.lines;
    MC_TRY(read_names(layout, header, &reader->source, error));
    mc_position body = reader->source.at;
    MC_TRY(skip_unnamed(layout, sample, header, &reader->source, error));
    reader->source.at = body;
    return MC_OK;
}

static mc_content content_of(mc_text text) {
    mc_cell_value cell;
    mc_cell_read(text, 0, &cell);
    if (cell.kind == MC_CELL_TEXT)
        return mc_names_an_image(cell.text) ? MC_CONTENT_IMAGE_NAME : MC_CONTENT_TEXT;
    return cell.kind < MC_CELL_TEXT ? MC_CONTENT_BLANK : MC_CONTENT_NUMBER;
}

/* Goes by the first rows, and by later ones for a column that is blank in those. Text outweighs a number, and
 * an image's name outweighs text. */
static mc_status note_contents(mc_layout *layout, const mc_sample *sample, mc_source *source,
                               mc_error *error) {
    const size_t first_rows = 3;
    mc_columns *columns = &layout->columns;
    mc_position body = source->at;
    size_t blanks = columns->count, rows = 0;
    for (const mc_sampled *row = sample->records; row < sample->records + sample->count; row++) {
        if (row->start.offset < body.offset || row->comment)
            continue;
        if (rows++ >= first_rows && blanks == 0)
            break;
        MC_TRY(mc_sample_revisit(row, source, &layout->records, error));
        for (size_t i = 0; i < columns->count; i++) {
            mc_content found = content_of(mc_records_cell(&layout->records, i)),
                       *content = &columns->items[i].content;
            blanks -= *content == MC_CONTENT_BLANK && found != MC_CONTENT_BLANK;
            *content = found > *content ? found : *content;
        }
    }
    source->at = body;
    return MC_OK;
}

mc_status mc_layout_find(mc_layout *layout, mc_reader *reader, mc_error *error) {
    mc_sample sample;
    reader->source.holding = true;
    MC_TRY(find_separator(layout, reader, &sample, error));
    MC_TRY(settle_pairs(layout, reader, &sample, error));
    layout->decimal = reader->options.decimal;
    if (!layout->decimal)
        layout->decimal = find_decimal(&sample, layout->records.separator);
    if (sample.typical) {
        MC_TRY(find_columns(layout, reader, &sample, error));
        MC_TRY(note_contents(layout, &sample, &reader->source, error));
        MC_TRY(mc_columns_decide(&layout->columns, reader, error));
    }
    reader->source.holding = false;
    return MC_OK;
}
