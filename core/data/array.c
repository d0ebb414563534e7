/* .npy and IDX files: a header, then an array whose first axis counts the rows. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/sizes.h"
#include "core/data/features.h"
#include "core/data/npy.h"
#include "core/signature/match.h"

enum { BLOCK_BYTES = 4 << 20 };

typedef struct {
    mc_element type;
    mc_shape row_shape;
    size_t rows, width, next_row;
    /* In Fortran order a row is scattered over the whole file, so a block of rows is gathered at a time. */
    int descriptor;
    size_t data_offset;
    FILE *copy;  /* of a stream that can't be sought in */
    char *block; /* [width][block_rows]; NULL in C order */
    size_t block_rows;
    mc_buffer text; /* of the element in hand */
} array;

static mc_status set_shape(mc_reader *reader, mc_element type, const mc_shape *shape, mc_error *error) {
    array *self = reader->state;
    const mc_shape *wanted = reader->shape;
    mc_reader_forgo_labels(reader);
    if (reader->options.role != MC_READ_INPUTS && reader->options.group_count > 1 && reader->options.target)
        return mc_fail(error, MC_INVALID, "an array has no columns, and " MC_OUTPUT_LABELS_NEEDED);
    if (reader->options.role == MC_READ_LABELLED && !reader->options.target)
        return mc_fail(error, MC_INVALID, MC_LABELS_NEEDED);
    if (reader->options.role == MC_READ_INPUTS && !reader->options.encoder && reader->options.ignore->count)
        return mc_fail(error, MC_INVALID, "an array has no columns for {@ignore}; save it without them");
    if (reader->options.role == MC_READ_LABELLED ||
        (reader->options.role == MC_READ_LABELS && reader->options.target))
        return mc_fail(error, MC_INVALID,
                       "an array has no columns for {@target}; give the labels' file to {@labels}");
    bool takes_text =
        mc_only_feature(reader->options.encoder, MC_FEATURE_TEXT) != MC_NOT_FOUND && shape->rank <= 1;
    if (!mc_element_is_number(type) && takes_text)
        wanted = NULL;
    else if (reader->options.role != MC_READ_LABELS && !mc_element_is_number(type))
        return mc_fail(error, MC_INVALID, "the array holds text, not numbers");
    bool one_input =
        shape->rank == 0 || (wanted && (mc_shape_count(wanted) > 1 || mc_shape_is_dynamic(wanted)) &&
                             mc_tensor_is_single(shape, wanted));
    self->type = type;
    self->rows = one_input ? 1 : (size_t)shape->dims[0];
    for (int axis = !one_input; axis < shape->rank; axis++)
        self->row_shape.dims[self->row_shape.rank++] = shape->dims[axis];
    self->width = mc_shape_count(&self->row_shape);
    if (self->width == 0)
        return mc_fail(error, MC_INVALID, "the array of shape %s is empty", mc_shape_format(shape).text);
    if (mc_size_mul(self->width, type.bytes) > MC_MAX_ROW_BYTES)
        return mc_fail(error, MC_TOO_LARGE, "a row of the array of shape %s is larger than %d MiB",
                       mc_shape_format(shape).text, MC_MAX_ROW_BYTES >> 20);
    return MC_OK;
}

static mc_status copy_to_temporary_file(mc_source *source, array *self, size_t *bytes, mc_error *error) {
    self->copy = tmpfile();
    bool written = self->copy != NULL;
    for (*bytes = 0; written && mc_source_left(source) > 0;) {
        size_t left = mc_source_left(source);
        written = fwrite(mc_source_bytes(source), 1, left, self->copy) == left;
        *bytes += left;
        source->at.offset += left;
        MC_TRY(mc_source_need(source, 1, error));
    }
    if (!written || fflush(self->copy) != 0)
        return mc_fail(error, MC_IO,
                       "can't copy an array in Fortran order to a temporary file (%s); "
                       "save numpy.ascontiguousarray(array)",
                       strerror(errno));
    self->descriptor = fileno(self->copy);
    return MC_OK;
}

