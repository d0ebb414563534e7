/* Models, which are layers too, and the wrapper that applies a layer to each step. */

#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/formats/keras/tree.h"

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

static mc_value sequential(mc_keras_call *call) {
    mc_keras_tensor tensor = call->inputs[0];
    for (mc_keras_layer *layer = call->layer->first_child; layer; layer = layer->next_sibling)
        tensor = mc_keras_apply(layer, tensor);
    call->output_mask = tensor.mask;
    call->output_dtype = tensor.dtype;
    return tensor.value;
}

static json_t *declared_shape(const mc_keras_layer *layer) {
    json_t *shape = mc_keras_json_get(layer->config, "batch_shape");
    return shape ? shape : mc_keras_json_get(layer->config, "batch_input_shape");
}

/* A nested model casts its input, and adds or drops a last axis of size 1 to make it fit. */
static mc_value input_layer(mc_keras_call *call) {
    mc_keras_dtype given = call->inputs[0].dtype;
    if (given != call->output_dtype && call->version >= MC_KERAS(3, 0))
        call->output_mask = MC_NO_VALUE; /* the cast makes a new tensor */
    if (!mc_keras_is_float(call->output_dtype))
        call->x = mc_keras_cast(call->graph, call->x, given, call->output_dtype);
    mc_shape wanted = mc_keras_to_shape(call->layer, declared_shape(call->layer), "the input's shape");
    int rank = mc_keras_rank(call, call->x);
    if (rank == wanted.rank - 1 && wanted.dims[rank] == 1)
        return mc_keras_expand(call, call->x, -1);
    if (wanted.rank > 0 && rank == wanted.rank + 1 && mc_keras_dim(call, call->x, -1) == 1)
        return mc_keras_squeeze(call, call->x, 1U << wanted.rank);
    return call->x;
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

    if (call->version >= MC_KERAS(3, 16))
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

static size_t count_references(mc_keras_layer *model, const char *key) {
    json_t *references = mc_keras_references(model, key);
    size_t count = json_array_size(references);
    json_decref(references);
    return count;
}

/* The input's shape stands on the first layer, however deeply that is nested. */
static mc_keras_layer *find_input_layer(mc_keras_layer *layer) {
    if (declared_shape(layer))
        return layer;
    if (layer->class && layer->class->translate == time_distributed)
        return NULL;
    return layer->first_child ? find_input_layer(layer->first_child) : NULL;
}

/* A Sequential that was given no shape records the one that it first saw. */
static json_t *find_built_shape(const mc_keras_layer *model) {
    json_t *shape = mc_keras_json_get(model->config, "build_input_shape");
    return shape ? shape : mc_keras_json_get(json_object_get(model->entry, "build_config"), "input_shape");
}

mc_keras_input mc_keras_model_input(mc_keras_layer *model) {
    if (model->class->prepare != prepare_model) {
        mc_keras_refuse(model, "this is a single layer; put it in a keras.Sequential, and save that");
        return (mc_keras_input){0};
    }
    size_t inputs = count_references(model, "input_layers");
    size_t outputs = count_references(model, "output_layers");
    if (inputs > 1)
        mc_keras_refuse(model,
                        "the model has %zu inputs, and mcdrop serves one; wrap it in a model that slices one "
                        "input into these",
                        inputs);
    if (outputs > 1)
        mc_keras_refuse(model,
                        "the model has %zu outputs, and mcdrop serves one; save keras.Model(model.input, "
                        "model.outputs[0]), or join them with Concatenate",
                        outputs);

    const mc_keras_layer *first = find_input_layer(model);
    json_t *sizes = first ? declared_shape(first) : find_built_shape(model);
    mc_shape shape = mc_keras_to_shape(model, sizes, "the input's shape");
    if (shape.rank == 0 && model->first_child)
        mc_keras_refuse(model,
                        "the file does not give the input's shape; start the model with keras.Input(shape), "
                        "and save it again");
    shape.dims[0] = 1;
    mc_keras_input input = {.shape = shape};
    if (first)
        mc_keras_parse_dtype(mc_keras_dtype_name(json_object_get(first->config, "dtype")), &input.dtype);
    return input;
}
