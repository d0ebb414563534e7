/* Reads the input as base64, as a label mask, and as an image, with options that its last bytes choose. */
#include <math.h>
#include <stdlib.h>

#include "core/image/base64.h"
#include "core/image/image.h"
#include "core/image/map.h"

/* Larger images are valid, and only slow the search down. */
enum { MAX_PIXELS = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static mc_image_options choose_options(const uint8_t *bytes) {
    mc_image_options options = {
        .channels = (size_t[]){1, 3, 3, 4}[bytes[0] & 3],
        .channels_first = bytes[0] & 4,
        .method = (mc_resize_method)(bytes[0] >> 3 & 3),
        .scale = {.factor = 1, .std = {1, 1, 1, 1}},
    };
    size_t height = 1 + bytes[1] % 32, width = 1 + bytes[2] % 32;
    if (bytes[0] & 32)
        options.resize_to = (mc_image_size){height, width};
    else if (bytes[0] & 64)
        options.shorter_side = height;
    if (bytes[0] & 128)
        options.crop = (mc_image_size){1 + height / 2, 1 + width / 3};
    return options;
}

/* A success must have written a level to every element. */
static void encode(const uint8_t *data, size_t size, const mc_image_options *options, size_t floats) {
    float *tensor = malloc(floats * sizeof *tensor);
    if (!tensor)
        return;
    for (size_t i = 0; i < floats; i++)
        tensor[i] = NAN;
    mc_error error;
    if (mc_image_encode(data, size, options, tensor, &error) == MC_OK)
        for (size_t i = 0; i < floats; i++)
            if (!(tensor[i] >= 0 && tensor[i] <= 255))
                abort();
    free(tensor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_error error;
    mc_buffer decoded = {0};
    mc_base64_decode((const char *)data, size, &decoded, &error);
    mc_buffer_free(&decoded);
    if (size < 3)
        return 0;

    size -= 3;
    mc_image_options options = choose_options(data + size);
    mc_image_info info;
    if (mc_image_options_check(&options, &error) != MC_OK ||
        mc_image_probe(data, size, &options, &info, &error) != MC_OK)
        return 0;
    if (info.size.height * info.size.width > MAX_PIXELS || info.tensor_floats > MAX_PIXELS)
        return 0;
    encode(data, size, &options, info.tensor_floats);
    mc_label_map map;
    if (mc_map_read_png(data, size, &map, &error) == MC_OK)
        free(map.labels);
    return 0;
}
