#include "core/formats/huggingface/safetensors.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/data/element.h"
#include "core/formats/huggingface/json_file.h"
#include "core/formats/import.h"
#include "core/formats/sniff.h"
#include "core/kernels/kernels.h"
#include "core/text/fields.h"

enum {
    LENGTH_BYTES = 8,
    MAX_HEADER_BYTES = 16 << 20,
    MAX_SHARDS = 512,
    STRIP_ROWS = 32,        /* transposed at a time */
    PIECE_VALUES = 1 << 15, /* converted at a time */
};

typedef struct mc_shard {
    mc_member file;
    size_t data_start;
    size_t unread_bytes; /* tensors that overlap could otherwise ask for any amount of memory */
} shard;

static mc_status refuse_header(const mc_member *file, const char *name, mc_error *error) {
    char start[sizeof MC_LFS_SIGNATURE] = {0};
    MC_TRY(mc_member_read(file, 0, mc_size_min(file->size, sizeof start - 1), start, error));
    if (strcmp(start, MC_LFS_SIGNATURE) == 0)
        return mc_fail(error, MC_INVALID, "%s: " MC_ADVICE_LFS, name);
    return mc_fail(error, MC_INVALID, "%s is not a safetensors file, or is cut short; copy it again", name);
}

static mc_status read_header(shard *own, const char *name, json_t **header, mc_error *error) {
    uint64_t length = 0;
    if (own->file.size >= LENGTH_BYTES)
        MC_TRY(mc_member_read(&own->file, 0, LENGTH_BYTES, &length, error));
    if (length == 0 || length > MAX_HEADER_BYTES || length > own->file.size - LENGTH_BYTES)
        return refuse_header(&own->file, name, error);
    own->data_start = LENGTH_BYTES + length;
    own->unread_bytes = own->file.size - own->data_start;
    char *text = malloc(length);
    if (!text)
        return mc_fail_memory(error);
    mc_status status = mc_member_read(&own->file, LENGTH_BYTES, length, text, error);
    if (status == MC_OK)
        status = mc_fields_parse((mc_utf8){text, length}, name, header, error);
    free(text);
    return status;
}

static mc_status list_tensors(mc_safetensors *weights, json_t *header, mc_error *error) {
    const char *name;
    json_t *entry;
    json_object_del(header, "__metadata__");
    json_object_foreach(header, name, entry) {
        if (!json_is_object(entry) || mc_safetensors_has(weights, name))
            return mc_fail(error, MC_INVALID, "the weight %.200s is damaged, or is in two files", name);
        if (json_object_set_new(entry, "shard", json_integer((json_int_t)weights->shard_count - 1)) ||
            json_object_set(weights->unread, name, entry))
            return mc_fail_memory(error);
    }
    return MC_OK;
}

static mc_status add_shard(mc_safetensors *weights, mc_folder *folder, const char *name, mc_error *error) {
    if (weights->shard_count == MAX_SHARDS)
        return mc_fail(error, MC_TOO_LARGE, "the weights are in more than %d files", MAX_SHARDS);
    shard *own = &weights->shards[weights->shard_count];
    MC_TRY(mc_member_open(folder, name, MC_MAX_MODEL_FILE_BYTES, &own->file, error));
    weights->shard_count++;
    json_t *header = NULL;
    mc_status status = read_header(own, name, &header, error);
    if (status == MC_OK)
        status = list_tensors(weights, header, error);
    json_decref(header);
    return status;
}

static mc_status add_indexed_shards(mc_safetensors *weights, mc_folder *folder, const json_t *index,
                                    mc_error *error) {
    const char *tensor;
    json_t *file;
    json_object_foreach(json_object_get(index, "weight_map"), tensor, file) {
        if (!json_is_string(file))
            return mc_fail(error, MC_INVALID, MC_SAFETENSORS_INDEX " names no file for %.200s", tensor);
        if (!mc_safetensors_has(weights, tensor))
            MC_TRY(add_shard(weights, folder, json_string_value(file), error));
    }
    return MC_OK;
}

mc_status mc_safetensors_open(mc_safetensors *weights, mc_folder *folder, mc_error *error) {
    *weights = (mc_safetensors){.shards = calloc(MAX_SHARDS, sizeof(shard)), .unread = json_object()};
    if (!weights->shards || !weights->unread)
        return mc_fail_memory(error);
    if (mc_folder_has(folder, MC_SAFETENSORS_FILE))
        return add_shard(weights, folder, MC_SAFETENSORS_FILE, error);
    json_t *index;
    MC_TRY(mc_hf_read_json(folder, MC_SAFETENSORS_INDEX, &index, error));
    mc_status status = add_indexed_shards(weights, folder, index, error);
    json_decref(index);
    return status;
}

void mc_safetensors_close(mc_safetensors *weights) {
    for (size_t i = 0; i < weights->shard_count; i++)
        mc_member_close(&weights->shards[i].file);
    free(weights->shards);
    json_decref(weights->unread);
}

bool mc_safetensors_has(const mc_safetensors *weights, const char *name) {
    return json_object_get(weights->unread, name) != NULL;
}

/* Where a tensor's values are, and how they are stored. */
typedef struct {
    const char *name;
    const mc_member *file;
    size_t start;
    mc_element element;
} tensor;

