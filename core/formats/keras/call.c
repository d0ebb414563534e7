#include "core/formats/keras/call.h"

#include <stdlib.h>

#include "core/base/sizes.h"

enum { MAX_WORK = 20 << 20, WORK_PER_CALL = 200 };

bool mc_keras_spend(mc_keras_reader *reader, size_t steps) {
    reader->work = mc_size_add(reader->work, steps);
    if (reader->work > MAX_WORK)
        mc_graph_fail(reader->graph, MC_TOO_LARGE,
                      "the model makes too many calls of layers; the limit is about %d",
                      MAX_WORK / WORK_PER_CALL);
    return mc_graph_status(reader->graph) == MC_OK;
}

json_t *mc_keras_pack(mc_keras_tensor tensor) {
    return json_integer((json_int_t)tensor.mask << 32 | tensor.value);
}

/* Returns the end of what it wrote, or NULL if the lists are ragged or hold anything but numbers. */
static float *flatten(const json_t *value, const mc_shape *shape, int axis, float *values) {
    if (axis == shape->rank) {
        *values = json_is_true(value) ? 1 : (float)json_real_value(value);
        return json_is_real(value) || json_is_boolean(value) ? values + 1 : NULL;
    }
    if (json_array_size(value) != (size_t)shape->dims[axis])
        return NULL;
    for (size_t i = 0; values && i < json_array_size(value); i++)
        values = flatten(json_array_get(value, i), shape, axis + 1, values);
    return values;
}

static mc_value to_constant(mc_keras_layer *layer, const json_t *value) {
    mc_shape shape = {0};
    for (const json_t *list = value; json_is_array(list) && shape.rank < MC_MAX_RANK;
         list = json_array_get(list, 0))
        shape.dims[shape.rank++] = (int64_t)json_array_size(list);
    size_t count = mc_shape_count(&shape);
    if (!mc_keras_spend(layer->reader, count))
        return MC_NO_VALUE;
    float *values = calloc(count + 1, sizeof *values);
    if (!values)
        return mc_graph_fail(layer->reader->graph, MC_NO_MEMORY, "out of memory");
    if (flatten(value, &shape, 0, values))
        return mc_graph_adopt(layer->reader->graph, shape, values);
    free(values);
    return mc_keras_refuse(layer, "found something else where a tensor or numbers should be");
}

mc_keras_tensor mc_keras_unpack(mc_keras_layer *layer, const json_t *value) {
    json_int_t packed = json_integer_value(value);
    if (!value || json_is_null(value) || json_is_integer(value))
        return (mc_keras_tensor){(mc_value)(packed & INT32_MAX), (mc_value)(packed >> 32)};
    if (json_is_string(value))
        return (mc_keras_tensor){.value =
                                     mc_keras_refuse(layer, "can't use %.400s", json_string_value(value))};
    return (mc_keras_tensor){.value = to_constant(layer, value)};
}

void mc_keras_unmask(json_t *tensor) {
    json_integer_set(tensor, json_integer_value(tensor) & INT32_MAX);
}

json_t *mc_keras_argument(const mc_keras_call *call, size_t position, const char *keyword) {
    json_t *value = json_array_get(call->arguments, position);
    return value && !json_is_null(value) ? value : mc_keras_json_get(call->keywords, keyword);
}

static void append_output(mc_keras_call *call, json_t *output) {
    if (json_array_append_new(call->outputs, output) != 0)
        mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
}

void mc_keras_add_output(mc_keras_call *call, mc_keras_tensor tensor) {
    append_output(call, mc_keras_pack(tensor));
}

void mc_keras_add_refused_output(mc_keras_call *call, const char *message) {
    append_output(call, json_string(message));
}

mc_value mc_keras_forward_outputs(mc_keras_call *call, json_t *outputs) {
    mc_keras_tensor first = mc_keras_unpack(call->layer, json_array_get(outputs, 0));
    for (size_t i = 1; i < json_array_size(outputs); i++)
        append_output(call, json_incref(json_array_get(outputs, i)));
    json_decref(outputs);
    call->output_mask = first.mask;
    return first.value;
}

static bool lists_tensors(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_integer(json_array_get(list, i)))
            return true;
    return false;
}

/* Masks travel with their tensors, but newer files also compute them with operations and pass them by name.
 */
static void read_inputs(mc_keras_call *call) {
    json_t *first = json_array_get(call->arguments, 0);
    if (json_object_size(first) == 1)
        first = json_object_iter_value(json_object_iter(first));
    bool several = lists_tensors(first);
    call->input_count = several ? json_array_size(first) : first != NULL;
    if (call->input_count > MC_KERAS_MAX_INPUTS) {
        mc_keras_refuse(call->layer, "it has %zu inputs; the limit is %d", call->input_count,
                        MC_KERAS_MAX_INPUTS);
        call->input_count = 0;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        call->inputs[i] = mc_keras_unpack(call->layer, several ? json_array_get(first, i) : first);
        mc_value mask =
            mc_keras_unpack(call->layer, mc_keras_json_item(json_object_get(call->keywords, "mask"), i))
                .value;
        if (mask)
            call->inputs[i].mask = mask;
    }
    call->x = call->inputs[0].value;
    call->mask = call->inputs[0].mask;
}

/* Keras 3 writes training=False on calls that never asked for it. In Keras 2 it was the author's choice, and
 * the network was trained without that dropout. */
static bool turns_dropout_off(const mc_keras_call *call) {
    return call->version < MC_KERAS(3, 0) && json_is_false(json_object_get(call->keywords, "training"));
}

json_t *mc_keras_run(mc_keras_layer *layer, json_t *arguments, json_t *keywords) {
    mc_keras_reader *reader = layer->reader;
    if (!mc_keras_spend(reader, WORK_PER_CALL))
        return NULL;
    mc_keras_call call = {.layer = layer->same_as ? layer->same_as : layer,
                          .graph = reader->graph,
                          .version = reader->version,
                          .arguments = arguments,
                          .keywords = keywords,
                          .outputs = json_array()};
    mc_graph_label(call.graph, layer->label);
    read_inputs(&call);
    call.output_mask = layer->class->keeps_mask ? call.mask : MC_NO_VALUE;

    bool was_off = reader->dropout_off;
    reader->dropout_off |= turns_dropout_off(&call);
    mc_value output = layer->class->translate(&call);
    reader->dropout_off = was_off;

    mc_graph_label(call.graph, layer->label);
    if (!output)
        mc_keras_refuse(layer, "it is called without its input");
    else if (layer->listed && !mc_graph_data(call.graph, output))
        output = mc_import_layer(reader->import, layer->label, layer->name, layer->type, output);
    if (json_array_insert_new(call.outputs, 0, mc_keras_pack((mc_keras_tensor){output, call.output_mask})) !=
        0)
        mc_graph_fail(call.graph, MC_NO_MEMORY, "out of memory");
    if (mc_graph_status(call.graph) == MC_OK)
        return call.outputs;
    json_decref(call.outputs);
    return NULL;
}

mc_keras_tensor mc_keras_apply(mc_keras_layer *layer, mc_keras_tensor input) {
    json_t *arguments = json_pack("[o]", mc_keras_pack(input));
    json_t *outputs = mc_keras_run(layer, arguments, NULL);
    if (json_array_size(outputs) > 1)
        mc_keras_refuse(layer, "it has %zu outputs where one is needed", json_array_size(outputs));
    mc_keras_tensor output = mc_keras_unpack(layer, json_array_get(outputs, 0));
    json_decref(outputs);
    json_decref(arguments);
    return output;
}
