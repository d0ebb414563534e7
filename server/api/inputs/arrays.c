/* Cuts arrays, as .npy files and the Open Inference Protocol have them, into raw inputs. */
#include <errno.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/encode/features.h"
#include "core/json/number.h"
#include "core/json/print.h"
#include "server/api/inputs/private.h"

/* Where an array's raw values go: `count` of them, `stride` apart. */
typedef struct {
    mc_raw *first;
    size_t count, stride;
    mc_feature_kind kind;
} destination;

/* Moves to the next number, string or word of a list whose syntax is right. False at its end. */
static bool next_value(mc_json *json, const mc_array *array, mc_json_span *value) {
    json->at += strspn(json->at, "[], \t\r\n");
    return json->at < array->data.end && mc_json_skip(json, value) == MC_OK;
}

/* Checks the list's syntax and counts its values, however they are nested. */
static mc_status count_json(mc_json *json, const mc_array *array, size_t *count) {
    MC_TRY(mc_json_check(json));
    json->at = array->data.begin;
    mc_json_span value;
    for (*count = 0; next_value(json, array, &value);)
        ++*count;
    json->at = array->data.begin;
    return MC_OK;
}

/* A null is a missing value, and so is Python's NaN. */
static mc_status read_floats(mc_json *json, const mc_array *array, float *values) {
    for (mc_json_span value; next_value(json, array, &value); values++) {
        char first = *value.begin;
        if (first == 't' || first == 'f') {
            *values = (float)(first == 't');
        } else if (first == 'n' || first == 'N') {
            *values = NAN;
        } else if (!mc_json_scan_float(value.begin, json->end, values)) {
            json->at = value.begin;
            return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "a number");
        }
    }
    return MC_OK;
}

static mc_status split_tensors(mc_inputs *inputs, const mc_array *array, const mc_shape *each, mc_json *json,
                               destination to) {
    size_t size = mc_shape_count(each);
    mc_shape *shape = mc_inputs_allocate(inputs, 1, sizeof *shape);
    float *values = shape ? mc_inputs_allocate(inputs, to.count * size, sizeof *values) : NULL;
    if (!values)
        return MC_NO_MEMORY;
    *shape = *each;
    if (array->is_json)
        MC_TRY(mc_problem_adopt_json(inputs->problem, read_floats(json, array, values), json));
    else /* the encoder judges the values that are not finite */
        mc_npy_values(array->data.begin, &array->layout, values, json->error);
    for (size_t i = 0; i < to.count; i++)
        to.first[i * to.stride] =
            (mc_raw){.kind = MC_RAW_TENSOR, .values = values + i * size, .shape = shape};
    return MC_OK;
}

static mc_status split_strings(mc_inputs *inputs, const mc_array *array, destination to) {
    const char *at = array->data.begin, *end = array->data.end;
    size_t found = 0;
    for (uint32_t length; found < to.count && (size_t)(end - at) >= sizeof length; found++) {
        memcpy(&length, at, sizeof length);
        at += sizeof length;
        if (length > (size_t)(end - at))
            break;
        mc_raw_kind kind = to.kind == MC_FEATURE_IMAGE ? MC_RAW_FILE : MC_RAW_TEXT;
        to.first[found * to.stride] = (mc_raw){.kind = kind, .data = at, .size = length};
        at += length;
    }
    if (found == to.count && at == end)
        return MC_OK;
    return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                     "the binary data is not %zu strings, each after its length in 4 bytes", to.count);
}

/* A number keeps its precision, which an id or a date's days may need. */
static void split_values(const mc_array *array, mc_json *json, destination to) {
    mc_element type = array->layout.type;
    for (size_t i = 0; i < to.count; i++) {
        mc_raw *raw = &to.first[i * to.stride];
        mc_json_span value = {0};
        if (array->is_json) {
            next_value(json, array, &value);
            *raw = mc_raw_json(value);
        } else {
            double number = mc_element_value(type, array->data.begin + i * type.bytes);
            *raw = (mc_raw){.kind = isnan(number) ? MC_RAW_NULL : MC_RAW_NUMBER, .number = number};
        }
    }
}

static mc_status split_scalars(mc_inputs *inputs, const mc_array *array, mc_json *json, destination to) {
    if (array->layout.type.kind == MC_ELEMENT_BYTES && !array->is_json)
        return split_strings(inputs, array, to);
    split_values(array, json, to);
    return MC_OK;
}

static void write_list(mc_buffer *list, const mc_raw *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        mc_buffer_puts(list, i ? "," : "[");
        if (strings[i].kind == MC_RAW_JSON)
            mc_buffer_append(list, strings[i].data, strings[i].size);
        else
            mc_json_write_new(list, json_stringn(strings[i].data, strings[i].size));
    }
    mc_buffer_puts(list, "]");
}

