#include "core/formats/keras/base/inputs.h"

#include <stdio.h>

static mc_keras_port *port_of(const mc_keras_reader *reader, mc_keras_tensor tensor) {
    return &reader->inputs[tensor.source - 1];
}

static mc_value add_as_it_is(mc_graph *graph, mc_keras_port *port) {
    if (!port->value)
        port->value =
            mc_graph_add_input(graph, port->name, mc_keras_port_type(port->dtype), port->shape, NULL);
    return port->value;
}

mc_keras_tensor mc_keras_open_input(mc_keras_reader *reader, size_t index) {
    mc_keras_port *port = &reader->inputs[index];
    mc_keras_tensor tensor = {.dtype = port->dtype, .source = (int)index + 1, .raw_rank = port->shape.rank};
    bool may_be_looked_up = reader->has_lookups && !mc_keras_is_float(port->dtype);
    if (port->dtype != MC_KERAS_STRING && !may_be_looked_up)
        tensor.value = add_as_it_is(reader->graph, port);
    return tensor;
}

mc_shape mc_keras_raw_shape(const mc_keras_reader *reader, mc_keras_tensor raw) {
    mc_shape shape = port_of(reader, raw)->shape;
    for (int axis = shape.rank; axis < raw.raw_rank; axis++)
        shape.dims[axis] = 1;
    shape.rank = raw.raw_rank;
    return shape;
}

const char *mc_keras_raw_name(const mc_keras_reader *reader, mc_keras_tensor raw) {
    return port_of(reader, raw)->name;
}

mc_value mc_keras_raw_value(mc_keras_layer *layer, mc_keras_tensor raw) {
    mc_keras_port *port = port_of(layer->reader, raw);
    if (port->dtype == MC_KERAS_STRING)
        return mc_keras_refuse(
            layer,
            "it gets the strings of '%s', which only StringLookup and TextVectorization can "
            "take; pass them straight to one of those",
            port->name);
    mc_value value = add_as_it_is(layer->reader->graph, port);
    if (raw.raw_rank == port->shape.rank)
        return value;
    return mc_graph_reshape(layer->reader->graph, value, mc_keras_raw_shape(layer->reader, raw));
}

mc_keras_encoded mc_keras_add_encoded(mc_keras_layer *layer, mc_keras_tensor raw, mc_dtype type,
                                      mc_shape shape) {
    mc_keras_port *port = port_of(layer->reader, raw);
    mc_keras_encoded encoded;
    int length = snprintf(encoded.name, sizeof encoded.name, "%s/%.199s", port->name, layer->name);
    if (port->encodings > 0)
        snprintf(encoded.name + length, sizeof encoded.name - (size_t)length, "/%d", port->encodings);
    port->encodings++;
    encoded.value = mc_graph_add_input(layer->reader->graph, encoded.name, type, shape, NULL);
    return encoded;
}

void mc_keras_check(mc_keras_layer *layer, mc_status status) {
    if (status == MC_OK)
        return;
    mc_error reason = *layer->reader->import->error;
    mc_graph_label(layer->reader->graph, layer->label);
    mc_graph_fail(layer->reader->graph, status, "%s", reason.message);
}

void mc_keras_note_rescaling(mc_keras_call *call, float factor) {
    float divisor = 1 / factor;
    bool is_of_bytes = (divisor > 254.5F && divisor < 256.5F) || (divisor > 127 && divisor < 128.5F);
    if (!is_of_bytes || !call->inputs[0].source || mc_graph_status(call->graph) != MC_OK)
        return;
    mc_import *import = call->layer->reader->import;
    mc_keras_port *port = port_of(call->layer->reader, call->inputs[0]);
    if (!port->has_pixel_scale)
        mc_keras_check(call->layer,
                       mc_preprocessing_add_pixels(&import->preprocessing, port->name, import->error));
    port->has_pixel_scale = true;
}
