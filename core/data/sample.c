#include "core/data/sample.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/data/lookup.h"

/* Wide rows end the sample early, but not before it has room for a title and a header. */
enum { ENOUGH_BYTES = 256 << 10, ENOUGH_ROWS = 3, MOST_BYTES = MC_MAX_ROW_BYTES };

/* The names that show a record to be the header. */
typedef struct {
    mc_lookup targets, features;
    size_t feature_count;
} wanted_names;

static mc_status find_wanted(const mc_reader *reader, wanted_names *wanted, mc_error *error) {
    const mc_read_options *options = &reader->options;
    mc_names targets = {0};
    mc_status status = MC_OK;
    if (options->target)
        status = mc_names_add(&targets, options->target, strcspn(options->target, ","), error);
    if (status == MC_OK)
        status = mc_lookup_init(&wanted->targets, &targets, error);
    mc_names_free(&targets);
    MC_TRY(status);
    const mc_names *features = options->features->count ? options->features : &reader->feature_names;
    char *ends[2] = {0};
    wanted->feature_count = features->count < 2 ? features->count : 2;
    if (features->count) {
        ends[0] = features->items[0];
        ends[1] = features->items[features->count - 1];
    }
    return mc_lookup_init(&wanted->features, &(mc_names){ends, wanted->feature_count}, error);
}

/* Bits 0 and 1 for the two features, and bit 2 for the target. */
static unsigned wanted_bits(const wanted_names *wanted, const mc_cell_value *cell, mc_sampled *record) {
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)cell->text.length, cell->text.text);
    bool is_number = cell->kind >= MC_CELL_NUMBER;
    size_t feature =
        is_number ? mc_lookup_find_exact(&wanted->features, name) : mc_lookup_find(&wanted->features, name);
    bool is_target = !is_number && mc_lookup_find(&wanted->targets, name) == 0;
    record->names_id |= mc_id_kind_of(name) >= MC_MAYBE_ID || strcasecmp(name, "label") == 0;
    return (feature < 2 ? 1U << feature : 0) | (is_target ? 4 : 0);
}

static void note_number(mc_sample *sample, mc_sampled *record, const mc_cell_value *cell) {
    if (cell->kind == MC_CELL_AMBIGUOUS)
        *(cell->mark == '.' ? &sample->grouped_points : &sample->grouped_commas) = true;
    else if (cell->mark)
        ++*(cell->mark == '.' ? &sample->points : &sample->commas);
    char counted[24];
    if (record->counts) {
        snprintf(counted, sizeof counted, "%zu", record->numbers);
        record->counts = cell->kind == MC_CELL_NUMBER && strcmp(cell->plain, counted) == 0;
    }
    record->numbers++;
    record->marked += cell->mark != 0;
    record->is_binary &= strcmp(cell->plain, "0") == 0 || strcmp(cell->plain, "1") == 0;
    for (const char *c = cell->plain; *c; c++)
        record->digits += isdigit((unsigned char)*c) != 0;
}

static void describe(mc_sample *sample, mc_sampled *record, const mc_records *records,
                     const wanted_names *wanted) {
    unsigned found = 0;
    record->counts = record->is_binary = true;
    for (size_t i = 0; i < records->count; i++) {
        mc_cell_value cell;
        mc_cell_read(mc_records_cell(records, i), 0, &cell);
        if (cell.kind == MC_CELL_EMPTY)
            continue;
        if (record->filled++ == 0)
            record->first = i;
        record->width = i + 1;
        record->missing += cell.kind == MC_CELL_MISSING;
        if (cell.kind >= MC_CELL_TRUTH)
            note_number(sample, record, &cell);
        if (wanted && cell.text.length < 256)
            found |= wanted_bits(wanted, &cell, record);
    }
    record->names_wanted = found && (found & 4 || found == (1U << wanted->feature_count) - 1);
    record->is_pair = records->count == 2 && record->numbers == 2 && !record->marked &&
                      isdigit((unsigned char)*mc_records_cell(records, 1).text);
}

