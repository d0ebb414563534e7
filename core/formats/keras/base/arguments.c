#include "core/formats/keras/base/arguments.h"

#include <stdio.h>
#include <string.h>

#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/base/version.h"

/* What the layers call their first parameter. */
static const char input_names[] = "inputs input sequences query data x";

static void fail_memory(mc_keras_call *call) {
    mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
}

static void name_positional_arguments(mc_keras_call *call) {
    const char *names = call->layer->schema->arguments ? call->layer->schema->arguments : "";
    for (size_t i = 1; i < json_array_size(call->arguments); i++) {
        char name[40];
        size_t length = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        names += length + strspn(names + length, " ");
        if (length == 0)
            mc_keras_refuse(call->layer, "argument %zu of its call is not supported", i + 1);
        else if (json_object_set(call->keywords, name, json_array_get(call->arguments, i)) != 0)
            fail_memory(call);
    }
}

/* `layer` vouches for the arguments of a user's own class. */
static void check_keywords(mc_keras_call *call) {
    const char *key;
    json_t *value;
    json_object_foreach(call->keywords, key, value) {
        if (json_is_null(value) || mc_keras_among(key, "mask training") ||
            mc_keras_among(key, call->layer->schema->arguments))
            continue;
        if (!call->first && mc_keras_among(key, input_names))
            call->first = value;
        else if (!call->layer->custom)
            mc_keras_refuse(call->layer, "the argument %.40s of its call is not supported", key);
    }
}

/* A list of numbers is one constant, and not a structure. A null stands for a mask that is absent. */
static bool is_leaf(json_t *value) {
    if (json_is_object(value))
        return false;
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_t *item = json_array_get(value, i);
        if (json_is_integer(item) || json_is_null(item) || !is_leaf(item))
            return false;
    }
    return true;
}

static json_t *leaves_of(mc_keras_call *call, json_t *structure) {
    json_t *leaves = mc_keras_json_flatten(structure, is_leaf);
    if (!leaves)
        fail_memory(call);
    return leaves;
}

/* Masks travel with their tensors, but a call may also be given them, as Keras 3's files always are. */
static void read_given_masks(mc_keras_call *call) {
    json_t *masks = leaves_of(call, mc_keras_argument(call, "mask"));
    for (size_t i = 0; i < call->input_count; i++) {
        mc_keras_tensor given = mc_keras_unpack(call->layer, json_array_get(masks, i));
        if (!given.value)
            continue;
        if (i == 0)
            call->mask_dtype = given.dtype;
        bool as_it_is = call->layer->schema->takes_any_mask;
        call->inputs[i].mask =
            as_it_is ? given.value : mc_keras_require_truth(call->graph, given.value, given.dtype);
    }
    json_decref(masks);
}

static mc_keras_tensor read_input(mc_keras_call *call, const json_t *packed) {
    mc_keras_layer *layer = call->layer;
    mc_keras_tensor input = mc_keras_unpack_raw(layer, packed);
    if (!mc_keras_is_raw(input) || (layer->schema && layer->schema->takes_raw))
        return input;
    /* A constant stands in for a single string, to find the shape that the layer gives it. */
    mc_shape shape = mc_keras_raw_shape(layer->reader, input);
    bool is_single_string =
        input.dtype == MC_KERAS_STRING && !mc_shape_is_dynamic(&shape) && mc_shape_count(&shape) == 1;
    input.value = is_single_string && layer->only_reshapes ? mc_graph_fill(call->graph, shape, 0)
                                                           : mc_keras_raw_value(layer, input);
    return input;
}

static void read_inputs(mc_keras_call *call) {
    json_t *inputs = leaves_of(call, call->first);
    size_t count = json_array_size(inputs);
    const mc_keras_schema *schema = call->layer->schema;
    size_t limit = !schema || schema->takes_list ? MC_KERAS_MAX_INPUTS : 1;
    if (count > limit)
        mc_keras_refuse(call->layer, "it has %zu inputs; the limit is %zu", count, limit);
    else
        call->input_count = count;
    for (size_t i = 0; i < call->input_count; i++)
        call->inputs[i] = read_input(call, json_array_get(inputs, i));
    json_decref(inputs);
}

void mc_keras_bind_arguments(mc_keras_call *call, json_t *keywords) {
    call->keywords = json_is_object(keywords) ? json_copy(keywords) : json_object();
    if (!call->keywords || json_object_size(call->keywords) != json_object_size(keywords))
        fail_memory(call);
    call->first = json_array_get(call->arguments, 0);
    if (call->layer->schema) {
        name_positional_arguments(call);
        check_keywords(call);
    }
    read_inputs(call);
    mc_value own_mask = call->inputs[0].mask;
    call->mask_dtype = MC_KERAS_BOOL;
    if (call->layer->schema)
        read_given_masks(call);
    call->x = call->inputs[0].value;
    call->mask = call->inputs[0].mask;
    /* Keras 3 before 3.11 heeds a mask that it is given, but passes on the input's own. */
    bool passes_own = own_mask != call->mask && call->version >= MC_KERAS(3, 0) &&
                      !mc_keras_since(call->layer, MC_KERAS(3, 11));
    call->passed_mask = passes_own ? own_mask : call->mask;
}
