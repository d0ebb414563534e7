/* Models, which are layers too, and the wrapper that applies a layer to each step. */

#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/formats/keras/layers/tree.h"

static void prepare_model(mc_keras_layer *model) {
    /* Up to Keras 2.2.2 a Sequential's config is the list itself. */
    json_t *entries = json_is_array(model->config) ? model->config : json_object_get(model->config, "layers");
    if (json_array_size(entries) == 0)
        mc_keras_refuse(model,
                        "its config lists no layers; a subclassed model has to be rebuilt as a Sequential or "
                        "functional one");
    for (size_t i = 0; i < json_array_size(entries); i++)
        mc_keras_add_child(model, json_array_get(entries, i), "layers", true);
}

bool mc_keras_is_model(const mc_keras_layer *layer) {
    return layer->class->prepare == prepare_model;
}

static mc_value sequential(mc_keras_call *call) {
    mc_keras_tensor tensor = call->inputs[0];
    for (mc_keras_layer *layer = call->layer->first_child; layer; layer = layer->next_sibling)
        tensor = mc_keras_apply(layer, tensor);
    return mc_keras_forward(call, tensor);
}

json_t *mc_keras_declared_shape(const mc_keras_layer *layer) {
    json_t *shape = mc_keras_json_get(layer->config, "batch_shape");
    return shape ? shape : mc_keras_json_get(layer->config, "batch_input_shape");
}

/* A nested model adds or drops a last axis of size 1 to make its input fit. */
static int fitted_rank(mc_keras_layer *input_layer, mc_shape given) {
    mc_shape wanted =
        mc_keras_to_shape(input_layer, mc_keras_declared_shape(input_layer), "the input's shape");
    bool adds = given.rank == wanted.rank - 1 && wanted.dims[given.rank] == 1;
    bool drops = wanted.rank > 0 && given.rank == wanted.rank + 1 && given.dims[wanted.rank] == 1;
    return adds || drops ? wanted.rank : given.rank;
}

static mc_value input_layer(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_tensor input = call->inputs[0];
    if (mc_keras_is_raw(input) && (input.dtype == layer->dtype || input.dtype == MC_KERAS_STRING)) {
        input.raw_rank = fitted_rank(layer, mc_keras_raw_shape(layer->reader, input));
        return mc_keras_forward(call, input);
    }
    if (layer->dtype == MC_KERAS_STRING)
        return mc_keras_refuse(layer, "it takes strings, but is given numbers");
    mc_value x = mc_keras_is_raw(input) ? mc_keras_raw_value(layer, input) : input.value;
    call->output_source = x ? input.source : 0;
    if (input.dtype != layer->dtype && call->version >= MC_KERAS(3, 0))
        call->output_mask = MC_NO_VALUE; /* the cast makes a new tensor */
    if (!mc_keras_is_float(layer->dtype))
        x = mc_keras_cast(call->graph, x, input.dtype, layer->dtype);
    int rank = mc_keras_rank(call, x), fitted = fitted_rank(layer, mc_graph_shape(call->graph, x));
    if (fitted > rank)
        return mc_keras_expand(call, x, -1);
    return fitted < rank ? mc_keras_squeeze(call, x, 1U << fitted) : x;
}

static void prepare_time_distributed(mc_keras_layer *layer) {
    mc_keras_add_child(layer, json_object_get(layer->config, "layer"), "layer", false);
}

/* [n, steps, ...] to [n * steps, ...] */
static mc_value steps_into_batch(mc_keras_call *call, mc_value x) {
    return mc_keras_merge_axes(call, x, 0, 2);
}

static mc_value steps_out_of_batch(mc_keras_call *call, mc_value y) {
    mc_shape steps = MC_SHAPE(mc_keras_dim(call, call->x, 0), mc_keras_dim(call, call->x, 1));
    return mc_keras_split_axis(call, y, 0, steps);
}

static mc_value time_distributed(mc_keras_call *call) {
    mc_keras_reader *reader = call->layer->reader;
    mc_keras_tensor steps = {.value = steps_into_batch(call, call->x), .dtype = call->inputs[0].dtype};
    if (mc_keras_rank(call, call->mask) > 2)
        steps.mask = steps_into_batch(call, call->mask);
    bool were_in_batch = reader->steps_in_batch;
    reader->steps_in_batch = true;
    steps = mc_keras_apply(call->layer->first_child, steps);
    reader->steps_in_batch = were_in_batch;
    call->output_dtype = steps.dtype;

    if (call->output_mask && mc_keras_since(call->layer, MC_KERAS(3, 16)))
        call->output_mask = MC_NO_VALUE;
    else if (call->version < MC_KERAS(3, 0) && steps.mask)
        call->output_mask = steps_out_of_batch(call, steps.mask);
    else if (call->version < MC_KERAS(3, 0) && mc_keras_rank(call, call->mask) > 2)
        call->output_mask = mc_graph_reduce(call->graph, call->mask, MC_REDUCE_MAX,
                                            mc_keras_axis_range(2, mc_keras_rank(call, call->mask)), false);
    return steps_out_of_batch(call, steps.value);
}

const mc_keras_class mc_keras_model_classes[] = {
    {"Sequential Pipeline", prepare_model, .translate = sequential},
    {"Functional Model", prepare_model, .translate = mc_keras_translate_functional},
    {"InputLayer", .translate = input_layer, .keeps_mask = true},
    {"TimeDistributed", prepare_time_distributed, time_distributed, .keeps_mask = true},
    {0},
};
