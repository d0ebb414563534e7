/* JSON Lines. A line is an input, an object with the input under "input", or a record with a key a column.
 */
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/data/document.h"
#include "core/data/features.h"
#include "core/json/value.h"

enum { OTHER_BYTES = 4 << 20 }; /* of a line, apart from its tensor; jansson takes many times as much */

typedef struct {
    const char *at; /* in the line being read */
    size_t group;
} label_value;

typedef struct {
    mc_columns columns;   /* the keys of the first object */
    size_t *seen_in_row;  /* for each column */
    label_value *labels;  /* for each label column */
    bool takes_every_key; /* so a key that the first object lacks would be lost */
    bool has_input_key;   /* the whole input is under "input" */
    size_t next_column;   /* keys nearly always come in the same order */
    mc_document document;
    mc_text first_text; /* it is read on opening, and lasts until the second row is */
    size_t first_line;

    /* The row being read. */
    mc_row *row;
    size_t row_number, capacity;
    float *values;
    mc_buffer spare;
    json_t *id; /* holds the row's id, if that is a string */
} json_lines;

static mc_status note_key(mc_json *json, const char *key, void *context) {
    MC_TRY(mc_names_add(context, key, strlen(key), json->error));
    return mc_json_check(json);
}

/* Looks at each value of the first object. With several outputs, "label" may have a key for each. */
static mc_status note_content(mc_json *json, const char *key, void *context) {
    mc_reader *reader = context;
    json_lines *self = reader->state;
    mc_columns *columns = &self->columns;
    mc_column *column = &columns->items[self->next_column++];
    char first = mc_json_peek(json);
    if (first == '{' && strcmp(key, "label") == 0 && reader->options.group_count > 1 &&
        reader->options.role != MC_READ_INPUTS && !columns->has_label_object) {
        columns->has_label_object = true;
        *column = (mc_column){.use = MC_COLUMN_LABEL, .slot = (uint32_t)columns->labels++};
    }
    column->content = first == '{' ? MC_CONTENT_TEXT : MC_CONTENT_NUMBER;
    if (first != '"')
        return mc_json_check(json);
    mc_text text;
    MC_TRY(mc_json_string(json, &self->spare, &text.text, &text.length));
    column->content = mc_names_an_image(text) ? MC_CONTENT_IMAGE_NAME : MC_CONTENT_TEXT;
    return MC_OK;
}

static mc_status learn_columns(mc_reader *reader, mc_json json, mc_error *error) {
    json_lines *self = reader->state;
    mc_columns *columns = &self->columns;
    mc_json keys = json;
    MC_TRY(mc_json_object(&keys, note_key, &columns->names));
    MC_TRY(mc_columns_init(columns, columns->names.count, error));
    if (columns->count == 0)
        return mc_fail(error, MC_INVALID, "the object is empty");
    if (mc_lookup_find_exact(&columns->lookup, "inputs") != MC_NOT_FOUND)
        return mc_fail(error, MC_INVALID,
                       "a line holds one input, under \"input\"; put each of \"inputs\" on its own line");
    size_t input = mc_lookup_find_exact(&columns->lookup, "input");
    if (input < columns->count)
        columns->items[input].use =
            reader->options.role == MC_READ_LABELS ? MC_COLUMN_SKIPPED : MC_COLUMN_INPUT;
    columns->inputs = input < columns->count && reader->options.role != MC_READ_LABELS;
    bool has_tensor = self->has_input_key = columns->inputs;
    self->takes_every_key = !has_tensor && !reader->options.encoder && reader->options.role != MC_READ_LABELS;
    MC_TRY(mc_json_object(&json, note_content, reader));
    MC_TRY(mc_columns_decide(columns, reader, error));
    if (has_tensor)
        mc_names_free(&reader->info.features);
    self->seen_in_row = calloc(columns->count, sizeof *self->seen_in_row);
    self->labels = calloc(columns->labels + 1, sizeof *self->labels);
    return self->seen_in_row && self->labels ? MC_OK : mc_fail_memory(error);
}

static mc_status read_label(mc_json *json, mc_labels *labels) {
    mc_json_token token;
    MC_TRY(mc_json_value(json, &token));
    if (token.kind == MC_JSON_NULL && labels->takes_blanks)
        token.text[0] = '\0';
    else if (token.kind == MC_JSON_NULL || token.kind == MC_JSON_CONTAINER || token.cut) {
        json->at = token.source;
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE,
                                  "a label: a number, true, false or text of up to 127 bytes");
    }
    mc_cell_value cell;
    mc_cell_read((mc_text){token.text, strlen(token.text)}, '.', &cell);
    return mc_labels_add(labels, &cell, json->error);
}

