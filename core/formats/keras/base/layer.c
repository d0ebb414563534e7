#include "core/formats/keras/base/layer.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mc_value mc_keras_refuse(mc_keras_layer *layer, const char *format, ...) {
    mc_keras_reader *reader = layer->reader;
    char message[600];
    int length = snprintf(message, sizeof message, "(%.80s): ", layer->type);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);

    if (reader->translating) {
        mc_graph_label(reader->graph, layer->label);
        return mc_graph_fail(reader->graph, MC_UNSUPPORTED, "%s", message + length);
    }
    json_t *labels = json_object_get(reader->refusals, message);
    if (!labels && json_object_set_new_nocheck(reader->refusals, message, json_object()) == 0)
        labels = json_object_get(reader->refusals, message);
    if (json_object_set_new_nocheck(labels, layer->label, json_null()) != 0)
        mc_graph_fail(reader->graph, MC_NO_MEMORY, "out of memory");
    return MC_NO_VALUE;
}

/* The option if it is there and `valid`; otherwise NULL. */
static json_t *checked(mc_keras_layer *layer, const char *key, json_t *value, bool valid,
                       const char *expected) {
    if (value && !valid)
        mc_keras_refuse(layer, "%s must be %s", key, expected);
    return valid ? value : NULL;
}

bool mc_keras_flag(mc_keras_layer *layer, const char *key, bool fallback) {
    json_t *value = json_object_get(layer->config, key);
    return value ? mc_keras_json_truth(value) : fallback;
}

const char *mc_keras_text(mc_keras_layer *layer, const char *key, const char *fallback) {
    json_t *value = mc_keras_json_get(layer->config, key);
    return checked(layer, key, value, json_is_string(value), "text") ? json_string_value(value) : fallback;
}

float mc_keras_real(mc_keras_layer *layer, const char *key, float fallback) {
    json_t *value = mc_keras_json_get(layer->config, key);
    return checked(layer, key, value, json_is_real(value), "a number") ? (float)json_real_value(value)
                                                                       : fallback;
}

int64_t mc_keras_to_integer(mc_keras_layer *layer, const json_t *value, const char *what) {
    double number = json_real_value(value);
    if (json_is_real(value) && number == floor(number) && fabs(number) <= MC_KERAS_MAX_INTEGER)
        return (int64_t)number;
    mc_keras_refuse(layer, "%s must be a whole number, of at most %d", what, MC_KERAS_MAX_INTEGER);
    return 1;
}

int64_t mc_keras_integer(mc_keras_layer *layer, const char *key, int64_t fallback) {
    json_t *value = mc_keras_json_get(layer->config, key);
    return value ? mc_keras_to_integer(layer, value, key) : fallback;
}

mc_shape mc_keras_to_shape(mc_keras_layer *layer, json_t *list, const char *what) {
    size_t count = mc_keras_json_count(list);
    if (count > MC_MAX_RANK) {
        mc_keras_refuse(layer, "%s has %zu entries; the limit is %d", what, count, MC_MAX_RANK);
        count = MC_MAX_RANK;
    }
    mc_shape shape = {.rank = (int)count};
    for (size_t i = 0; i < count; i++) {
        json_t *size = mc_keras_json_item(list, i);
        shape.dims[i] = json_is_null(size) ? MC_DYNAMIC : mc_keras_to_integer(layer, size, what);
    }
    return shape;
}

void mc_keras_sizes(mc_keras_layer *layer, const char *key, int count, int64_t fallback, int64_t *sizes) {
    mc_shape given = mc_keras_to_shape(layer, json_object_get(layer->config, key), key);
    for (int i = 0; i < count; i++) {
        sizes[i] = given.rank == 0       ? fallback
                   : given.rank == 1     ? given.dims[0]
                   : given.rank == count ? given.dims[i]
                                         : 0;
        if (sizes[i] < 1) {
            mc_keras_refuse(layer, "%s must be %s of at least 1", key,
                            count == 1 ? "a size" : "a size for each axis,");
            sizes[i] = 1;
        }
    }
}

int64_t mc_keras_size(mc_keras_layer *layer, const char *key) {
    int64_t size;
    mc_keras_sizes(layer, key, 1, 0, &size);
    return size;
}

int mc_keras_choice(mc_keras_layer *layer, const char *key, const char *const *choices) {
    const char *given = mc_keras_text(layer, key, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (!strcasecmp(given, choices[i]))
            return i;
    mc_buffer list = {0};
    for (int i = 0; choices[i]; i++)
        mc_buffer_printf(&list, "%s'%s'", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    mc_keras_refuse(layer, "%s='%.40s' is not supported; use %s", key, given,
                    list.failed ? "another" : list.data);
    mc_buffer_free(&list);
    return 0;
}

bool mc_keras_channels_first(mc_keras_layer *layer) {
    return mc_keras_choice(layer, "data_format", (const char *[]){"channels_last", "channels_first", NULL});
}

void mc_keras_forbid(mc_keras_layer *layer, const char *key, const char *way_out) {
    if (mc_keras_flag(layer, key, false))
        mc_keras_refuse(layer, "%s is not supported; %s", key, way_out);
}

static void declare(mc_keras_layer *layer, const char *name, bool trainable) {
    assert(layer->slot_count < MC_KERAS_MAX_WEIGHTS);
    layer->slots[layer->slot_count++] = (mc_keras_slot){.name = name, .trainable = trainable};
}

void mc_keras_declare(mc_keras_layer *layer, const char *name) {
    declare(layer, name, true);
}

void mc_keras_declare_statistic(mc_keras_layer *layer, const char *name) {
    declare(layer, name, false);
}

void mc_keras_declare_by_path(mc_keras_layer *layer, const char *path) {
    declare(layer, path, false);
    layer->slots[layer->slot_count - 1].is_path = true;
}

mc_keras_array *mc_keras_slot_array(const mc_keras_layer *layer, const char *name) {
    for (int i = 0; i < layer->slot_count; i++)
        if (!strcmp(layer->slots[i].name, name))
            return layer->slots[i].array;
    return NULL;
}

mc_value mc_keras_weight(mc_keras_layer *layer, const char *name, mc_shape shape) {
    mc_keras_array *array = mc_keras_slot_array(layer, name);
    if (!array)
        return MC_NO_VALUE;
    if (!mc_shape_equal(&array->shape, &shape))
        return mc_graph_fail(layer->reader->graph, MC_INVALID,
                             "its %s has the shape %s, but its config and input call for %s", name,
                             mc_shape_format(&array->shape).text, mc_shape_format(&shape).text);
    if (array->data)
        array->value = mc_graph_adopt(layer->reader->graph, shape, array->data);
    array->data = NULL;
    return array->value;
}
