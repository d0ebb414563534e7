#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/data/columns.h"
#include "core/data/npy.h"
#include "core/signature/match.h"

enum { DETECTION_BYTES = 4096 };

static const struct {
    const char *start, *advice;
} unreadable[] = {
    {"PK\3\4", "it is a zip archive; save a spreadsheet as CSV, and each array of an .npz with numpy.save"},
    {"\xD0\xCF\x11\xE0", "it is an Excel workbook; save it as CSV"},
    {"PAR1\x15", "it is Parquet; save it as CSV or .npy"},
    {"\x89HDF", "it is HDF5; save the array with numpy.save"},
    {"\x80", "it is a Python pickle; save the array with numpy.save"},
    {"\xFD"
     "7zXZ",
     "it is compressed with xz; pipe it through xzcat, or use gzip"},
    {"\x28\xB5\x2F\xFD", "it is compressed with zstd; pipe it through zstdcat, or use gzip"},
    {"BZh91AY", "it is compressed with bzip2; pipe it through bzcat, or use gzip"},
    {"version https://git-lfs", "it is a Git LFS pointer; run `git lfs pull`"},
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* A title or a column's name may be in brackets too. JSON under a stray first line is JSON with a bad line.
 */
static bool is_json(const char *text) {
    text += strspn(text, " \t\r\n");
    if (*text != '[' && *text != '{') {
        const char *second_line = text + strcspn(text, "\n");
        return starts_with(second_line, "\n{\"");
    }
    text += 1 + strspn(text + 1, " \t");
    return !isalpha((unsigned char)*text) || starts_with(text, "true") || starts_with(text, "false") ||
           starts_with(text, "null") || starts_with(text, "NaN");
}

static mc_status detect_format(mc_source *source, const char *encoding, const mc_data_format **format,
                               mc_error *error) {
    MC_TRY(mc_source_need(source, DETECTION_BYTES, error));
    const char *bytes = mc_source_bytes(source);
    size_t size = mc_size_min(mc_source_left(source), DETECTION_BYTES);
    if (mc_npy_detect(bytes, size) || mc_idx_detect(bytes, size)) {
        *format = *bytes ? &mc_npy_format : &mc_idx_format;
        return MC_OK;
    }
    for (size_t i = 0; i < MC_COUNT(unreadable); i++)
        if (starts_with(bytes, unreadable[i].start))
            return mc_fail(error, MC_UNSUPPORTED, "%s", unreadable[i].advice);
    MC_TRY(mc_source_start_text(source, encoding, error));
    if (memchr(mc_source_bytes(source), '\0', mc_size_min(mc_source_left(source), DETECTION_BYTES)))
        return mc_fail(
            error, MC_UNSUPPORTED,
            "it is not .npy, IDX, or CSV or JSON Lines in %s; if it is text, give its encoding to --encoding",
            source->decoder.encoding);
    *format = is_json(mc_source_bytes(source)) ? &mc_json_lines_format : &mc_csv_format;
    return MC_OK;
}

static mc_status start(mc_reader *reader, const char *path, mc_error *error) {
    MC_TRY(mc_source_open(&reader->source, path, error));
    MC_TRY(detect_format(&reader->source, reader->options.encoding, &reader->format, error));
    reader->info.unit = reader->format->unit;
    reader->state = calloc(1, reader->format->state_bytes);
    return reader->state ? reader->format->open(reader, error) : mc_fail_memory(error);
}

/* Afterwards there is at least one group, and `target` is a name that the header may be known by. */
static void settle_groups(mc_reader *reader) {
    mc_read_options *options = &reader->options;
    if (options->group_count == 0) {
        reader->only_group =
            (mc_label_group){.columns = options->target, .wanted = options->role != MC_READ_INPUTS};
        options->groups = &reader->only_group;
        options->group_count = 1;
    }
    for (size_t i = 0; i < options->group_count; i++)
        if (options->groups[i].wanted && options->groups[i].columns)
            options->target = options->groups[i].columns;
}

mc_status mc_reader_open(const char *path, const mc_read_options *options, mc_reader **reader,
                         mc_error *error) {
    static const mc_names no_names;
    mc_reader *self = *reader = calloc(1, sizeof *self);
    if (!self)
        return mc_fail_memory(error);
    self->info.path = strcmp(path, "-") == 0 ? "standard input" : path;
    self->options = *options;
    self->options.ignore = options->ignore ? options->ignore : &no_names;
    self->options.keep = options->keep ? options->keep : &no_names;
    self->options.max_steps = options->max_steps ? options->max_steps : SIZE_MAX;
    self->options.features = options->features ? options->features : &no_names;
    settle_groups(self);
    mc_status status = start(self, path, error);
    if (status != MC_OK) {
        mc_error_set(error, status, "%s: %s", self->info.path, error->message);
        mc_reader_close(self);
        *reader = NULL;
    }
    return status;
}

void mc_reader_close(mc_reader *reader) {
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader);
    free(reader->state);
    mc_source_close(&reader->source);
    mc_names_free(&reader->info.features);
    mc_names_free(&reader->info.left_out);
    free(reader);
}