/* A value, or lists of them to any depth. */
static mc_status read_labels(mc_json *json, mc_labels *labels, int axis) {
    if (mc_json_peek(json) != '[')
        return read_label(json, labels);
    if (axis == MC_MAX_RANK)
        return mc_json_fail(json, MC_JSON_BAD_SHAPE, "the labels have more than %d axes", MC_MAX_RANK);
    mc_shape *nesting = &labels->nesting;
    size_t count = 0;
    for (bool more;; count++) {
        MC_TRY(mc_json_next(json, ']', count, &more));
        if (!more)
            break;
        json->allowance = OTHER_BYTES; /* each is small, and a mask has many */
        MC_TRY(read_labels(json, labels, axis + 1));
    }
    if (axis < nesting->rank && nesting->dims[axis] && nesting->dims[axis] != (int64_t)count)
        return mc_json_fail(json, MC_JSON_BAD_SHAPE, "the lists of labels differ in length");
    nesting->rank = axis < nesting->rank ? nesting->rank : axis + 1;
    nesting->dims[axis] = (int64_t)count;
    return MC_OK;
}

static mc_status read_row_labels(mc_json *json, mc_labels *labels) {
    labels->nesting = (mc_shape){0};
    return read_labels(json, labels, 0);
}

static mc_status read_output_labels(mc_json *json, const char *key, void *context) {
    const mc_reader *reader = context;
    const json_lines *self = reader->state;
    for (size_t i = 0; i < reader->options.group_count; i++) {
        const mc_label_group *group = &reader->options.groups[i];
        if (group->wanted && strcmp(group->columns ? group->columns : group->output, key) == 0)
            return read_row_labels(json, &self->row->labels[i]);
    }
    return mc_json_check(json);
}

/* Leaves a value as it is for the encoder, unless it is the name of an image file. `feature` may be
 * MC_NOT_FOUND. */
static mc_status read_raw(mc_reader *reader, mc_json *json, size_t feature, mc_raw *raw) {
    json_lines *self = reader->state;
    bool is_image = feature != MC_NOT_FOUND &&
                    mc_encoder_describe(reader->options.encoder)->features[feature].kind == MC_FEATURE_IMAGE;
    if (is_image && mc_json_peek(json) == '"') {
        mc_json after = *json;
        mc_text name;
        MC_TRY(mc_json_string(&after, &self->spare, &name.text, &name.length));
        if (mc_names_an_image(name)) {
            *json = after;
            MC_TRY(mc_record_set_file(reader, feature, name, json->error));
            *raw = reader->fields[feature];
            return MC_OK;
        }
    }
    mc_json_span span;
    MC_TRY(mc_json_skip(json, &span));
    *raw = (mc_raw){.kind = MC_RAW_JSON, .data = span.begin, .size = (size_t)(span.end - span.begin)};
    return MC_OK;
}

/* Reads what `/predict` takes as "input". A plain tensor needs no encoder. */
static mc_status read_whole_input(mc_reader *reader, mc_json *json) {
    json_lines *self = reader->state;
    const mc_encoder *encoder = reader->options.encoder;
    char first = mc_json_peek(json), first_item = json->at[strspn(json->at, "[ \t\r\n")];
    bool is_numeric = first != '{' && (first_item == '-' || isdigit((unsigned char)first_item));
    if (!encoder || (is_numeric && mc_encoder_describe(encoder)->tensor_is_direct))
        return mc_json_tensor(json, self->values, self->capacity, &self->row->nesting);
    return read_raw(reader, json, mc_only_feature(encoder, MC_FEATURE_IMAGE), &self->row->raw);
}

