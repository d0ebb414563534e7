/* What an image file may ask for. A small file can declare a huge image, so its header is checked first. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>

enum {
    MC_IMAGE_MAX_PIXELS = 1 << 26, /* admits the 64 megapixels of a phone */
    MC_IMAGE_MAX_SIDE = 65535,
    MC_IMAGE_MAX_SCANS = 32, /* each is a pass over a whole progressive JPEG; encoders write 6 to 18 */
};

static inline mc_status mc_image_check_size(size_t height, size_t width, mc_error *error) {
    if (height > MC_IMAGE_MAX_SIDE || width > MC_IMAGE_MAX_SIDE || height * width > MC_IMAGE_MAX_PIXELS)
        return mc_fail(
            error, MC_TOO_LARGE,
            "the image is %zu pixels wide and %zu high, and the limit is %d pixels in all and %d a "
            "side; make it smaller",
            width, height, MC_IMAGE_MAX_PIXELS, MC_IMAGE_MAX_SIDE);
    return MC_OK;
}
