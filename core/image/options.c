#include "core/image/image.h"

#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/image/limits.h"

static const char *const method_names[] = {
    [MC_RESIZE_NEAREST] = "nearest",
    [MC_RESIZE_BILINEAR] = "bilinear",
    [MC_RESIZE_BILINEAR_ANTIALIAS] = "bilinear-antialias",
    [MC_RESIZE_BICUBIC_ANTIALIAS] = "bicubic-antialias",
};

static const struct {
    const char *name;
    mc_pixel_scale scale;
} scales[] = {
    {"0-255", {.factor = 1, .std = {1, 1, 1, 1}}},
    {"0-1", {.factor = 1.0 / 255, .std = {1, 1, 1, 1}}},
    {"-1-1", {.factor = 2.0 / 255, .mean = {1, 1, 1, 1}, .std = {1, 1, 1, 1}}},
    {"imagenet",
     {.factor = 1.0 / 255, .mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}, .channels = 3}},
    {"caffe",
     {.factor = 1, .mean = {103.939, 116.779, 123.68}, .std = {1, 1, 1}, .channels = 3, .bgr = true}},
};

const char *mc_resize_method_name(mc_resize_method method) {
    return method_names[method];
}

mc_status mc_resize_method_parse(const char *name, mc_resize_method *method, mc_error *error) {
    for (size_t i = 0; i < MC_COUNT(method_names); i++) {
        if (strcmp(name, method_names[i]) == 0) {
            *method = (mc_resize_method)i;
            return MC_OK;
        }
    }
    return mc_fail(
        error, MC_INVALID,
        "'%s' is not a resize method; use nearest, bilinear, bilinear-antialias or bicubic-antialias", name);
}

mc_status mc_pixel_scale_parse(const char *name, mc_pixel_scale *scale, mc_error *error) {
    for (size_t i = 0; i < MC_COUNT(scales); i++) {
        if (strcmp(name, scales[i].name) == 0) {
            *scale = scales[i].scale;
            return MC_OK;
        }
    }
    return mc_fail(error, MC_INVALID, "'%s' is not a pixel scale; use 0-255, 0-1, -1-1, imagenet or caffe",
                   name);
}

static mc_status check_scale(const mc_pixel_scale *scale, size_t channels, mc_error *error) {
    if (scale->channels && scale->channels != channels)
        return mc_fail(error, MC_INVALID, "the pixel scale is for %zu channels, and the model takes %zu",
                       scale->channels, channels);
    if (scale->bgr && channels == 1)
        return mc_fail(error, MC_INVALID, "a grey image has no BGR order");
    for (size_t c = 0; c < channels; c++) {
        double black = -scale->mean[c] / scale->std[c];
        double white = black + 255 * scale->factor / scale->std[c];
        if (!isfinite((float)black) || !isfinite((float)white) || black == white)
            return mc_fail(error, MC_INVALID,
                           "the pixel scale needs a finite mean, and a finite factor and std that are not 0");
    }
    return MC_OK;
}

static mc_status check_optional_size(mc_image_size size, mc_error *error) {
    if ((size.height == 0) != (size.width == 0))
        return mc_fail(error, MC_INVALID, "an image size needs both a height and a width");
    return mc_image_check_size(size.height, size.width, error);
}

mc_status mc_image_options_check(const mc_image_options *options, mc_error *error) {
    if (options->channels != 1 && options->channels != 3 && options->channels != 4)
        return mc_fail(error, MC_UNSUPPORTED,
                       "an image file gives 1, 3 or 4 channels, and the model takes %zu", options->channels);
    mc_image_size square = {options->shorter_side, options->shorter_side};
    MC_TRY(check_optional_size(square, error));
    MC_TRY(check_optional_size(options->resize_to, error));
    MC_TRY(check_optional_size(options->crop, error));
    if (options->shorter_side && options->resize_to.height)
        return mc_fail(error, MC_INVALID, "resize to an exact size or by the shorter side, not both");

    mc_image_size smallest = options->shorter_side ? square : options->resize_to;
    if (smallest.height && (options->crop.height > smallest.height || options->crop.width > smallest.width))
        return mc_fail(error, MC_UNSUPPORTED, "the crop is larger than the resized image may be");
    return check_scale(&options->scale, options->channels, error);
}
