/* Finds the inputs among the tensors of an Open Inference request. One tensor may be the whole input; or
 * else each is a feature, and its first axis is the batch. */
#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/encode/features.h"
#include "server/api/oip.h"

static const struct {
    const char *name;
    mc_element_kind kind;
    size_t bytes;
} datatypes[] = {
    {"FP32", MC_ELEMENT_REAL, 4},       {"FP64", MC_ELEMENT_REAL, 8},
    {"FP16", MC_ELEMENT_REAL, 2},       {"INT8", MC_ELEMENT_SIGNED, 1},
    {"INT16", MC_ELEMENT_SIGNED, 2},    {"INT32", MC_ELEMENT_SIGNED, 4},
    {"INT64", MC_ELEMENT_SIGNED, 8},    {"UINT8", MC_ELEMENT_UNSIGNED, 1},
    {"UINT16", MC_ELEMENT_UNSIGNED, 2}, {"UINT32", MC_ELEMENT_UNSIGNED, 4},
    {"UINT64", MC_ELEMENT_UNSIGNED, 8}, {"BOOL", MC_ELEMENT_UNSIGNED, 1},
    {"BYTES", MC_ELEMENT_BYTES, 0},
};

bool mc_oip_set_datatype(mc_array *array, const char *name) {
    for (size_t i = 0; i < MC_COUNT(datatypes); i++) {
        if (strcmp(name, datatypes[i].name) != 0)
            continue;
        array->layout.type = (mc_element){.kind = datatypes[i].kind, .bytes = datatypes[i].bytes};
        array->is_boolean = strcmp(name, "BOOL") == 0;
        return true;
    }
    return false;
}

/* "input" always names the whole input, and so does the file's own name for its only one. */
static bool names_whole_input(const mc_inputs *inputs, const char *name) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    const mc_ports *ports = inputs->batch.ports;
    if (mc_encoder_find(inputs->encoder, name, strlen(name)) != MC_NOT_FOUND && takes->feature_count == 1)
        return takes->tensor_shape || takes->features->kind == MC_FEATURE_TEXT;
    return strcmp(name, MC_OIP_INPUT_NAME) == 0 ||
           (ports->count == 1 && strcmp(name, ports->items->name) == 0);
}

static mc_status place_binary_data(mc_inference *inference, mc_oip_tensor *tensors, size_t count,
                                   size_t json_bytes) {
    size_t binary_bytes = inference->body.size - json_bytes, declared_bytes = 0;
    for (size_t i = 0; i < count; i++)
        declared_bytes = mc_size_add(declared_bytes, tensors[i].binary_bytes);
    if (binary_bytes != declared_bytes)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "%zu bytes follow the JSON, going by " MC_OIP_LENGTH_HEADER
                         ", but binary_data_size is %zu in all",
                         binary_bytes, declared_bytes);
    const char *at = inference->body.data + json_bytes;
    for (size_t i = 0; i < count; at += tensors[i++].binary_bytes)
        if (!tensors[i].array.is_json)
            tensors[i].array.data = (mc_json_span){.begin = at, .end = at + tensors[i].binary_bytes};
    return MC_OK;
}

mc_status mc_oip_find_inputs(mc_inference *inference, mc_oip_tensor *tensors, size_t count,
                             size_t json_bytes) {
    mc_inputs *inputs = &inference->inputs;
    MC_TRY(place_binary_data(inference, tensors, count, json_bytes));
    if (count == 1 && names_whole_input(inputs, tensors->name))
        return mc_inputs_from_array(inputs, &tensors->array);

    mc_array *columns =
        mc_inputs_allocate(inputs, mc_encoder_describe(inputs->encoder)->feature_count, sizeof *columns);
    if (!columns)
        return MC_NO_MEMORY;
    for (const mc_oip_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        size_t feature = mc_encoder_find(inputs->encoder, tensor->name, strlen(tensor->name));
        if (feature == MC_NOT_FOUND)
            return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                             "the model has no input '%s'; send %s, or one tensor named '" MC_OIP_INPUT_NAME
                             "'",
                             tensor->name, mc_encoder_list(inputs->encoder).text);
        if (columns[feature].data.begin)
            return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST, "inputs has '%s' twice", tensor->name);
        columns[feature] = tensor->array;
    }
    return mc_inputs_from_columns(inputs, columns);
}

mc_status mc_oip_open_raw(mc_inference *inference) {
    const mc_encoder_info *takes = mc_encoder_describe(inference->inputs.encoder);
    const mc_buffer *body = &inference->body;
    if (!takes->tensor_shape)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER " is 0, but the model takes no single array of numbers");
    mc_array array = {.layout.shape = *takes->tensor_shape, .data = {body->data, body->data + body->size, 0}};
    mc_oip_set_datatype(&array, mc_oip_input_datatype(inference->served->info));
    mc_shape *shape = &array.layout.shape;
    size_t bytes_per_step = mc_shape_count(shape) * array.layout.type.bytes;
    int dynamic_axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == MC_DYNAMIC) {
            shape->dims[axis] = (int64_t)mc_ceil_div(body->size, bytes_per_step);
            dynamic_axes++;
        }
    if (dynamic_axes > 1)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER
                         " is 0, but raw data can't give the lengths of %d dynamic axes; "
                         "send JSON with the shape before the data",
                         dynamic_axes);
    inference->oip.binary_by_default = true;
    return mc_inputs_from_array(&inference->inputs, &array);
}