/* Several strings for each input, as a window of categories has, go to the encoder as a JSON list. */
static mc_status split_lists(mc_inputs *inputs, const mc_array *array, size_t size, mc_json *json,
                             destination to) {
    size_t total = mc_size_mul(to.count, size);
    mc_raw *strings = mc_inputs_allocate(inputs, total, sizeof *strings);
    if (!strings)
        return MC_NO_MEMORY;
    MC_TRY(split_scalars(inputs, array, json, (destination){strings, total, 1, MC_FEATURE_TEXT}));
    mc_buffer list = {0};
    mc_status status = MC_OK;
    for (size_t i = 0; i < to.count && status == MC_OK; i++) {
        list.size = 0;
        errno = 0; /* jansson refuses bad text as it does a lack of memory */
        write_list(&list, strings + i * size, size);
        char *text = list.failed ? NULL : mc_inputs_allocate(inputs, list.size + 1, 1);
        if (list.failed && errno == ENOMEM)
            status = mc_refuse_memory(inputs->problem);
        else if (list.failed)
            status = mc_refuse(inputs->problem, MC_PROBLEM_INVALID_VALUE, "a string is not UTF-8");
        else if (!text)
            status = MC_NO_MEMORY;
        else
            to.first[i * to.stride] =
                (mc_raw){MC_RAW_JSON, memcpy(text, list.data, list.size), .size = list.size};
    }
    mc_buffer_free(&list);
    return status;
}

static mc_status check_size(mc_inputs *inputs, const mc_array *array, mc_json *json) {
    if (!array->is_json)
        return array->layout.type.kind == MC_ELEMENT_BYTES ? MC_OK : mc_inputs_check_bytes(inputs, array);
    size_t found = 0;
    MC_TRY(mc_problem_adopt_json(inputs->problem, count_json(json, array, &found), json));
    return mc_inputs_check_values(inputs, array, found);
}

/* The array holds to.count values of the shape `each`. */
static mc_status split(mc_inputs *inputs, const mc_array *array, const mc_shape *each, destination to) {
    mc_error error;
    mc_json json = inputs->json;
    json.at = array->data.begin;
    json.error = &error;
    MC_TRY(check_size(inputs, array, &json));
    size_t size = mc_shape_count(each);
    if (array->layout.type.kind != MC_ELEMENT_BYTES) {
        bool is_tensor = size != 1 || to.kind == MC_FEATURE_TENSOR || to.kind == MC_FEATURE_IMAGE;
        return is_tensor ? split_tensors(inputs, array, each, &json, to)
                         : split_scalars(inputs, array, &json, to);
    }
    if (size == 1)
        return split_scalars(inputs, array, &json, to);
    if (size > 1 &&
        (to.kind == MC_FEATURE_CATEGORY || to.kind == MC_FEATURE_DATE || to.kind == MC_FEATURE_NUMBER))
        return split_lists(inputs, array, size, &json, to);
    return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                     "BYTES data has the shape %s, and an input takes one string; send [N] or [N, 1]",
                     mc_shape_format(&array->layout.shape).text);
}

static size_t batch_size(const mc_shape *whole) {
    return whole->rank ? (size_t)whole->dims[0] : 1;
}

static mc_shape each_of(const mc_shape *whole) {
    return whole->rank ? mc_shape_without(whole, 0) : *whole;
}

mc_status mc_inputs_from_array(mc_inputs *inputs, const mc_array *array) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    const mc_shape *whole = &array->layout.shape;
    inputs->key = array->is_json ? "data" : "the array";
    if (array->layout.type.kind == MC_ELEMENT_BYTES) {
        mc_shape each = each_of(whole);
        MC_TRY(mc_inputs_from_raw(inputs, batch_size(whole), true));
        return split(inputs, array, &each,
                     (destination){inputs->raw, inputs->count, 1, takes->features[0].kind});
    }
    if (!takes->tensor_shape)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "the model takes no single array of numbers; its inputs are %s",
                         mc_encoder_list(inputs->encoder).text);
    if (takes->tensor_is_direct && !(array->is_json && array->is_boolean))
        return mc_tensors_from_array(inputs, array);
    MC_TRY(mc_inputs_split_batch(inputs, whole, takes->tensor_shape));
    MC_TRY(mc_inputs_from_raw(inputs, inputs->count, inputs->is_batch));
    return split(inputs, array, &inputs->shape,
                 (destination){inputs->raw, inputs->count, 1, MC_FEATURE_TENSOR});
}

mc_status mc_inputs_from_columns(mc_inputs *inputs, const mc_array *columns) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    size_t width = takes->feature_count, first = 0;
    while (!columns[first].data.begin)
        first++;
    inputs->key = "the batch";
    mc_raw *fields;
    MC_TRY(mc_inputs_from_records(inputs, batch_size(&columns[first].layout.shape), &fields));

    for (size_t i = first; i < width; i++) {
        const mc_feature *feature = &takes->features[i];
        const mc_shape *whole = &columns[i].layout.shape, each = each_of(whole);
        if (!columns[i].data.begin)
            continue;
        if (batch_size(whole) != inputs->count)
            return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                             "the first axis is the batch, and has size %zu in '%s' and %zu in '%s'",
                             inputs->count, takes->features[first].name, batch_size(whole), feature->name);
        if (split(inputs, &columns[i], &each,
                  (destination){fields + i, inputs->count, width, feature->kind}) != MC_OK)
            return mc_refuse(inputs->problem, inputs->problem->kind, "'%s': %s", feature->name,
                             mc_problem_message(inputs->problem));
    }
    return MC_OK;
}
