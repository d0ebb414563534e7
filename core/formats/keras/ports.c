#include "core/formats/keras/ports.h"

#include <stdio.h>
#include <string.h>

#include "core/formats/keras/layers/classes.h"

/* A walk over a functional model's "input_layers" or "output_layers". */
typedef struct {
    mc_keras_layer *model;
    json_t *references; /* in Keras's order */
    mc_buffer *ports;
    bool are_inputs;
} listing;

static bool has_name(const mc_buffer *ports, const char *name) {
    for (size_t i = 0; i < MC_LENGTH(ports, mc_keras_port); i++)
        if (!strcmp(MC_ITEMS(ports, mc_keras_port)[i].name, name))
            return true;
    return false;
}

/* Several outputs of one layer are "name", "name_1" and so on, as in Keras 2. */
static void add_port(mc_keras_layer *model, mc_buffer *ports, const char *name, mc_keras_port port) {
    snprintf(port.name, sizeof port.name, "%s", name);
    for (int number = 1; has_name(ports, port.name); number++)
        snprintf(port.name, sizeof port.name, "%.180s_%d", name, number);
    mc_buffer_append(ports, &port, sizeof port);
    if (ports->failed)
        mc_graph_fail(model->reader->graph, MC_NO_MEMORY, "out of memory");
}

/* `layer` has the input's dtype in its config, or is NULL. */
static mc_keras_port describe_input(mc_keras_layer *model, const mc_keras_layer *layer, json_t *sizes) {
    mc_keras_port port = {.shape = mc_keras_to_shape(model, sizes, "the input's shape")};
    if (port.shape.rank == 0 && model->first_child)
        mc_keras_refuse(model,
                        "the file does not give the input's shape; start the model with keras.Input(shape), "
                        "and save it again");
    port.shape.dims[0] = 1;
    if (layer)
        mc_keras_parse_input_dtype(mc_keras_dtype_name(json_object_get(layer->config, "dtype")), &port.dtype);
    return port;
}

static void add_reference(listing *list, json_t *reference, const char *key) {
    const char *layer_name = json_string_value(json_array_get(reference, 0));
    mc_keras_port port = {0};
    if (list->are_inputs) {
        const mc_keras_layer *layer = list->model->first_child;
        while (layer && strcmp(layer->name, layer_name) != 0)
            layer = layer->next_sibling;
        port = describe_input(list->model, layer, layer ? mc_keras_declared_shape(layer) : NULL);
    }
    while (port.position < json_array_size(list->references) &&
           json_array_get(list->references, port.position) != reference)
        port.position++;
    add_port(list->model, list->ports, key ? key : layer_name, port);
}

static void add_references(listing *list, json_t *value, const char *key) {
    if (mc_keras_is_reference(value)) {
        add_reference(list, value, key);
        return;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        add_references(list, json_array_get(value, i), NULL);
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        add_references(list, json_object_iter_value(member), json_object_iter_key(member));
}

static void list_functional(mc_keras_layer *model, bool are_inputs, mc_buffer *ports) {
    const char *key = are_inputs ? "input_layers" : "output_layers";
    size_t limit = are_inputs ? MC_MAX_INPUT_PORTS : MC_MAX_OUTPUTS;
    listing list = {model, mc_keras_references(model, key), ports, are_inputs};
    size_t count = json_array_size(list.references);
    if (count == 0 || count > limit)
        mc_keras_refuse(model, "the model has %zu %s; mcdrop serves from 1 to %zu", count,
                        are_inputs ? "inputs" : "outputs", limit);
    else
        add_references(&list, json_object_get(model->config, key), NULL);
    json_decref(list.references);
}

static bool is_functional(const mc_keras_layer *model) {
    return model->class->translate == mc_keras_translate_functional;
}

/* A Sequential's input shape stands on its first layer, however deeply that is nested. */
static const mc_keras_layer *find_input_layer(const mc_keras_layer *layer) {
    if (mc_keras_declared_shape(layer))
        return layer;
    if (!layer->first_child || !layer->first_child->listed)
        return NULL;
    return find_input_layer(layer->first_child);
}

/* A Sequential that was given no shape records the one that it first saw. */
static json_t *find_built_shape(const mc_keras_layer *model) {
    json_t *shape = mc_keras_json_get(model->config, "build_input_shape");
    return shape ? shape : mc_keras_json_get(json_object_get(model->entry, "build_config"), "input_shape");
}

void mc_keras_list_inputs(mc_keras_layer *model, mc_buffer *ports) {
    if (is_functional(model)) {
        list_functional(model, true, ports);
        return;
    }
    const mc_keras_layer *first = find_input_layer(model);
    json_t *sizes = first ? mc_keras_declared_shape(first) : find_built_shape(model);
    bool is_named = first && !strcmp(first->type, "InputLayer");
    add_port(model, ports, is_named ? first->name : "input", describe_input(model, first, sizes));
}

void mc_keras_list_outputs(mc_keras_layer *model, mc_buffer *ports) {
    if (is_functional(model))
        list_functional(model, false, ports);
    else if (model->last_child)
        add_port(model, ports, model->last_child->name, (mc_keras_port){0});
}
