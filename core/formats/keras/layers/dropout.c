/* The dropout layers. Each call is a site of its own. */
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

static void prepare_dropout(mc_keras_layer *layer) {
    float rate = mc_keras_real(layer, "rate", -1);
    if (!json_object_get(layer->config, "rate"))
        mc_keras_refuse(layer, "its config has no rate; return one from the class's get_config()");
    else if (rate < 0 || rate >= 1)
        mc_keras_refuse(layer, "its rate is %g, but must be at least 0 and less than 1", rate);
}

/* Keras 2 does not save this layer's data_format, but takes it from the user's settings, as the layers before
 * it will have done. */
static void prepare_image_dropout(mc_keras_layer *layer) {
    prepare_dropout(layer);
    if (layer->reader->data_format)
        json_object_set(layer->config, "data_format", layer->reader->data_format);
}

/* A noise shape broadcasts against the input, so a 1 shares a draw along that axis. */
static unsigned shared_axes(mc_keras_call *call) {
    json_t *given = mc_keras_json_get(call->layer->config, "noise_shape");
    if (!given)
        return 0;
    mc_shape noise = mc_keras_to_shape(call->layer, given, "noise_shape"),
             shape = mc_graph_shape(call->graph, call->x);
    unsigned shared = 0;
    bool fits = noise.rank <= shape.rank;
    for (int axis = 0, entry = noise.rank - shape.rank; axis < shape.rank; axis++, entry++) {
        if (entry < 0 || noise.dims[entry] == 1)
            shared |= 1U << axis;
        else if (axis > 0 && noise.dims[entry] != MC_DYNAMIC && shape.dims[axis] != MC_DYNAMIC)
            fits &= noise.dims[entry] == shape.dims[axis];
    }
    if (!fits)
        mc_keras_refuse(call->layer, "its noise_shape, %s, does not fit its input, %s",
                        mc_shape_format(&noise).text, mc_shape_format(&shape).text);
    /* In TimeDistributed the steps lie along the batch axis. Keras 3 calls the layer anew for each. */
    bool steps_share = call->layer->reader->steps_in_batch && call->version < MC_KERAS(3, 0);
    return steps_share ? shared : shared & ~1U;
}

static mc_value dropout(mc_keras_call *call) {
    mc_dropout_kind kind = (mc_dropout_kind)call->layer->class->variant;
    return mc_graph_dropout(call->graph, call->x, kind, mc_keras_dropout_rate(call->layer, "rate"),
                            shared_axes(call));
}

static mc_value spatial_dropout(mc_keras_call *call) {
    int spatial_axes = call->layer->class->variant, first = mc_keras_channels_first(call->layer) ? 2 : 1;
    mc_keras_expect_rank(call, call->x, spatial_axes + 2);
    return mc_graph_dropout(call->graph, call->x, MC_DROPOUT_PLAIN,
                            mc_keras_dropout_rate(call->layer, "rate"),
                            mc_keras_axis_range(first, first + spatial_axes));
}

const mc_keras_class mc_keras_dropout_classes[] = {
    {"Dropout", prepare_dropout, dropout, MC_DROPOUT_PLAIN, true},
    {"AlphaDropout", prepare_dropout, dropout, MC_DROPOUT_ALPHA, true},
    {"GaussianDropout", prepare_dropout, dropout, MC_DROPOUT_GAUSSIAN, true},
    {"SpatialDropout1D", prepare_dropout, spatial_dropout, 1, true},
    {"SpatialDropout2D", prepare_image_dropout, spatial_dropout, 2, true},
    {"SpatialDropout3D", prepare_image_dropout, spatial_dropout, 3, true},
    {0},
};