static mc_status read_input(mc_reader *reader, mc_json *json, size_t slot) {
    json_lines *self = reader->state;
    if (self->has_input_key)
        return read_whole_input(reader, json);
    if (self->columns.are_features)
        return read_raw(reader, json, slot, &reader->fields[slot]);
    char first = mc_json_peek(json);
    if (!reader->options.encoder && (first == '"' || first == 'n' || first == 'N')) {
        mc_text text = {"", 0};
        MC_TRY(first == '"' ? mc_json_string(json, &self->spare, &text.text, &text.length)
                            : mc_json_check(json));
        return mc_row_keep_text(self->row, slot, text, &self->values[slot], json->error);
    }
    if (first == '[' && self->columns.inputs == 1)
        return mc_json_tensor(json, self->values, self->capacity, &self->row->nesting);
    if (first == '[')
        return mc_json_fail(json, MC_JSON_BAD_VALUE,
                            "a list stands beside other inputs; name it \"input\", or {@ignore} the rest");
    if (first != 't' && first != 'f')
        return mc_json_tensor(json, self->values + slot, 1, &(mc_shape){0});
    self->values[slot] = (float)(first == 't');
    return mc_json_check(json);
}

static mc_status read_id(json_lines *self, mc_json *json) {
    mc_json_token token;
    MC_TRY(mc_json_value(json, &token));
    self->row->id_is_json = token.kind != MC_JSON_STRING;
    if (token.kind != MC_JSON_STRING) {
        if (token.kind != MC_JSON_NULL)
            self->row->id = (mc_text){token.source, token.source_length};
        return MC_OK;
    }
    json_decref(self->id); /* a token holds only the beginning of a long string */
    self->id = json_loadb(token.source, token.source_length, JSON_DECODE_ANY, NULL);
    if (!self->id)
        return mc_fail_memory(json->error);
    self->row->id = (mc_text){json_string_value(self->id), json_string_length(self->id)};
    return MC_OK;
}

static mc_status read_member(mc_json *json, const char *key, void *context) {
    mc_reader *reader = context;
    json_lines *self = reader->state;
    const mc_columns *columns = &self->columns;
    size_t index = self->next_column;
    if (index >= columns->count || strcmp(key, columns->names.items[index]) != 0)
        index = mc_lookup_find(&columns->lookup, key);
    self->next_column = index + 1;
    if (index == MC_NOT_FOUND && columns->id == MC_NOT_FOUND && mc_id_kind_of(key) == MC_ID)
        return read_id(self, json);
    size_t feature = index == MC_NOT_FOUND && columns->are_features
                         ? mc_encoder_find(reader->options.encoder, key, strlen(key))
                         : MC_NOT_FOUND;
    if (feature != MC_NOT_FOUND && reader->fields[feature].kind == MC_RAW_ABSENT)
        return read_raw(reader, json, feature, &reader->fields[feature]);
    if (index == MC_NOT_FOUND && self->takes_every_key)
        return mc_json_fail(json, MC_JSON_BAD_VALUE, "the first object has no key \"%s\"", key);
    if (index == MC_NOT_FOUND)
        return mc_json_check(json);
    if (index == MC_FOUND_TWICE || self->seen_in_row[index] == self->row_number)
        return mc_json_fail(json, MC_JSON_BAD_VALUE, "the key \"%s\" is there twice", key);
    self->seen_in_row[index] = self->row_number;
    mc_column column = columns->items[index];
    if (column.use == MC_COLUMN_LABEL)
        self->labels[column.slot] = (label_value){json->at, column.group};
    if (column.use == MC_COLUMN_INPUT && index == columns->id)
        MC_TRY(read_id(self, (mc_json[]){*json}));
    mc_status status;
    if (column.use == MC_COLUMN_INPUT)
        status = read_input(reader, json, column.slot);
    else
        status = index == columns->id ? read_id(self, json) : mc_json_check(json);
    return status == MC_OK ? MC_OK : mc_fail(json->error, status, "\"%s\": %s", key, json->error->message);
}

static mc_status read_object(mc_reader *reader, mc_json *json) {
    json_lines *self = reader->state;
    const mc_columns *columns = &self->columns;
    self->next_column = 0;
    if (columns->are_features)
        mc_record_start(reader, self->row);
    self->row->nesting = MC_SHAPE((int64_t)columns->inputs);
    MC_TRY(mc_json_object(json, read_member, reader));
    for (size_t i = 0; i < columns->count; i++) {
        mc_column_use use = columns->items[i].use;
        bool is_needed = use == MC_COLUMN_LABEL ||
                         (use == MC_COLUMN_INPUT && !columns->are_features); /* the encoder knows */
        if (is_needed && self->seen_in_row[i] != self->row_number)
            return mc_fail(json->error, MC_INVALID, "the key \"%s\" is missing", columns->names.items[i]);
    }
    for (size_t i = 0; i < columns->labels; i++) {
        mc_json label = *json;
        label.at = self->labels[i].at;
        if (columns->has_label_object)
            MC_TRY(mc_json_object(&label, read_output_labels, reader));
        else
            MC_TRY(read_row_labels(&label, &self->row->labels[self->labels[i].group]));
    }
    if (mc_shape_count(&self->row->nesting) != reader->info.features.count)
        mc_names_free(&reader->info.features);
    return MC_OK;
}

