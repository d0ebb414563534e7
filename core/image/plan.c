/* The sizes of resizing and cropping, rounded as the Python libraries round them. */
#include "core/image/limits.h"
#include "core/image/resizer.h"

static mc_image_size resized_size(mc_image_size size, const mc_image_options *options) {
    size_t side = options->shorter_side;
    if (!side)
        return options->resize_to.height ? options->resize_to : size;
    if (size.width <= size.height)
        return (mc_image_size){side * size.height / size.width, side};
    return (mc_image_size){side, side * size.width / size.height};
}

static size_t crop_start(size_t margins, mc_crop_rounding rounding) {
    size_t start = margins / 2;
    if (rounding == MC_CROP_ROUND_TO_EVEN && margins % 2 == 1)
        start += start % 2;
    return start;
}

/* Pillow 13 starts with the width, unless the height loses over twice as many pixels. */
static bool resizes_height_first(mc_image_size size, mc_image_size resized) {
    ptrdiff_t rows_lost = (ptrdiff_t)size.height - (ptrdiff_t)resized.height;
    ptrdiff_t columns_lost = (ptrdiff_t)size.width - (ptrdiff_t)resized.width;
    return rows_lost > 0 && rows_lost > 2 * columns_lost;
}

mc_status mc_resize_plan_init(mc_resize_plan *plan, const mc_image_header *header,
                              const mc_image_options *options, mc_error *error) {
    bool transpose = header->orientation.transpose;
    mc_image_size size = transpose ? (mc_image_size){header->size.width, header->size.height} : header->size;
    mc_image_size resized = resized_size(size, options);
    mc_image_size output = options->crop.height ? options->crop : resized;
    if (output.height > resized.height || output.width > resized.width)
        return mc_fail(error, MC_INVALID,
                       "the image is %zu pixels wide and %zu high, and the model needs at least %zu by %zu",
                       size.width, size.height, output.width, output.height);
    if (mc_image_check_size(resized.height, resized.width, error) != MC_OK)
        return mc_fail(
            error, MC_TOO_LARGE,
            "the image is %zu pixels wide and %zu high, and would pass the size limit when its shorter "
            "side is resized to %zu; crop it",
            size.width, size.height, options->shorter_side);

    size_t top = crop_start(resized.height - output.height, options->crop_rounding);
    size_t left = crop_start(resized.width - output.width, options->crop_rounding);
    mc_resize_axis down = {
        .source = size.height, .resized = resized.height, .crop_start = top, .outputs = output.height};
    mc_resize_axis across = {
        .source = size.width, .resized = resized.width, .crop_start = left, .outputs = output.width};
    bool keeps_size = resized.height == size.height && resized.width == size.width;
    *plan = (mc_resize_plan){
        .x = transpose ? down : across,
        .y = transpose ? across : down,
        .transpose = transpose,
        .method = keeps_size ? MC_RESIZE_NEAREST : options->method,
        .options = options,
    };
    plan->x.mirrored = header->orientation.mirror_x;
    plan->y.mirrored = header->orientation.mirror_y;
    bool x_is_height = transpose;
    plan->x_first = mc_resize_antialiases(plan->method) && resizes_height_first(size, resized) == x_is_height;
    return MC_OK;
}