static mc_status prepare_gathering(mc_reader *reader, const mc_npy_header *header, mc_error *error) {
    array *self = reader->state;
    mc_source *source = &reader->source;
    size_t bytes = source->file_bytes - header->header_bytes, row_bytes = self->width * self->type.bytes;
    if (source->file_bytes && gzdirect(source->file)) {
        self->descriptor = source->descriptor;
        self->data_offset = header->header_bytes;
    } else {
        MC_TRY(copy_to_temporary_file(source, self, &bytes, error));
    }
    if (bytes != header->data_bytes)
        return mc_fail(error, MC_INVALID, "an array of shape %s takes %zu bytes, but %zu follow the header",
                       mc_shape_format(&header->shape).text, header->data_bytes, bytes);
    self->block_rows = mc_size_max(mc_size_min(BLOCK_BYTES / row_bytes, self->rows), 1);
    self->block = malloc(self->block_rows * row_bytes);
    return self->block ? MC_OK : mc_fail_memory(error);
}

static mc_status open_npy(mc_reader *reader, mc_error *error) {
    mc_source *source = &reader->source;
    mc_npy_header header;
    MC_TRY(mc_source_need(source, MC_NPY_MAX_HEADER_BYTES, error));
    MC_TRY(mc_npy_parse_header(mc_source_bytes(source), mc_source_left(source), &header, error));
    source->at.offset += header.header_bytes;
    MC_TRY(set_shape(reader, header.type, &header.shape, error));
    return header.fortran_order ? prepare_gathering(reader, &header, error) : MC_OK;
}

/* By the third byte of the file. */
static const mc_element idx_types[] = {
    [0x08] = {MC_ELEMENT_UNSIGNED, 1, true}, [0x09] = {MC_ELEMENT_SIGNED, 1, true},
    [0x0B] = {MC_ELEMENT_SIGNED, 2, true},   [0x0C] = {MC_ELEMENT_SIGNED, 4, true},
    [0x0D] = {MC_ELEMENT_REAL, 4, true},     [0x0E] = {MC_ELEMENT_REAL, 8, true},
};

bool mc_idx_detect(const void *bytes, size_t size) {
    const unsigned char *start = bytes;
    return size >= 4 && start[0] == 0 && start[1] == 0 && start[2] < MC_COUNT(idx_types) &&
           idx_types[start[2]].bytes && start[3] >= 1 && start[3] <= MC_MAX_RANK;
}

static mc_status open_idx(mc_reader *reader, mc_error *error) {
    const unsigned char *header = (const unsigned char *)mc_source_bytes(&reader->source);
    mc_shape shape = {.rank = header[3]};
    size_t bytes = 4 + 4 * (size_t)shape.rank;
    if (mc_source_left(&reader->source) < bytes)
        return mc_fail(error, MC_INVALID, "the IDX header is cut short");
    for (size_t axis = 0; axis < header[3]; axis++)
        shape.dims[axis] =
            (int64_t)mc_element_value((mc_element){MC_ELEMENT_UNSIGNED, 4, true}, header + 4 + 4 * axis);
    reader->source.at.offset += bytes;
    return set_shape(reader, idx_types[header[2]], &shape, error);
}

static mc_status gather_block(array *self, mc_error *error) {
    size_t size = self->type.bytes, bytes = mc_size_min(self->block_rows, self->rows - self->next_row) * size;
    for (size_t i = 0; i < self->width; i++) {
        size_t offset = (mc_npy_fortran_offset(&self->row_shape, i) * self->rows + self->next_row) * size;
        if (pread(self->descriptor, self->block + i * self->block_rows * size, bytes,
                  (off_t)(self->data_offset + offset)) != (ssize_t)bytes)
            return mc_fail(error, MC_IO, "can't read row %zu", self->next_row + 1);
    }
    return MC_OK;
}

static mc_status fetch_row(mc_reader *reader, const char **elements, size_t *stride, mc_error *error) {
    array *self = reader->state;
    if (self->block) {
        *elements = self->block + self->next_row % self->block_rows * self->type.bytes;
        *stride = self->block_rows;
        return self->next_row % self->block_rows == 0 ? gather_block(self, error) : MC_OK;
    }
    size_t bytes = self->width * self->type.bytes;
    MC_TRY(mc_source_need(&reader->source, bytes, error));
    if (mc_source_left(&reader->source) < bytes)
        return mc_fail(error, MC_INVALID, "it is cut short in row %zu of %zu", self->next_row + 1,
                       self->rows);
    *elements = mc_source_bytes(&reader->source);
    *stride = 1;
    reader->source.at.offset += bytes;
    return MC_OK;
}

