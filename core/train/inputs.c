#include "core/train/inputs.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/file.h"
#include "core/base/sizes.h"
#include "core/encode/build.h"

enum { LONGEST_SIDE = 64 }; /* a dense network gains nothing from more */

void mc_train_inputs_free(mc_train_inputs *inputs) {
    mc_encoder_free(inputs->encoder);
    mc_signature_free(&inputs->signature);
    free(inputs->preprocessing);
    *inputs = (mc_train_inputs){0};
}

mc_status mc_train_inputs_set(mc_train_inputs *inputs, mc_shape shape, json_t *entry, mc_error *error) {
    mc_train_inputs_free(inputs);
    inputs->shape = shape;
    inputs->has_columns = json_object_get(entry, "columns") != NULL;
    json_t *document = json_pack("{s[o]}", "inputs", entry);
    inputs->preprocessing = document ? json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    json_decref(document);
    document = inputs->preprocessing ? json_loads(inputs->preprocessing, 0, NULL) : NULL;
    if (!document)
        return mc_fail_memory(error);
    mc_preprocessing preprocessing = {0};
    mc_status status = mc_preprocessing_read(&preprocessing, document, error);
    if (status == MC_OK)
        status = mc_ports_add(&inputs->signature.inputs, "input", MC_FLOAT32, shape, error);
    if (status == MC_OK)
        status = mc_encoder_new(&preprocessing, &inputs->signature, NULL, &inputs->encoder, error);
    mc_preprocessing_free(&preprocessing);
    json_decref(document);
    return status;
}

static mc_status set_image(mc_train_inputs *inputs, mc_shape shape, const char *pixels, bool channels_first,
                           mc_error *error) {
    json_t *entry = json_pack("{s{sssssb}}", "image", "pixels", pixels, "resize", "bilinear-antialias",
                              "channels_first", channels_first);
    return mc_train_inputs_set(inputs, shape, entry, error);
}

mc_status mc_train_inputs_for_files(mc_train_inputs *inputs, const char *first_image, mc_error *error) {
    mc_buffer file = {0};
    mc_image_options options = {.channels = 3};
    mc_image_info info = {0};
    MC_TRY(mc_pixel_scale_parse("0-255", &options.scale, error));
    mc_status status = mc_file_read(first_image, MC_MAX_IMAGE_FILE_BYTES, &file, error);
    if (status == MC_OK && mc_image_probe(file.data, file.size, &options, &info, error) != MC_OK)
        status = mc_fail(error, error->status, "%s: %s", first_image, error->message);
    mc_buffer_free(&file);
    MC_TRY(status);
    double scale = fmin(LONGEST_SIDE / (double)mc_size_max(info.size.height, info.size.width), 1);
    int64_t height = lround(fmax(scale * (double)info.size.height, 1)),
            width = lround(fmax(scale * (double)info.size.width, 1));
    return set_image(inputs, MC_SHAPE(height, width, 3), "0-255", false, error);
}

mc_status mc_train_inputs_drop_colour(mc_train_inputs *inputs, mc_batch *images, mc_error *error) {
    float *values = (float *)images->values.data;
    size_t pixels = images->values.size / sizeof *values / 3;
    for (size_t i = 0; i < pixels; i++)
        if (values[3 * i] != values[3 * i + 1] || values[3 * i] != values[3 * i + 2])
            return MC_OK;
    for (size_t i = 0; i < pixels; i++)
        values[i] = values[3 * i];
    images->values.size /= 3;
    return set_image(inputs, MC_SHAPE(inputs->shape.dims[0], inputs->shape.dims[1], 1), "0-255", false,
                     error);
}

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3;
}

mc_status mc_train_inputs_for_pixels(mc_train_inputs *inputs, const mc_batch *images, mc_error *error) {
    const mc_shape *shape = &inputs->shape;
    bool last = shape->rank == 3 && is_channel_count(shape->dims[2]);
    bool first = shape->rank == 3 && !last && is_channel_count(shape->dims[0]);
    if (shape->rank != 2 && !first && !last)
        return MC_OK;
    const float *values = (const float *)images->values.data;
    float brightest = 0;
    for (size_t i = 0; i < images->values.size / sizeof *values; i++)
        brightest = values[i] > brightest ? values[i] : brightest;
    if (brightest != 255 && brightest != 1)
        return MC_OK;
    return set_image(inputs, *shape, brightest == 1 ? "0-1" : "0-255", first, error);
}