static mc_status read_line(mc_reader *reader, mc_text line, mc_error *error) {
    json_lines *self = reader->state;
    mc_row *row = self->row;
    mc_json json = mc_json_open(line.text, line.length, OTHER_BYTES, error);
    bool is_object = mc_json_peek(&json) == '{';
    if (!is_object && *json.at != '[' && *json.at != '"')
        return mc_json_unexpected(&json, MC_JSON_BAD_SYNTAX, "a JSON list or object");
    if (is_object && !self->columns.items)
        MC_TRY(learn_columns(reader, json, error));
    self->capacity = mc_size_max(line.length / 2 + 1, self->columns.inputs);
    if (row->values)
        MC_TRY(mc_batch_reserve(row->values, self->capacity, &self->values, error));
    mc_labels *labels = NULL;
    if (!is_object && !row->values)
        MC_TRY(mc_row_only_labels(reader, row, &labels, error));
    if (is_object)
        MC_TRY(read_object(reader, &json));
    else if (labels)
        MC_TRY(read_row_labels(&json, labels));
    else if (row->labels)
        return mc_json_unexpected(
            &json, MC_JSON_BAD_VALUE,
            "an object with \"label\", or the key that {@target} names; or give {@labels}");
    else
        MC_TRY(read_whole_input(reader, &json));
    return mc_json_close(&json);
}

/* The next line that is not blank. Adds those that are to `skipped`. */
static mc_status next_line(mc_source *source, mc_text *line, size_t *skipped, mc_error *error) {
    for (;; ++*skipped) {
        MC_TRY(mc_source_line(source, line, error));
        if (!line->text || strspn(line->text, " \t") < line->length)
            return MC_OK;
    }
}

static mc_status next_text(mc_reader *reader, mc_text *text, size_t *line, mc_error *error) {
    json_lines *self = reader->state;
    if (self->document.is_open)
        return mc_document_next(&self->document, reader, text, line, error);
    MC_TRY(next_line(&reader->source, text, &reader->info.skipped_lines, error));
    *line = reader->source.at.lines;
    return MC_OK;
}

/* Learns the columns from the first row, if it is an object. */
static mc_status open_lines(mc_reader *reader, mc_error *error) {
    json_lines *self = reader->state;
    MC_TRY(next_text(reader, &self->first_text, &self->first_line, error));
    if (!self->first_text.text)
        return MC_OK;
    mc_source_unread(&reader->source, self->first_text);
    MC_TRY(mc_document_open(&self->document, reader, error));
    MC_TRY(next_text(reader, &self->first_text, &self->first_line, error));
    if (!self->first_text.text)
        return MC_OK;
    mc_json json = mc_json_open(self->first_text.text, self->first_text.length, OTHER_BYTES, error);
    if (mc_json_peek(&json) != '{') {
        mc_reader_forgo_labels(reader);
        return MC_OK;
    }
    mc_status status = learn_columns(reader, json, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "line %zu: %s", self->first_line, error->message);
}

static mc_status next_row(mc_reader *reader, mc_row *row, mc_error *error) {
    json_lines *self = reader->state;
    mc_text text = self->first_text;
    size_t line = self->first_line;
    if (reader->rows_read > 0)
        MC_TRY(next_text(reader, &text, &line, error));
    if (!text.text)
        return MC_OK;
    self->row = row;
    self->row_number = reader->rows_read + 1;
    row->place = line;
    mc_status status = read_line(reader, text, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "line %zu: %s", line, error->message);
}

static void close_lines(mc_reader *reader) {
    json_lines *self = reader->state;
    mc_columns_free(&self->columns);
    json_decref(self->id);
    mc_buffer_free(&self->spare);
    mc_buffer_free(&self->document.row);
    free(self->seen_in_row);
    free(self->labels);
}

const mc_data_format mc_json_lines_format = {"line", sizeof(json_lines), open_lines, next_row, close_lines};
