#include "core/data/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"

static const char magic[6] = "\x93NUMPY";

bool mc_npy_detect(const void *bytes, size_t size) {
    return size >= sizeof magic && memcmp(bytes, magic, sizeof magic) == 0;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* The header is a Python dictionary. Returns the text after `key` and its colon, or "". */
static const char *find_value(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? skip_spaces(at + 1) : "";
}

static mc_status parse_type(const char *text, mc_element *type, mc_error *error) {
    if (*text == '[')
        return mc_fail(error, MC_INVALID, "the .npy array is structured; save a plain array of numbers");
    if (*text != '\'' && *text != '"')
        return mc_fail(error, MC_INVALID, "the .npy header has no type");
    const char *name = ++text;
    bool big_endian = *text == '>';
    text += strspn(text, "<>|=");
    char kind = *text;
    if (kind == 'O')
        return mc_fail(error, MC_INVALID,
                       "the .npy array holds pickled Python objects; save array.astype('float32'), "
                       "or array.astype(str) for labels");
    size_t size = kind && isdigit((unsigned char)text[1]) ? strtoul(text + 1, NULL, 10) : 0;
    bool is_word = size == 2 || size == 4 || size == 8;
    if (kind == 'b' && size == 1)
        *type = (mc_element){MC_ELEMENT_UNSIGNED, 1, false};
    else if (((kind == 'i' || kind == 'u') && (is_word || size == 1)) || (kind == 'f' && is_word))
        *type = (mc_element){(mc_element_kind)kind, size, big_endian};
    else if ((kind == 'S' || kind == 'U') && size >= 1 && size <= 4096)
        *type = (mc_element){(mc_element_kind)kind, kind == 'U' ? 4 * size : size, big_endian};
    else
        return mc_fail(error, MC_INVALID,
                       "the .npy array has type '%.*s'; save booleans, integers or floats of up to 64 bits",
                       (int)mc_size_min(strcspn(name, "'\""), 16), name);
    return MC_OK;
}

static mc_status parse_shape(const char *text, mc_shape *shape, mc_error *error) {
    *shape = (mc_shape){0};
    if (*text != '(')
        return mc_fail(error, MC_INVALID, "the .npy header has no shape");
    for (text = skip_spaces(text + 1); *text != ')'; text += strspn(text, "L, ")) {
        if (!isdigit((unsigned char)*text))
            return mc_fail(error, MC_INVALID, "the .npy header's shape is not a list of sizes");
        if (shape->rank == MC_MAX_RANK)
            return mc_fail(error, MC_INVALID, "the .npy array has more than %d axes", MC_MAX_RANK);
        char *end;
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        text = end;
    }
    return MC_OK;
}

mc_status mc_npy_parse_header(const void *bytes, size_t size, mc_npy_header *header, mc_error *error) {
    const unsigned char *file = bytes;
    if (!mc_npy_detect(bytes, size))
        return mc_fail(error, MC_INVALID, "not a .npy file; write one with numpy.save");
    if (size < 12)
        return mc_fail(error, MC_INVALID, "the .npy header is cut short");
    if (file[6] < 1 || file[6] > 3)
        return mc_fail(error, MC_INVALID, "the .npy format has version %d; 1 to 3 are known", file[6]);
    mc_element length_type = {MC_ELEMENT_UNSIGNED, file[6] == 1 ? 2 : 4, false};
    size_t start = 8 + length_type.bytes, length = (size_t)mc_element_value(length_type, file + 8);
    header->header_bytes = start + length;
    if (header->header_bytes > MC_NPY_MAX_HEADER_BYTES)
        return mc_fail(error, MC_INVALID, "the .npy header is longer than %d bytes", MC_NPY_MAX_HEADER_BYTES);
    if (header->header_bytes > size)
        return mc_fail(error, MC_INVALID, "the .npy header is cut short");

    char dictionary[MC_NPY_MAX_HEADER_BYTES];
    memcpy(dictionary, file + start, length);
    dictionary[length] = '\0';
    MC_TRY(parse_type(find_value(dictionary, "descr"), &header->type, error));
    MC_TRY(parse_shape(find_value(dictionary, "shape"), &header->shape, error));
    const char *order = find_value(dictionary, "fortran_order");
    if (strncmp(order, "True", 4) != 0 && strncmp(order, "False", 5) != 0)
        return mc_fail(error, MC_INVALID, "the .npy header has no fortran_order");
    header->fortran_order = *order == 'T' && header->shape.rank > 1;
    header->data_bytes = mc_size_mul(mc_shape_count(&header->shape), header->type.bytes);
    return MC_OK;
}

mc_status mc_npy_parse(const void *bytes, size_t size, mc_npy_header *header, mc_error *error) {
    MC_TRY(mc_npy_parse_header(bytes, size, header, error));
    if (!mc_element_is_number(header->type))
        return mc_fail(error, MC_INVALID, "the .npy array holds text, not numbers");
    if (size - header->header_bytes != header->data_bytes)
        return mc_fail(error, MC_INVALID,
                       "a .npy array of shape %s takes %zu bytes, but %zu follow the header",
                       mc_shape_format(&header->shape).text, header->data_bytes, size - header->header_bytes);
    return MC_OK;
}

size_t mc_npy_fortran_offset(const mc_shape *shape, size_t index) {
    size_t offset = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)shape->dims[axis];
        offset = offset * size + index % size;
        index /= size;
    }
    return offset;
}

mc_status mc_npy_values(const void *bytes, const mc_npy_header *header, float *values, mc_error *error) {
    const unsigned char *data = (const unsigned char *)bytes + header->header_bytes;
    const mc_shape *shape = &header->shape;
    size_t count = mc_shape_count(shape);
    /* In Fortran order, a run along the last axis is evenly spaced. */
    size_t run = header->fortran_order ? (size_t)shape->dims[shape->rank - 1] : count;
    size_t first_bad = count;
    for (size_t first = 0; first < count; first += run) {
        size_t offset = header->fortran_order ? mc_npy_fortran_offset(shape, first) : 0;
        size_t good = mc_elements_to_floats(header->type, data + offset * header->type.bytes, run,
                                            count / run, values + first);
        if (good < run)
            first_bad = mc_size_min(first_bad, first + good);
    }
    if (first_bad < count)
        return mc_fail(error, MC_INVALID, "value %zu of the .npy array is not a finite 32-bit number",
                       first_bad);
    return MC_OK;
}
