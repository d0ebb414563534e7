#include "core/formats/onnx/tensor.h"

#include "core/base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX stores tensors little-endian");

typedef enum { UNSUPPORTED, UNSIGNED, SIGNED, BOOLEAN, HALF, BRAIN_HALF, SINGLE, DOUBLE } encoding;

typedef struct {
    encoding encoding;
    size_t bytes;
    mc_dtype port_type;
} element;

/* By ONNX's number for the type. */
static const element elements[] = {
    [1] = {SINGLE, 4, MC_FLOAT32},      [2] = {UNSIGNED, 1, MC_UINT8},   [3] = {SIGNED, 1, MC_INT8},
    [4] = {UNSIGNED, 2, MC_UINT16},     [5] = {SIGNED, 2, MC_INT16},     [6] = {SIGNED, 4, MC_INT32},
    [7] = {SIGNED, 8, MC_INT64},        [9] = {BOOLEAN, 1, MC_BOOL},     [10] = {HALF, 2, MC_FLOAT32},
    [11] = {DOUBLE, 8, MC_FLOAT32},     [12] = {UNSIGNED, 4, MC_UINT32}, [13] = {UNSIGNED, 8, MC_UINT64},
    [16] = {BRAIN_HALF, 2, MC_FLOAT32},
};

bool mc_onnx_element_type(int64_t number, mc_onnx_type *type) {
    encoding kind =
        number >= 0 && number < (int64_t)MC_COUNT(elements) ? elements[number].encoding : UNSUPPORTED;
    *type = kind == BOOLEAN ? MC_ONNX_BOOLEAN : kind >= HALF ? MC_ONNX_REAL : MC_ONNX_INTEGER;
    return kind != UNSUPPORTED;
}

mc_integer_type mc_onnx_integer_type(int number) {
    element type = elements[number ? number : MC_ONNX_INT64];
    return (mc_integer_type){.bits = 8 * (int)type.bytes, .is_signed = type.encoding == SIGNED};
}

mc_dtype mc_onnx_port_type(int number) {
    return elements[number].port_type;
}

static float decode_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    float fraction = (float)(bits & 1023);
    float special = fraction ? NAN : INFINITY;
    float size = exponent == 31 ? special
                 : exponent     ? ldexpf(fraction + 1024, exponent - 25)
                                : fraction * 0x1p-24F;
    return bits >> 15 ? -size : size;
}

static float decode(element type, const uint8_t *bytes) {
    union {
        uint64_t bits;
        float single;
        double wide;
    } number = {0};
    memcpy(&number, bytes, type.bytes);
    size_t spare_bits = 64 - 8 * type.bytes;
    switch (type.encoding) {
    case SIGNED:
        return (float)((int64_t)(number.bits << spare_bits) >> spare_bits);
    case BOOLEAN:
        return number.bits ? 1 : 0;
    case HALF:
        return decode_half(number.bits);
    case BRAIN_HALF:
        number.bits <<= 16;
        return number.single;
    case SINGLE:
        return number.single;
    case DOUBLE:
        return (float)number.wide;
    default:
        return (float)number.bits;
    }
}

/* Stored values. Narrow types lie in the low bytes of the entries of a wider list. */
typedef struct {
    void *bytes;
    size_t size, stride;
} storage;

static storage storage_of(const Onnx__Tensor *tensor, element type) {
    if (tensor->has_raw_data)
        return (storage){tensor->raw_data.data, tensor->raw_data.len, type.bytes};
    if (type.encoding == SINGLE)
        return (storage){tensor->float_data, tensor->n_float_data * 4, 4};
    if (type.encoding == DOUBLE)
        return (storage){tensor->double_data, tensor->n_double_data * 8, 8};
    if (type.encoding == SIGNED && type.bytes == 8)
        return (storage){tensor->int64_data, tensor->n_int64_data * 8, 8};
    if (type.encoding == UNSIGNED && type.bytes >= 4)
        return (storage){tensor->uint64_data, tensor->n_uint64_data * 8, 8};
    return (storage){tensor->int32_data, tensor->n_int32_data * 4, 4};
}