/* Appends a code point as UTF-8. */
static void append_character(mc_buffer *text, uint32_t point) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    mc_buffer_append(text, &(unsigned char){(unsigned char)(leads[more] | point >> 6 * more)}, 1);
    while (more-- > 0)
        mc_buffer_append(text, &(unsigned char){(unsigned char)(0x80 | (point >> 6 * more & 0x3F))}, 1);
}

/* Leaves the element in self->text, perhaps with NULs after it. */
static mc_status read_text(array *self, const char *element, mc_error *error) {
    mc_element type = self->type, character = {MC_ELEMENT_UNSIGNED, 4, type.big_endian};
    self->text.size = 0;
    mc_buffer_append(&self->text, element, type.kind == MC_ELEMENT_BYTES ? type.bytes : 0);
    for (size_t at = 0; type.kind == MC_ELEMENT_UNICODE && at < type.bytes; at += 4)
        append_character(&self->text, (uint32_t)mc_element_value(character, element + at));
    return self->text.failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status add_label(array *self, const char *element, mc_labels *labels, mc_error *error) {
    if (mc_element_is_number(self->type))
        return mc_labels_add_number(labels, mc_element_value(self->type, element), error);
    MC_TRY(read_text(self, element, error));
    mc_cell_value cell;
    mc_cell_read((mc_text){self->text.data, strlen(self->text.data)}, '.', &cell);
    return mc_labels_add(labels, &cell, error);
}

static mc_status check_end(mc_reader *reader, mc_error *error) {
    const array *self = reader->state;
    if (self->block)
        return MC_OK;
    MC_TRY(mc_source_need(&reader->source, 1, error));
    if (mc_source_left(&reader->source) > 0)
        return mc_fail(error, MC_INVALID, "it goes on after the %zu rows that its header gives", self->rows);
    return MC_OK;
}

/* Column transforms take a value in double precision, and may fill in a NaN. */
static bool is_record(const mc_reader *reader) {
    const mc_encoder_info *takes =
        reader->options.encoder ? mc_encoder_describe(reader->options.encoder) : NULL;
    return takes && !takes->tensor_is_direct && takes->window == 1 &&
           takes->feature_count == ((array *)reader->state)->width;
}

static mc_status next_row(mc_reader *reader, mc_row *row, mc_error *error) {
    array *self = reader->state;
    if (self->next_row == self->rows)
        return check_end(reader, error);
    const char *elements;
    size_t stride;
    MC_TRY(fetch_row(reader, &elements, &stride, error));
    row->place = ++self->next_row;
    row->nesting = self->row_shape;
    mc_labels *labels = NULL;
    if (row->labels) {
        MC_TRY(mc_row_only_labels(reader, row, &labels, error));
        labels->nesting = self->row_shape;
    }
    for (size_t i = 0; labels && i < self->width; i++) {
        mc_status status = add_label(self, elements + i * stride * self->type.bytes, labels, error);
        if (status != MC_OK)
            return mc_fail(error, status, "row %zu, column %zu: %s", row->place, i + 1, error->message);
    }
    if (!row->values)
        return MC_OK;
    if (!mc_element_is_number(self->type)) {
        MC_TRY(read_text(self, elements, error));
        row->raw = (mc_raw){.kind = MC_RAW_TEXT, .data = self->text.data, .size = strlen(self->text.data)};
        return MC_OK;
    }
    if (is_record(reader)) {
        mc_record_start(reader, row);
        for (size_t i = 0; i < self->width; i++)
            reader->fields[i] =
                (mc_raw){.kind = MC_RAW_NUMBER,
                         .number = mc_element_value(self->type, elements + i * stride * self->type.bytes)};
        return MC_OK;
    }
    float *values;
    MC_TRY(mc_batch_reserve(row->values, self->width, &values, error));
    size_t good = mc_elements_to_floats(self->type, elements, self->width, stride, values);
    if (good < self->width)
        return mc_fail(error, MC_INVALID,
                       "row %zu, column %zu (counting from 1): %g is not a finite 32-bit number", row->place,
                       good + 1, mc_element_value(self->type, elements + good * stride * self->type.bytes));
    return MC_OK;
}

static void close_array(mc_reader *reader) {
    array *self = reader->state;
    if (self->copy)
        fclose(self->copy);
    free(self->block);
    mc_buffer_free(&self->text);
}

const mc_data_format mc_npy_format = {"row", sizeof(array), open_npy, next_row, close_array};
const mc_data_format mc_idx_format = {"row", sizeof(array), open_idx, next_row, close_array};
