/* Encodes image files for the tests. Each line of standard input is a job:
 *
 *     PATH CHANNELS CHANNELS_FIRST HEIGHT WIDTH SHORTER_SIDE METHOD CROP_HEIGHT CROP_WIDTH CROP_ROUNDING
 * SCALE
 *
 * Its answer is a line "error MESSAGE", or a line "HEIGHT WIDTH WORKING_BYTES FORECAST_SECONDS CPU_SECONDS"
 * followed by the tensor's bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/buffer.h"
#include "core/image/image.h"

static mc_status encode(const mc_buffer *file, const mc_image_options *options, mc_error *error) {
    clock_t start = clock();
    mc_image_info info;
    MC_TRY(mc_image_probe(file->data, file->size, options, &info, error));
    float *tensor = malloc(info.tensor_floats * sizeof *tensor);
    if (!tensor)
        return mc_fail_memory(error);
    mc_status status = mc_image_encode(file->data, file->size, options, tensor, error);
    if (status == MC_OK) {
        printf("%zu %zu %zu %g %g\n", info.output.height, info.output.width, info.working_bytes, info.seconds,
               (double)(clock() - start) / CLOCKS_PER_SEC);
        fwrite(tensor, sizeof *tensor, info.tensor_floats, stdout);
    }
    free(tensor);
    return status;
}

static mc_status read_and_encode(const char *path, const mc_image_options *options, mc_error *error) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return mc_fail(error, MC_IO, "can't open %s", path);
    mc_buffer file = {0};
    char block[4096];
    for (size_t size; (size = fread(block, 1, sizeof block, stream));)
        mc_buffer_append(&file, block, size);
    fclose(stream);
    mc_status status = file.failed ? mc_fail_memory(error) : encode(&file, options, error);
    mc_buffer_free(&file);
    return status;
}

int main(void) {
    char path[1024], method[32], scale[32];
    int channels_first, rounding;
    mc_image_options options = {0};
    while (scanf("%1023s %zu %d %zu %zu %zu %31s %zu %zu %d %31s", path, &options.channels, &channels_first,
                 &options.resize_to.height, &options.resize_to.width, &options.shorter_side, method,
                 &options.crop.height, &options.crop.width, &rounding, scale) == 11) {
        options.channels_first = channels_first;
        options.crop_rounding = (mc_crop_rounding)rounding;
        mc_error error;
        if (mc_resize_method_parse(method, &options.method, &error) != MC_OK ||
            mc_pixel_scale_parse(scale, &options.scale, &error) != MC_OK ||
            mc_image_options_check(&options, &error) != MC_OK ||
            read_and_encode(path, &options, &error) != MC_OK)
            printf("error %s\n", error.message);
        fflush(stdout);
    }
    return 0;
}