static mc_status find_shape(mc_reader *reader, const mc_shape *nesting, mc_error *error) {
    const mc_shape *wanted = reader->options.shape;
    mc_shape *shape = &reader->info.shape;
    if (reader->rows_read > 0 && mc_shape_equal(nesting, &reader->nesting))
        return MC_OK;
    if (mc_shape_count(nesting) == 0)
        return mc_fail(error, MC_INVALID, "the input has no values");
    if (!wanted && reader->rows_read > 0)
        return mc_fail(error, MC_INVALID, "the input has shape %s, and those before it have %s",
                       mc_shape_format(nesting).text, mc_shape_format(&reader->nesting).text);
    reader->nesting = *nesting;
    if (wanted)
        return mc_tensor_match(nesting, wanted, reader->options.max_steps, shape, error);
    *shape = nesting->rank ? *nesting : MC_SHAPE(1);
    return MC_OK;
}

static mc_status keep_input(mc_reader *reader, const mc_row *row, mc_rows *rows, mc_error *error) {
    mc_status status = find_shape(reader, &row->nesting, error);
    if (status != MC_OK)
        return mc_fail(error, status, "%s %zu: %s%s", reader->info.unit, row->place, error->message,
                       status == MC_TOO_LARGE ? "; --max-steps raises it" : "");
    MC_TRY(mc_ids_set(&rows->ids, rows->inputs.count, row->id, row->id_is_json, error));
    mc_buffer_append(&rows->places, &row->place, sizeof row->place);
    if (rows->places.failed)
        return mc_fail_memory(error);
    return mc_batch_commit(&rows->inputs, 1, &reader->info.shape, error);
}

mc_status mc_row_only_labels(const mc_reader *reader, const mc_row *row, mc_labels **labels,
                             mc_error *error) {
    size_t wanted = 0;
    for (size_t group = 0; group < reader->options.group_count; group++)
        if (reader->options.groups[group].wanted) {
            *labels = &row->labels[group];
            wanted++;
        }
    return wanted == 1 ? MC_OK : mc_fail(error, MC_INVALID, MC_OUTPUT_LABELS_NEEDED);
}

static mc_status keep_labels(mc_reader *reader, const mc_row *row, size_t group, mc_error *error) {
    mc_labels *labels = &row->labels[group];
    labels->path = reader->info.path;
    labels->unit = reader->info.unit;
    if (reader->options.role == MC_READ_LABELS)
        MC_TRY(mc_ids_set(&labels->ids, labels->rows, row->id, row->id_is_json, error));
    MC_TRY(mc_labels_end_row(labels, row->place, error));
    if (reader->rows_read > 0 || !reader->columns)
        return MC_OK;
    MC_TRY(mc_columns_label_names(reader->columns, group, &labels->columns, error));
    if (labels->columns.count != labels->width)
        mc_names_free(&labels->columns);
    return MC_OK;
}

static mc_status read_row(mc_reader *reader, mc_rows *rows, mc_labels *labels, bool *ended, mc_error *error) {
    mc_read_role role = reader->options.role;
    mc_row row = {.values = role == MC_READ_LABELS ? NULL : &rows->inputs,
                  .labels = role == MC_READ_INPUTS ? NULL : labels};
    MC_TRY(reader->format->next(reader, &row, error));
    *ended = row.place == 0;
    if (*ended)
        return reader->rows_read ? MC_OK : mc_fail(error, MC_INVALID, "it has no rows of data");
    if (row.labels) {
        for (size_t group = 0; group < reader->options.group_count; group++)
            if (reader->options.groups[group].wanted)
                MC_TRY(keep_labels(reader, &row, group, error));
    }
    if (row.values)
        MC_TRY(keep_input(reader, &row, rows, error));
    reader->rows_read++;
    return MC_OK;
}

mc_status mc_reader_next(mc_reader *reader, mc_rows *rows, mc_labels *labels, bool *ended, mc_error *error) {
    mc_status status = read_row(reader, rows, labels, ended, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", reader->info.path, error->message);
}

mc_status mc_reader_read_all(mc_reader *reader, mc_rows *rows, mc_labels *labels, mc_error *error) {
    for (bool ended = false; !ended;)
        MC_TRY(mc_reader_next(reader, rows, labels, &ended, error));
    return MC_OK;
}

const mc_reader_info *mc_reader_describe(const mc_reader *reader) {
    return &reader->info;
}

double mc_reader_progress(const mc_reader *reader) {
    return mc_source_progress(&reader->source);
}

void mc_rows_clear(mc_rows *rows) {
    mc_batch_clear(&rows->inputs);
    rows->places.size = 0;
    mc_ids_clear(&rows->ids);
}

void mc_rows_free(mc_rows *rows) {
    mc_batch_free(&rows->inputs);
    mc_buffer_free(&rows->places);
    mc_ids_free(&rows->ids);
}