static mc_value decode_all(mc_graph *graph, mc_shape shape, element type, storage stored) {
    size_t count = mc_shape_count(&shape);
    float *values = malloc(mc_size_max(count, 1) * sizeof *values);
    if (!values)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        values[i] = decode(type, (const uint8_t *)stored.bytes + i * stored.stride);
    return mc_graph_adopt(graph, shape, values);
}

/* Takes over stored.bytes. */
static mc_value adopt_all(mc_graph *graph, mc_shape shape, element type, storage stored) {
    if (type.encoding == SINGLE && stored.size)
        return mc_graph_adopt(graph, shape, stored.bytes);
    mc_value constant = decode_all(graph, shape, type, stored);
    free(stored.bytes);
    return constant;
}

static bool read_shape(mc_graph *graph, const Onnx__Tensor *tensor, mc_shape *shape) {
    if (tensor->n_dims > MC_MAX_RANK)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "the tensor has %zu axes; the limit is %d",
                             tensor->n_dims, MC_MAX_RANK);
    *shape = (mc_shape){.rank = (int)tensor->n_dims};
    for (int i = 0; i < shape->rank; i++) {
        shape->dims[i] = tensor->dims[i];
        if (shape->dims[i] < 0)
            return mc_graph_fail(graph, MC_INVALID, "the tensor has an axis of negative size");
    }
    if (mc_shape_count(shape) > MC_MAX_TENSOR_VALUES)
        return mc_graph_fail(graph, MC_TOO_LARGE, "a tensor of shape %s is past the limit of %zu values",
                             mc_shape_format(shape).text, MC_MAX_TENSOR_VALUES);
    return true;
}

/* `owner` is `tensor` when its values may be taken, or else NULL. */
static mc_value read_values(mc_import *import, const Onnx__Tensor *tensor, Onnx__Tensor *owner) {
    mc_graph *graph = import->graph;
    element type = elements[tensor->data_type];
    mc_shape shape = {0};
    if (!read_shape(graph, tensor, &shape))
        return MC_NO_VALUE;
    size_t count = mc_shape_count(&shape);
    if (tensor->data_location == 1) {
        storage stored = {.size = count * type.bytes, .stride = type.bytes};
        stored.bytes = mc_onnx_read_external(import, tensor, stored.size);
        return stored.bytes ? adopt_all(graph, shape, type, stored) : MC_NO_VALUE;
    }

    storage stored = storage_of(tensor, type);
    if (stored.size != count * stored.stride)
        return mc_graph_fail(graph, MC_INVALID, "the tensor has shape %s, but holds %zu values",
                             mc_shape_format(&shape).text, stored.size / stored.stride);
    if (owner && owner->has_raw_data) {
        owner->raw_data = (ProtobufCBinaryData){0};
    } else if (owner && type.encoding == SINGLE) {
        owner->float_data = NULL;
        owner->n_float_data = 0;
    } else {
        return decode_all(graph, shape, type, stored);
    }
    return adopt_all(graph, shape, type, stored);
}

static mc_onnx_value read_tensor(mc_import *import, const Onnx__Tensor *tensor, Onnx__Tensor *owner) {
    mc_onnx_value value = {.element = tensor->data_type};
    if (mc_onnx_element_type(tensor->data_type, &value.type))
        value.id = read_values(import, tensor, owner);
    else
        mc_graph_fail(import->graph, MC_UNSUPPORTED,
                      "the tensor's element type (%d) is not supported; export the model in float32",
                      tensor->data_type);
    return value.id ? value : MC_ONNX_NONE;
}

mc_onnx_value mc_onnx_copy_tensor(mc_import *import, const Onnx__Tensor *tensor) {
    return read_tensor(import, tensor, NULL);
}

mc_onnx_value mc_onnx_take_tensor(mc_import *import, Onnx__Tensor *tensor) {
    return read_tensor(import, tensor, tensor);
}
