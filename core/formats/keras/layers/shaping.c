/* Layers that move values without changing them. A variant is a number of spatial axes. */
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

static void prepare_reshape(mc_keras_layer *layer) {
    layer->only_reshapes = true;
}

static mc_value flatten(mc_keras_call *call) {
    int rank = mc_keras_rank(call, call->x);
    bool move = rank > 2 && mc_keras_channels_first(call->layer);
    return mc_keras_merge_axes(call, move ? mc_graph_move_axis(call->graph, call->x, 1, -1) : call->x, 1,
                               rank > 1 ? rank : 1);
}

/* The option's entries, after one for the batch axis. */
static mc_shape read_after_batch(mc_keras_call *call, const char *key, int64_t batch) {
    mc_shape given = mc_keras_to_shape(call->layer, json_object_get(call->layer->config, key), key),
             shape = MC_SHAPE(batch);
    if (given.rank == MC_MAX_RANK)
        mc_keras_refuse(call->layer, "%s has too many axes", key);
    for (int axis = 0; axis < given.rank && shape.rank < MC_MAX_RANK; axis++)
        shape.dims[shape.rank++] = given.dims[axis];
    return shape;
}

static mc_value reshape(mc_keras_call *call) {
    mc_shape old = mc_graph_shape(call->graph, call->x);
    mc_shape shape = read_after_batch(call, "target_shape", mc_keras_dim(call, call->x, 0));
    /* The graph works out one size. With steps of dynamic number in the batch axis, a -1 would be a second.
     */
    size_t given = mc_shape_count(&shape);
    for (int axis = 1; axis < shape.rank; axis++)
        if (shape.dims[0] == MC_DYNAMIC && shape.dims[axis] == MC_DYNAMIC && given > 0)
            shape.dims[axis] = (int64_t)(mc_shape_count(&old) / given);
    return mc_graph_reshape(call->graph, call->x, shape);
}

static mc_value permute(mc_keras_call *call) {
    return mc_keras_permute(call, call->x, read_after_batch(call, "dims", 0));
}

static mc_value repeat_vector(mc_keras_call *call) {
    mc_keras_expect_rank(call, call->x, 2);
    mc_value ids = mc_graph_fill(call->graph, MC_SHAPE(mc_keras_size(call->layer, "n")), 0);
    return mc_graph_gather(call->graph, mc_keras_expand(call, call->x, 1), ids, 1);
}

static int spatial_axis(mc_keras_call *call, int index) {
    mc_keras_expect_rank(call, call->x, call->layer->class->variant + 2);
    return index + (mc_keras_channels_first(call->layer) ? 2 : 1);
}

/* One number for all, or for each spatial axis one number or a pair. In one dimension, just the pair. */
static int64_t read_margin(mc_keras_layer *layer, const char *key, int index, size_t side) {
    json_t *margin = json_object_get(layer->config, key);
    if (layer->class->variant > 1 && json_is_array(margin))
        margin = json_array_get(margin, (size_t)index);
    int64_t size =
        mc_keras_to_integer(layer, json_is_array(margin) ? json_array_get(margin, side) : margin, key);
    if (size < 0)
        mc_keras_refuse(layer, "%s must not be negative", key);
    return size;
}

static mc_value zero_padding(mc_keras_call *call) {
    mc_value y = call->x;
    for (int i = 0; i < call->layer->class->variant; i++) {
        int64_t before = read_margin(call->layer, "padding", i, 0),
                after = read_margin(call->layer, "padding", i, 1);
        y = mc_graph_pad(call->graph, y, spatial_axis(call, i), before, after, 0);
    }
    return y;
}

static mc_value cropping(mc_keras_call *call) {
    mc_value y = call->x;
    for (int i = 0; i < call->layer->class->variant; i++) {
        int64_t before = read_margin(call->layer, "cropping", i, 0),
                after = read_margin(call->layer, "cropping", i, 1);
        y = mc_graph_slice(call->graph, y, spatial_axis(call, i), before, after ? -after : INT64_MAX, 1);
    }
    return y;
}

const mc_keras_class mc_keras_shaping_classes[] = {
    {"Flatten", prepare_reshape, .translate = flatten},
    {"Reshape", prepare_reshape, .translate = reshape},
    {"Permute", .translate = permute},
    {"RepeatVector", .translate = repeat_vector},
    {"ZeroPadding1D", .translate = zero_padding, .variant = 1},
    {"ZeroPadding2D", .translate = zero_padding, .variant = 2},
    {"ZeroPadding3D", .translate = zero_padding, .variant = 3},
    {"Cropping1D", .translate = cropping, .variant = 1},
    {"Cropping2D", .translate = cropping, .variant = 2},
    {"Cropping3D", .translate = cropping, .variant = 3},
    {0},
};