static mc_status split(mc_text line, mc_source *source, mc_records *records, mc_error *error) {
    size_t mark = mc_is_comment(line) ? 2 : 0;
    return mc_records_split(records, (mc_text){line.text + mark, line.length - mark}, source, error);
}

static mc_status read_records(mc_sample *sample, mc_source *source, mc_records *records,
                              const wanted_names *wanted, mc_error *error) {
    size_t rows = 0;
    bool after_blank = false;
    while (sample->count < MC_SAMPLE_RECORDS &&
           source->at.offset < (rows < ENOUGH_ROWS ? MOST_BYTES : ENOUGH_BYTES)) {
        mc_sampled record = {.start = source->at, .after_blank = after_blank};
        mc_text line;
        MC_TRY(mc_source_line(source, &line, error));
        if (!line.text)
            break;
        record.comment = mc_is_comment(line);
        mc_status status = split(line, source, records, error);
        if (status != MC_OK) /* reading meets it again, unless the separator is to blame */
            return status == MC_INVALID ? MC_OK : status;
        describe(sample, &record, records, rows < 2 * (size_t)ENOUGH_ROWS ? wanted : NULL);
        after_blank = record.filled == 0;
        if (record.filled)
            sample->records[sample->count++] = record;
        rows += record.numbers > 2;
    }
    return MC_OK;
}

static int compare_widths(const void *left, const void *right) {
    const mc_sampled *a = *(const mc_sampled *const *)left, *b = *(const mc_sampled *const *)right;
    if (a->width != b->width)
        return a->width < b->width ? -1 : 1;
    return a->numbers != b->numbers ? (a->numbers < b->numbers ? -1 : 1) : (a > b) - (a < b);
}

/* The record of median width, among those that are rich in numbers. Of two widths, the earlier's wins. */
static const mc_sampled *find_typical(const mc_sample *sample) {
    const mc_sampled *rich[MC_SAMPLE_RECORDS];
    size_t most = 0, count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (!sample->records[i].comment && sample->records[i].numbers > most)
            most = sample->records[i].numbers;
    for (size_t i = 0; i < sample->count; i++)
        if (!sample->records[i].comment && 2 * sample->records[i].numbers >= most)
            rich[count++] = &sample->records[i];
    if (count == 0)
        return NULL;
    qsort(rich, count, sizeof *rich, compare_widths);
    const mc_sampled *low = rich[(count - 1) / 2], *high = rich[count / 2];
    return low->width != high->width && low < high && low->numbers == low->filled ? low : high;
}

/* A line that begins like a comment is a row if it is as wide as the others, and has numbers as they do. */
static void unmark_rows(mc_sample *sample) {
    const mc_sampled *typical = sample->typical;
    for (mc_sampled *record = sample->records; typical && record < sample->records + sample->count;
         record++) {
        bool has_numbers = record->numbers > 0 && 2 * record->numbers >= typical->numbers;
        if (record->width > 1 && record->width == typical->width && has_numbers && !record->names_wanted &&
            !record->counts)
            record->comment = false;
    }
    sample->typical = find_typical(sample);
}

mc_status mc_sample_take(mc_sample *sample, mc_reader *reader, mc_records *records, mc_error *error) {
    *sample = (mc_sample){0};
    mc_position start = reader->source.at;
    wanted_names wanted = {0};
    mc_status status = find_wanted(reader, &wanted, error);
    if (status == MC_OK)
        status = read_records(sample, &reader->source, records, &wanted, error);
    mc_lookup_free(&wanted.targets);
    mc_lookup_free(&wanted.features);
    reader->source.at = start;
    sample->typical = find_typical(sample);
    if (records->separator != ' ')
        unmark_rows(sample);
    return status;
}

mc_status mc_sample_revisit(const mc_sampled *record, mc_source *source, mc_records *records,
                            mc_error *error) {
    mc_text line;
    source->at = record->start;
    MC_TRY(mc_source_line(source, &line, error));
    return split(line, source, records, error);
}
