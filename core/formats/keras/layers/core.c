/* Dense and embedding layers, masking, and the layers that do nothing at inference. */
#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

static void prepare_dense(mc_keras_layer *layer) {
    mc_keras_declare(layer, "kernel");
    if (mc_keras_flag(layer, "use_bias", true))
        mc_keras_declare(layer, "bias");
    mc_keras_prepare_activation(layer);
}

static mc_value dense(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    int64_t inputs = mc_keras_fixed_dim(call, call->x, -1), units = mc_keras_size(layer, "units");
    mc_value y =
        mc_graph_matmul(call->graph, call->x, mc_keras_weight(layer, "kernel", MC_SHAPE(inputs, units)));
    return mc_keras_activate(
        call, mc_keras_with_optional(call, MC_ADD, y, mc_keras_weight(layer, "bias", MC_SHAPE(units))));
}

static void prepare_embedding(mc_keras_layer *layer) {
    mc_keras_declare(layer, "embeddings");
}

static mc_value embedding(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    int64_t ids = mc_keras_size(layer, "input_dim"), width = mc_keras_size(layer, "output_dim");
    if (mc_keras_flag(layer, "mask_zero", false))
        call->output_mask = mc_keras_differs(call, call->x, 0);
    return mc_graph_gather(call->graph, mc_keras_weight(layer, "embeddings", MC_SHAPE(ids, width)), call->x,
                           0);
}

static mc_value masking(mc_keras_call *call) {
    float padding = mc_keras_real(call->layer, "mask_value", 0);
    unsigned features = 1U << mc_keras_axis(call, call->x, -1);
    call->output_mask = mc_graph_reduce(call->graph, mc_keras_differs(call, call->x, padding), MC_REDUCE_MAX,
                                        features, false);
    if (padding == 0)
        return call->x;
    return mc_graph_binary(call->graph, MC_GATE, call->x, mc_keras_expand(call, call->output_mask, -1));
}

static mc_value identity(mc_keras_call *call) {
    return call->x;
}

const mc_keras_class mc_keras_core_classes[] = {
    {"Dense", prepare_dense, dense, .keeps_mask = true},
    {"Embedding", prepare_embedding, .translate = embedding},
    {"Masking", .translate = masking},
    {"Identity TFDIdentity ActivityRegularization GaussianNoise", .translate = identity, .keeps_mask = true},
    {MC_KERAS_AUGMENTATIONS, .translate = identity},
    {"TFOpLambda SlicingOpLambda TensorFlowOpLayer", mc_keras_prepare_operation,
     .translate = mc_keras_translate_operation},
    {0},
};
