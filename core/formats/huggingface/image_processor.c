/* preprocessor_config.json: resize, crop, rescale and normalise. */
#include "core/base/sizes.h"
#include "core/formats/huggingface/json_file.h"
#include "core/formats/huggingface/network.h"
#include "core/formats/huggingface/processors.h"

#define FILE_NAME "preprocessor_config.json"

/* What a key that is left out means. */
static const char common_defaults[] = "{\"do_resize\": true, \"do_rescale\": true, \"rescale_factor\": "
                                      "0.00392156862745098, \"do_normalize\": true,"
                                      " \"image_mean\": 0.5, \"image_std\": 0.5}";
static const struct {
    const char *classes, *defaults;
} processors[] = {
    {"ViTImageProcessor ViTImageProcessorFast ViTImageProcessorPil ViTFeatureExtractor",
     "{\"size\": 224, \"resample\": 2}"},
    {"DeiTImageProcessor DeiTImageProcessorFast DeiTImageProcessorPil DeiTFeatureExtractor",
     "{\"size\": 256, \"resample\": 3, \"do_center_crop\": true, \"crop_size\": 224}"},
};

static mc_status refuse(const char *key, const char *wanted, mc_error *error) {
    return mc_fail(error, MC_UNSUPPORTED, "in " FILE_NAME ", %s must be %s", key, wanted);
}

static bool is_on(const json_t *settings, const char *key) {
    return json_is_true(json_object_get(settings, key));
}

static mc_status fill_in(json_t *settings, const char *defaults_text, mc_error *error) {
    json_t *defaults = json_loads(defaults_text, 0, NULL), *value;
    const char *key;
    int failed = !defaults;
    json_object_foreach(defaults, key, value) {
        if (!mc_hf_setting(settings, key))
            failed |= json_object_set(settings, key, value);
    }
    json_decref(defaults);
    return failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status apply_defaults(json_t *settings, mc_error *error) {
    const char *class_name = json_string_value(json_object_get(settings, "image_processor_type"));
    if (!class_name)
        class_name = json_string_value(json_object_get(settings, "feature_extractor_type"));
    MC_TRY(fill_in(settings, common_defaults, error));
    for (size_t i = 0; i < MC_COUNT(processors); i++)
        if (!class_name || mc_hf_is_listed(processors[i].classes, class_name))
            return fill_in(settings, processors[i].defaults, error);
    return mc_fail(error, MC_UNSUPPORTED,
                   "mcdrop lacks the image processor %.100s; it has those of ViT and DeiT. Take " FILE_NAME
                   " out of the folder, and state the steps in a model folder's mcdrop.json",
                   class_name);
}

static mc_status read_size(const json_t *settings, const char *key, mc_image_size *size, mc_error *error) {
    int64_t sizes[2];
    if (!mc_hf_two_sizes(json_object_get(settings, key), sizes))
        return refuse(key, "a height and a width", error);
    *size = (mc_image_size){(size_t)sizes[0], (size_t)sizes[1]};
    return MC_OK;
}

static mc_status read_resize(const json_t *settings, mc_image_options *options, mc_error *error) {
    enum { PILLOW_NEAREST = 0, PILLOW_BILINEAR = 2, PILLOW_BICUBIC = 3 };
    const json_t *resample = json_object_get(settings, "resample"), *size = json_object_get(settings, "size");
    switch (json_is_integer(resample) ? json_integer_value(resample) : -1) {
    case PILLOW_NEAREST:
        options->method = MC_RESIZE_NEAREST;
        break;
    case PILLOW_BILINEAR:
        options->method = MC_RESIZE_BILINEAR_ANTIALIAS;
        break;
    case PILLOW_BICUBIC:
        options->method = MC_RESIZE_BICUBIC_ANTIALIAS;
        break;
    default:
        return refuse("resample", "0 (nearest), 2 (bilinear) or 3 (bicubic)", error);
    }
    json_int_t shorter_side = json_integer_value(json_object_get(size, "shortest_edge"));
    if (shorter_side < 1 || mc_hf_setting(size, "longest_edge"))
        return read_size(settings, "size", &options->resize_to, error);
    options->shorter_side = (size_t)shorter_side;
    return MC_OK;
}

static mc_status read_by_channel(const json_t *settings, const char *key, size_t channels, double *numbers,
                                 mc_error *error) {
    const json_t *value = json_object_get(settings, key);
    for (size_t channel = 0; channel < channels; channel++) {
        const json_t *number = json_array_size(value) == channels ? json_array_get(value, channel) : value;
        if (!json_is_number(number))
            return refuse(key, "a number, or a list with one for each channel", error);
        numbers[channel] = json_number_value(number);
    }
    return MC_OK;
}

static mc_status read_options(json_t *settings, mc_image_options *options, mc_error *error) {
    MC_TRY(apply_defaults(settings, error));
    if (is_on(settings, "do_pad"))
        return refuse("do_pad", "false", error);
    if (is_on(settings, "do_resize"))
        MC_TRY(read_resize(settings, options, error));
    if (is_on(settings, "do_center_crop"))
        MC_TRY(read_size(settings, "crop_size", &options->crop, error));
    if (is_on(settings, "do_rescale"))
        MC_TRY(read_by_channel(settings, "rescale_factor", 1, &options->scale.factor, error));
    if (!is_on(settings, "do_normalize"))
        return MC_OK;
    MC_TRY(read_by_channel(settings, "image_mean", options->channels, options->scale.mean, error));
    return read_by_channel(settings, "image_std", options->channels, options->scale.std, error);
}

mc_status mc_hf_add_image_processor(mc_import *import, mc_folder *folder, const mc_hf_config *config) {
    /* Without one, the model takes tensors, or image files with `pixels`. */
    if (!mc_folder_has(folder, FILE_NAME) || config->image.channels > MC_IMAGE_MAX_CHANNELS)
        return MC_OK;
    mc_image_options options = {.channels = (size_t)config->image.channels,
                                .channels_first = true,
                                .crop_rounding = MC_CROP_ROUND_DOWN,
                                .scale = {.factor = 1, .std = {1, 1, 1, 1}}};
    json_t *settings;
    MC_TRY(mc_hf_read_json(folder, FILE_NAME, &settings, import->error));
    mc_status status = read_options(settings, &options, import->error);
    json_decref(settings);
    MC_TRY(status);
    return mc_preprocessing_add_image(&import->preprocessing, MC_HF_PIXELS, &options, import->error);
}
