/* Layers that resize or crop images. The graph has no step for resampling, so it is composed of gathers. */
#include <math.h>
#include <stdlib.h>

#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

enum { HEIGHT_AXIS = 1, WIDTH_AXIS = 2, MAX_IMAGE_SIDE = 1 << 16 };

typedef enum { BILINEAR, NEAREST } interpolation;

static interpolation read_interpolation(mc_keras_layer *layer) {
    return (interpolation)mc_keras_choice(layer, "interpolation",
                                          (const char *[]){"bilinear", "nearest", NULL});
}

/* As tf.image.resize: pixels are sampled at their centres, and the edges are repeated. */
static mc_value resize_axis(mc_keras_call *call, mc_value x, int axis, int64_t size, interpolation method) {
    int64_t old = mc_keras_fixed_dim(call, x, axis);
    if (size == old)
        return x;
    if (size > MAX_IMAGE_SIDE)
        return mc_keras_refuse(call->layer, "an image's side may have at most %d pixels", MAX_IMAGE_SIDE);
    float *low = calloc(3 * (size_t)size, sizeof *low);
    if (!low)
        return mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
    float *high = low + size, *share = high + size, scale = (float)old / (float)size, last = (float)(old - 1);
    for (int64_t i = 0; i < size; i++) {
        float position = ((float)i + 0.5F) * scale - (method == NEAREST ? 0 : 0.5F);
        low[i] = fminf(fmaxf(floorf(position), 0), last);
        high[i] = fminf(ceilf(position), last);
        share[i] = position - floorf(position);
    }
    mc_graph *graph = call->graph;
    mc_value y = mc_graph_gather(graph, x, mc_graph_constant(graph, MC_SHAPE(size), low), axis);
    if (method == BILINEAR) {
        mc_value next = mc_graph_gather(graph, x, mc_graph_constant(graph, MC_SHAPE(size), high), axis);
        mc_value shares =
            mc_graph_constant(graph, axis == HEIGHT_AXIS ? MC_SHAPE(size, 1, 1) : MC_SHAPE(size, 1), share);
        mc_value rise = mc_graph_binary(graph, MC_SUBTRACT, next, y);
        y = mc_graph_binary(graph, MC_ADD, y, mc_graph_binary(graph, MC_MULTIPLY, rise, shares));
    }
    free(low);
    return y;
}

static mc_value resize(mc_keras_call *call, mc_value x, int64_t height, int64_t width, interpolation method) {
    return resize_axis(call, resize_axis(call, x, WIDTH_AXIS, width, method), HEIGHT_AXIS, height, method);
}

/* Keeps at most `size` pixels in the middle of the axis. */
static mc_value keep_middle(mc_keras_call *call, mc_value x, int axis, int64_t size) {
    int64_t excess = mc_keras_fixed_dim(call, x, axis) - size;
    return excess <= 0
               ? x
               : mc_graph_slice(call->graph, x, axis, excess / 2, excess / 2 + (size > 0 ? size : 1), 1);
}

/* Resizes the largest middle part that has the proportions of the result. */
static mc_value crop_and_resize(mc_keras_call *call, mc_value x, int64_t height, int64_t width,
                                interpolation method) {
    int64_t old_height = mc_keras_fixed_dim(call, x, HEIGHT_AXIS),
            old_width = mc_keras_fixed_dim(call, x, WIDTH_AXIS);
    x = keep_middle(call, x, HEIGHT_AXIS, old_width * height / width);
    return resize(call, keep_middle(call, x, WIDTH_AXIS, old_height * width / height), height, width, method);
}

static void prepare_resizing(mc_keras_layer *layer) {
    read_interpolation(layer);
    mc_keras_forbid(layer, "antialias", "resize the image in the client");
    mc_keras_forbid(layer, "pad_to_aspect_ratio", "pad the image in the client");
}

static mc_value resizing(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_value x = mc_keras_channels_in(call, 2);
    int64_t height = mc_keras_size(layer, "height"), width = mc_keras_size(layer, "width");
    bool crop = mc_keras_flag(layer, "crop_to_aspect_ratio", false);
    return mc_keras_channels_out(
        call, (crop ? crop_and_resize : resize)(call, x, height, width, read_interpolation(layer)));
}

static mc_value center_crop(mc_keras_call *call) {
    mc_value x = mc_keras_channels_in(call, 2);
    int64_t height = mc_keras_size(call->layer, "height"), width = mc_keras_size(call->layer, "width");
    if (mc_keras_fixed_dim(call, x, HEIGHT_AXIS) < height || mc_keras_fixed_dim(call, x, WIDTH_AXIS) < width)
        return mc_keras_channels_out(call, crop_and_resize(call, x, height, width, BILINEAR));
    return mc_keras_channels_out(
        call, keep_middle(call, keep_middle(call, x, HEIGHT_AXIS, height), WIDTH_AXIS, width));
}

/* At inference it resizes, as its documentation says. Keras 3.6 and 3.7 take a corner of that part instead,
 * and later versions pass the image on as it is. */
static mc_value random_crop(mc_keras_call *call) {
    if (call->version >= MC_KERAS(3, 8))
        return call->x;
    mc_value x = mc_keras_channels_in(call, 2);
    int64_t height = mc_keras_size(call->layer, "height"), width = mc_keras_size(call->layer, "width");
    if (call->version >= MC_KERAS(3, 6) &&
        (mc_keras_dim(call, x, HEIGHT_AXIS) != height || mc_keras_dim(call, x, WIDTH_AXIS) != width))
        return mc_keras_refuse(call->layer, "Keras 3.6 and 3.7 crop in a way of their own at inference; put "
                                            "CenterCrop or Resizing in its place");
    return mc_keras_channels_out(call, crop_and_resize(call, x, height, width, BILINEAR));
}

static bool up_samples_smoothly(mc_keras_layer *layer) {
    return mc_keras_choice(layer, "interpolation", (const char *[]){"nearest", "bilinear", NULL});
}

/* Before TensorFlow 2, "bilinear" sampled at the corners of the pixels. */
static void prepare_up_sampling(mc_keras_layer *layer) {
    if (up_samples_smoothly(layer) && layer->reader->version < MC_KERAS(2, 4))
        mc_keras_refuse(
            layer, "bilinear interpolation differs among the backends of Keras before 2.4; load the model "
                   "in a later one, and save it again");
}

static mc_value up_sampling(mc_keras_call *call) {
    int axes = call->layer->class->variant;
    int64_t factors[2];
    mc_keras_sizes(call->layer, "size", axes, 2, factors);
    mc_value y = mc_keras_channels_in(call, axes);
    for (int axis = 1; axis <= axes; axis++)
        y = axes == 2 && up_samples_smoothly(call->layer)
                ? resize_axis(call, y, axis, mc_keras_fixed_dim(call, y, axis) * factors[axis - 1], BILINEAR)
                : mc_keras_repeat(call, y, axis, factors[axis - 1]);
    return mc_keras_channels_out(call, y);
}

const mc_keras_class mc_keras_image_classes[] = {
    {"Resizing", prepare_resizing, .translate = resizing},
    {"CenterCrop", .translate = center_crop},
    {"RandomCrop", .translate = random_crop},
    {"UpSampling1D", .translate = up_sampling, .variant = 1},
    {"UpSampling2D", prepare_up_sampling, up_sampling, .variant = 2},
    {0},
};
