#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/folder.h"
#include "core/base/sizes.h"
#include "core/data/features.h"
#include "core/data/listing.h"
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

/* Only the file's name tells lines of text from a table, and JSON strings from quoted cells. */
static const mc_data_format *detect_text_format(const mc_reader *reader) {
    static const char *const plain[] = {"txt", NULL}, *const json[] = {"jsonl", "ndjson", NULL};
    const mc_read_options *options = &reader->options;
    const char *text = mc_source_bytes(&reader->source);
    bool has_columns = options->separator || options->header == MC_HEADER_YES || starts_with(text, "{\"");
    if (mc_only_feature(options->encoder, MC_FEATURE_TEXT) != MC_NOT_FOUND && !has_columns &&
        mc_has_extension(reader->info.path, plain))
        return &mc_texts_format;
    if (is_json(text) || (*text == '"' && mc_has_extension(reader->info.path, json)))
        return &mc_json_lines_format;
    return &mc_csv_format;
}

static mc_status detect_format(mc_reader *reader, mc_error *error) {
    mc_source *source = &reader->source;
    const mc_data_format **format = &reader->format;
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
    MC_TRY(mc_source_start_text(source, reader->options.encoding, error));
    if (memchr(mc_source_bytes(source), '\0', mc_size_min(mc_source_left(source), DETECTION_BYTES)))
        return mc_fail(error, MC_UNSUPPORTED,
                       "it is not .npy, IDX, or CSV or JSON Lines in %s; if it is text, give its encoding to "
                       "{@encoding}",
                       source->decoder.encoding);
    *format = detect_text_format(reader);
    return MC_OK;
}

static mc_status meet_encoder(mc_reader *reader, mc_error *error) {
    const mc_encoder_info *takes = mc_encoder_describe(reader->options.encoder);
    reader->shape = takes->tensor_shape;
    reader->fields = calloc(takes->feature_count, sizeof *reader->fields);
    reader->field_bytes = calloc(takes->feature_count, sizeof *reader->field_bytes);
    if (!reader->fields || !reader->field_bytes)
        return mc_fail_memory(error);
    reader->feature_count = takes->feature_count;
    MC_TRY(mc_feature_names(reader->options.encoder, &reader->feature_names, error));
    if (mc_takes_only_numbers(takes) && reader->options.features->count == 0)
        reader->options.features = &reader->feature_names;
    return MC_OK;
}

static mc_status start(mc_reader *reader, const char *path, mc_error *error) {
    if (reader->options.encoder)
        MC_TRY(meet_encoder(reader, error));
    bool are_images =
        reader->options.image_files || mc_is_folder(path) || mc_names_an_image((mc_text){path, strlen(path)});
    if (are_images && reader->options.role != MC_READ_LABELS) {
        reader->format = &mc_images_format;
    } else {
        MC_TRY(mc_source_open(&reader->source, path, error));
        MC_TRY(detect_format(reader, error));
    }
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
    if (!options->encode.max_steps)
        self->options.encode.max_steps = SIZE_MAX;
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
    mc_names_free(&reader->info.subfolders);
    mc_names_free(&reader->feature_names);
    for (size_t i = 0; i < reader->feature_count; i++)
        mc_buffer_free(&reader->field_bytes[i]);
    free(reader->field_bytes);
    free(reader->fields);
    mc_encoded_free(&reader->encoded);
    free(reader);
}

void mc_reader_forgo_labels(mc_reader *reader) {
    if (!reader->options.labels_optional || reader->options.role != MC_READ_LABELLED)
        return;
    reader->info.lacks_labels = true;
    reader->options.role = MC_READ_INPUTS;
    reader->options.target = NULL;
    reader->options.group_count = 0;
    settle_groups(reader);
}

void mc_reader_set_encoder(mc_reader *reader, const mc_encoder *encoder) {
    reader->options.encoder = encoder;
}

mc_status mc_row_keep_text(const mc_row *row, size_t slot, mc_text text, float *value, mc_error *error) {
    size_t word;
    MC_TRY(mc_words_number(&row->rows->words, text, &word, error));
    mc_text_cell cell = {row->rows->inputs.count, (uint32_t)slot, (uint32_t)word};
    mc_buffer_append(&row->rows->text_cells, &cell, sizeof cell);
    *value = NAN;
    return row->rows->text_cells.failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status find_shape(mc_reader *reader, const mc_shape *nesting, mc_error *error) {
    const mc_shape *wanted = reader->shape;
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
        return mc_tensor_match(nesting, wanted, reader->options.encode.max_steps, shape, error);
    *shape = nesting->rank ? *nesting : MC_SHAPE(1);
    return MC_OK;
}

static bool has_image_file(const mc_reader *reader, const mc_raw *raw) {
    if (raw->kind == MC_RAW_JSON)
        return *raw->data != '[' &&
               mc_only_feature(reader->options.encoder, MC_FEATURE_IMAGE) != MC_NOT_FOUND;
    for (size_t i = 0; raw->kind == MC_RAW_RECORD && i < reader->feature_count; i++)
        if (has_image_file(reader, &raw->fields[i]))
            return true;
    return raw->kind == MC_RAW_FILE;
}

static mc_status commit_input(mc_reader *reader, const mc_row *row, mc_batch *batch, mc_error *error) {
    const mc_encoder *encoder = reader->options.encoder;
    mc_raw raw = row->raw;
    if (raw.kind == MC_RAW_ABSENT && (!encoder || mc_encoder_describe(encoder)->tensor_is_direct)) {
        mc_status status = find_shape(reader, &row->nesting, error);
        if (status == MC_TOO_LARGE)
            return mc_fail(error, status, "%s; {@max-steps} raises it", error->message);
        return status == MC_OK ? mc_batch_commit(batch, 1, &reader->info.shape, error) : status;
    }
    if (raw.kind == MC_RAW_ABSENT) /* the encoder has read the values before the batch is written */
        raw = (mc_raw){.kind = MC_RAW_TENSOR,
                       .values = (const float *)(batch->values.data + batch->values.size),
                       .shape = &row->nesting};
    reader->info.has_images |= has_image_file(reader, &raw);
    return mc_batch_encode(batch, encoder, &raw, &reader->options.encode, &reader->encoded, error);
}

static mc_status keep_input(mc_reader *reader, const mc_row *row, mc_rows *rows, mc_error *error) {
    MC_TRY(mc_ids_set(&rows->ids, rows->inputs.count, row->id, row->id_is_json, error));
    mc_buffer_append(&rows->places, &row->place, sizeof row->place);
    if (rows->places.failed)
        return mc_fail_memory(error);
    mc_status status = commit_input(reader, row, &rows->inputs, error);
    if (status == MC_OK)
        return MC_OK;
    if (reader->info.first_image)
        return mc_fail(error, status, "%s: %s", row->id.text, error->message);
    return mc_fail(error, status, "%s %zu: %s", reader->info.unit, row->place, error->message);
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
    mc_row row = {.rows = rows,
                  .values = role == MC_READ_LABELS ? NULL : &rows->inputs,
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
    if (status == MC_OK || (reader->info.first_image && !mc_is_folder(reader->info.path)))
        return status; /* an image that was named is in the message already */
    return mc_fail(error, status, "%s: %s", reader->info.path, error->message);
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
    rows->places.size = rows->text_cells.size = 0;
    mc_ids_clear(&rows->ids);
}

void mc_rows_free(mc_rows *rows) {
    mc_batch_free(&rows->inputs);
    mc_buffer_free(&rows->places);
    mc_buffer_free(&rows->text_cells);
    mc_words_free(&rows->words);
    mc_ids_free(&rows->ids);
}
