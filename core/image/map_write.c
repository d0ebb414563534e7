#include "core/image/map.h"

#include <assert.h>
#include <math.h>
#include <png.h>

#include "core/image/limits.h"

mc_status mc_map_write_png(const uint8_t *values, size_t height, size_t width, const mc_color *palette,
                           size_t colors, mc_buffer *file, mc_error *error) {
    static_assert(sizeof(mc_color) == 3, "libpng takes a palette as packed bytes");
    assert(!palette || (colors >= 1 && colors <= 256));
    if (!height || !width)
        return mc_fail(error, MC_INVALID, "an empty map can't be a PNG");
    MC_TRY(mc_image_check_size(height, width, error));

    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)width,
        .height = (png_uint_32)height,
        .format = palette ? PNG_FORMAT_RGB_COLORMAP : PNG_FORMAT_GRAY,
        .flags = PNG_IMAGE_FLAG_FAST,
        .colormap_entries = palette ? (png_uint_32)colors : 0,
    };
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    char *end = mc_buffer_reserve(file, size);
    if (!end)
        return mc_fail_memory(error);
    if (!png_image_write_to_memory(&image, end, &size, 0, values, 0, palette))
        return mc_fail(error, MC_NO_MEMORY, "can't write the PNG: %s", image.message);
    file->size += size;
    return MC_OK;
}

/* Class 0, usually the background, is black. The others go round the colour wheel by the golden angle, which
 * keeps the hues of any number of them apart. */
mc_color mc_class_color(size_t index) {
    const double golden_angle = 2.399963, third = 2 * M_PI / 3;
    double hue = golden_angle * ((double)index - 1), level = index ? 127.5 : 0;
    return (mc_color){(uint8_t)(level * (1 + cos(hue))), (uint8_t)(level * (1 + cos(hue - third))),
                      (uint8_t)(level * (1 + cos(hue + third)))};
}