static mc_status check_shape(const json_t *sizes, const char *name, const mc_shape *wanted, mc_error *error) {
    mc_shape shape = {(int)mc_size_min(json_array_size(sizes), MC_MAX_RANK), {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = json_integer_value(json_array_get(sizes, (size_t)axis));
    if (!mc_shape_equal(&shape, wanted))
        return mc_fail(error, MC_INVALID, "the weight %s has the shape %s, but config.json makes it %s", name,
                       mc_shape_format(&shape).text, mc_shape_format(wanted).text);
    return MC_OK;
}

static mc_status find_element(const char *dtype, const char *name, mc_element *element, mc_error *error) {
    static const struct {
        const char *dtype;
        mc_element element;
    } known[] = {{"F32", {MC_ELEMENT_REAL, 4, false}},
                 {"F16", {MC_ELEMENT_REAL, 2, false}},
                 {"BF16", {MC_ELEMENT_BFLOAT, 2, false}},
                 {"F64", {MC_ELEMENT_REAL, 8, false}}};
    for (size_t i = 0; i < MC_COUNT(known); i++) {
        *element = known[i].element;
        if (strcmp(dtype, known[i].dtype) == 0)
            return MC_OK;
    }
    return mc_fail(error, MC_UNSUPPORTED,
                   "the weight %s is stored as %.20s; save the model in float32, float16 or bfloat16", name,
                   dtype);
}

static mc_status locate(mc_safetensors *weights, const char *name, const mc_shape *shape, tensor *found,
                        mc_error *error) {
    json_t *entry = json_object_get(weights->unread, name), *sizes;
    if (!entry)
        return mc_fail(error, MC_INVALID, "the weight %s, which config.json calls for, is missing", name);
    const char *dtype;
    json_int_t first, end, index;
    if (json_unpack(entry, "{s:s, s:o, s:[II!], s:I}", "dtype", &dtype, "shape", &sizes, "data_offsets",
                    &first, &end, "shard", &index))
        return mc_fail(error, MC_INVALID, "the header's entry for the weight %s is damaged", name);
    shard *own = &weights->shards[index];
    *found = (tensor){.name = name, .file = &own->file, .start = own->data_start + (size_t)first};
    MC_TRY(find_element(dtype, name, &found->element, error));
    MC_TRY(check_shape(sizes, name, shape, error));
    size_t bytes = mc_size_mul(mc_shape_count(shape), found->element.bytes);
    if (first < 0 || end < first || (size_t)(end - first) != bytes)
        return mc_fail(error, MC_INVALID, "the offsets of the weight %s do not fit its shape", name);
    if ((size_t)end > own->file.size - own->data_start || bytes > own->unread_bytes)
        return mc_fail(error, MC_INVALID, "%s is too short to hold the weight %s; copy it again",
                       own->file.path, name);
    own->unread_bytes -= bytes;
    json_object_del(weights->unread, name);
    return MC_OK;
}

static mc_status read_values(const tensor *from, size_t first, size_t count, float *values, mc_error *error) {
    size_t each = from->element.bytes;
    if (each == sizeof(float))
        return mc_member_read(from->file, from->start + first * each, count * each, values, error);
    char *stored = malloc(PIECE_VALUES * each);
    mc_status status = stored ? MC_OK : mc_fail_memory(error);
    for (size_t done = 0; done < count && status == MC_OK; done += PIECE_VALUES) {
        size_t piece = mc_size_min(PIECE_VALUES, count - done);
        status = mc_member_read(from->file, from->start + (first + done) * each, piece * each, stored, error);
        if (status == MC_OK)
            mc_elements_to_floats(from->element, stored, piece, 1, values + done);
    }
    free(stored);
    return status;
}

/* [rows][columns] in the file to [columns][rows] in `values`. */
static mc_status read_transposed(const tensor *from, size_t rows, size_t columns, float *values,
                                 mc_error *error) {
    size_t stride = columns + MC_CACHE_LINE / sizeof(float); /* keeps rows out of each other's cache sets */
    float *strip = calloc(mc_size_min(STRIP_ROWS, rows) * stride, sizeof *strip);
    mc_status status = strip ? MC_OK : mc_fail_memory(error);
    for (size_t first = 0; first < rows && status == MC_OK; first += STRIP_ROWS) {
        size_t count = mc_size_min(STRIP_ROWS, rows - first);
        for (size_t row = 0; row < count && status == MC_OK; row++)
            status = read_values(from, (first + row) * columns, columns, strip + row * stride, error);
        for (size_t column = 0; column < columns; column++)
            for (size_t row = 0; row < count; row++)
                values[column * rows + first + row] = strip[row * stride + column];
    }
    free(strip);
    return status;
}

mc_status mc_safetensors_take(mc_safetensors *weights, const char *name, const mc_shape *shape,
                              bool first_axis_last, float **values, mc_error *error) {
    tensor found;
    MC_TRY(locate(weights, name, shape, &found, error));
    /* With the slack that a graph's constant has, the graph need not move it. */
    size_t count = mc_shape_count(shape), bytes = (count + MC_SLACK) * sizeof(float),
           rows = (size_t)shape->dims[0];
    if (!(*values = malloc(bytes)))
        return mc_fail_memory(error);
    mc_advise_huge_pages(*values, bytes);
    mc_status status = first_axis_last ? read_transposed(&found, rows, count / rows, *values, error)
                                       : read_values(&found, 0, count, *values, error);
    if (status != MC_OK)
        free(*values);
    return status;
}
