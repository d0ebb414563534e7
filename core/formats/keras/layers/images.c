/* Layers that resize or crop images. */
#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

enum { HEIGHT_AXIS = 1, WIDTH_AXIS = 2 };

static mc_interpolation read_interpolation(mc_keras_layer *layer) {
    bool nearest = mc_keras_choice(layer, "interpolation", (const char *[]){"bilinear", "nearest", NULL});
    return nearest ? MC_RESIZE_FLOOR : MC_RESIZE_LINEAR;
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
                                mc_interpolation method) {
    int64_t old_height = mc_keras_fixed_dim(call, x, HEIGHT_AXIS),
            old_width = mc_keras_fixed_dim(call, x, WIDTH_AXIS);
    x = keep_middle(call, x, HEIGHT_AXIS, old_width * height / width);
    return mc_keras_resize(call, keep_middle(call, x, WIDTH_AXIS, old_height * width / height), height, width,
                           method);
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
        call, (crop ? crop_and_resize : mc_keras_resize)(call, x, height, width, read_interpolation(layer)));
}

static mc_value center_crop(mc_keras_call *call) {
    mc_value x = mc_keras_channels_in(call, 2);
    int64_t height = mc_keras_size(call->layer, "height"), width = mc_keras_size(call->layer, "width");
    if (mc_keras_fixed_dim(call, x, HEIGHT_AXIS) < height || mc_keras_fixed_dim(call, x, WIDTH_AXIS) < width)
        return mc_keras_channels_out(call, crop_and_resize(call, x, height, width, MC_RESIZE_LINEAR));
    return mc_keras_channels_out(
        call, keep_middle(call, keep_middle(call, x, HEIGHT_AXIS, height), WIDTH_AXIS, width));
}

/* At inference it resizes, as its documentation says. Keras 3.6 and 3.7 take a corner of that part instead,
 * and later versions pass the image on as it is. */
static mc_value random_crop(mc_keras_call *call) {
    if (mc_keras_since(call->layer, MC_KERAS(3, 8)))
        return call->x;
    mc_value x = mc_keras_channels_in(call, 2);
    int64_t height = mc_keras_size(call->layer, "height"), width = mc_keras_size(call->layer, "width");
    if (mc_keras_since(call->layer, MC_KERAS(3, 6)) &&
        (mc_keras_dim(call, x, HEIGHT_AXIS) != height || mc_keras_dim(call, x, WIDTH_AXIS) != width))
        return mc_keras_refuse(call->layer, "Keras 3.6 and 3.7 crop in a way of their own at inference; put "
                                            "CenterCrop or Resizing in its place");
    return mc_keras_channels_out(call, crop_and_resize(call, x, height, width, MC_RESIZE_LINEAR));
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
    int64_t factors[MC_SPATIAL_AXES];
    mc_keras_sizes(call->layer, "size", axes, 2, factors);
    mc_resize how = {MC_RESIZE_FLOOR, .coordinates = MC_RESIZE_ASYMMETRIC};
    if (axes == 2 && up_samples_smoothly(call->layer))
        how = (mc_resize){MC_RESIZE_LINEAR, .coordinates = MC_RESIZE_TENSORFLOW};
    mc_value y = mc_keras_channels_in(call, axes);
    for (int axis = axes; axis >= 1; axis--) {
        how.scale = (float)factors[axis - 1];
        y = mc_graph_resize(call->graph, y, axis, how);
    }
    return mc_keras_channels_out(call, y);
}

const mc_keras_class mc_keras_image_classes[] = {
    {"Resizing", prepare_resizing, .translate = resizing},
    {"CenterCrop", .translate = center_crop},
    {"RandomCrop", .translate = random_crop},
    {"UpSampling1D", .translate = up_sampling, .variant = 1},
    {"UpSampling2D", prepare_up_sampling, up_sampling, .variant = 2},
    {"UpSampling3D", .translate = up_sampling, .variant = 3},
    {0},
};
