/* The recipe for a port that takes an image file, or else its tensor as it is. */
#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/encode/recipe.h"
#include "core/image/base64.h"
#include "core/image/limits.h"
#include "core/json/print.h"

/* ---- Binding */

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3 || size == 4;
}

bool mc_port_is_image(const mc_port *port, bool grey) {
    const mc_shape *shape = &port->shape;
    if (grey)
        return shape->rank == 2;
    return shape->rank == 3 && (is_channel_count(shape->dims[0]) || is_channel_count(shape->dims[2]));
}

static mc_status read_size(const json_t *entry, const char *key, mc_image_size *size, mc_error *error) {
    const json_t *list = mc_entry_get(entry, key);
    json_int_t height = json_integer_value(json_array_get(list, 0));
    json_int_t width = json_integer_value(json_array_get(list, 1));
    if (list && (json_array_size(list) != 2 || height < 1 || width < 1))
        return mc_fail(error, MC_INVALID, "\"%s\" must be [height, width]", key);
    if (list)
        *size = (mc_image_size){(size_t)height, (size_t)width};
    return MC_OK;
}

static mc_status read_for_channels(const json_t *entry, const char *key, double initial, double *values,
                                   size_t *channels, mc_error *error) {
    size_t listed = mc_size_min(json_array_size(mc_entry_get(entry, key)), MC_IMAGE_MAX_CHANNELS);
    if (listed > 1 && !*channels)
        *channels = listed;
    mc_numbers each = {0};
    mc_status status = mc_entry_each(entry, key, mc_size_max(*channels, 1), initial, &each, error);
    for (size_t c = 0; status == MC_OK && c < MC_IMAGE_MAX_CHANNELS; c++)
        values[c] = mc_each_at(&each, mc_size_min(c, each.count - 1));
    free(each.values);
    return status;
}

static mc_status read_scale(const json_t *entry, mc_pixel_scale *scale, mc_error *error) {
    const char *name = NULL;
    MC_TRY(mc_entry_text(entry, "pixels", &name, error));
    if (mc_entry_get(entry, "factor") || mc_entry_get(entry, "mean") || mc_entry_get(entry, "std")) {
        if (name)
            return mc_fail(error, MC_INVALID, "give \"pixels\", or else \"factor\", \"mean\" and \"std\"");
        *scale = (mc_pixel_scale){.factor = 1.0 / 255};
        MC_TRY(mc_entry_number(entry, "factor", &scale->factor, error));
        MC_TRY(read_for_channels(entry, "mean", 0, scale->mean, &scale->channels, error));
        MC_TRY(read_for_channels(entry, "std", 1, scale->std, &scale->channels, error));
    }
    return name ? mc_pixel_scale_parse(name, scale, error) : MC_OK;
}

static mc_status read_entry(mc_image_options *options, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_check(entry, "size|shorter_side|resize|crop|pixels|factor|mean|std|bgr|channels_first",
                          error));
    if (mc_entry_get(entry, "size") || mc_entry_get(entry, "shorter_side")) {
        options->resize_to = (mc_image_size){0};
        options->shorter_side = 0;
    }
    MC_TRY(read_size(entry, "size", &options->resize_to, error));
    MC_TRY(mc_entry_size(entry, "shorter_side", MC_IMAGE_MAX_SIDE, &options->shorter_side, error));
    MC_TRY(read_size(entry, "crop", &options->crop, error));
    return read_scale(entry, &options->scale, error);
}

/* The size of every tensor, or zeros if it follows the file's. */
static mc_image_size output_size(const mc_image_options *options) {
    return options->crop.height ? options->crop : options->resize_to;
}

/* Takes the channels, and any size that is not stated, from the port. A flat port needs a stated size. */
static mc_status fit_port(mc_image_options *options, const mc_port *port, mc_error *error) {
    const mc_shape *shape = &port->shape;
    mc_image_size size = output_size(options);
    size_t count = mc_shape_count(shape), pixels = mc_size_mul(size.height, size.width);
    if (shape->rank == 1 && pixels && !mc_shape_is_dynamic(shape) && count % pixels == 0) {
        options->channels = count / pixels;
        return MC_OK;
    }
    bool is_grey = mc_port_is_image(port, true), first = options->channels_first && !is_grey;
    int64_t channels = is_grey ? 1 : shape->dims[first ? 0 : 2];
    if ((!is_grey && shape->rank != 3) || !is_channel_count(channels))
        return mc_fail(error, MC_INVALID, "its shape, %s, is not that of an image with 1, 3 or 4 channels",
                       mc_shape_format(shape).text);
    options->channels = (size_t)channels;
    int64_t height = shape->dims[first], width = shape->dims[first + 1];
    if (height != MC_DYNAMIC && width != MC_DYNAMIC && !pixels && !options->shorter_side)
        size = options->resize_to = (mc_image_size){(size_t)height, (size_t)width};
    if ((height != MC_DYNAMIC && (size_t)height != size.height) ||
        (width != MC_DYNAMIC && (size_t)width != size.width))
        return mc_fail(error, MC_INVALID, "it has the shape %s, and no \"size\" or \"crop\" gives that",
                       mc_shape_format(shape).text);
    return MC_OK;
}

/* The format's convention decides only where the shape does not. */
static bool has_channels_first(const mc_shape *shape, const mc_encoder_settings *settings) {
    if (shape->rank == 3 && is_channel_count(shape->dims[0]) != is_channel_count(shape->dims[2]))
        return is_channel_count(shape->dims[0]);
    return settings->channels_first;
}

bool mc_image_fits(const mc_recipe *recipe, const mc_encoder_settings *settings) {
    mc_image_options options = recipe->image.options;
    mc_error ignored;
    options.channels_first = has_channels_first(&recipe->port->shape, settings);
    return fit_port(&options, recipe->port, &ignored) == MC_OK &&
           mc_image_options_check(&options, &ignored) == MC_OK;
}

static mc_status bind(mc_recipe *recipe, mc_encoder *encoder, const mc_encoder_settings *settings,
                      mc_error *error) {
    mc_image_options *options = &recipe->image.options;
    json_t *entry = mc_entry_get(recipe->entry, "image");
    const char *method = NULL;
    if (!recipe->image.is_method_stated)
        options->method = settings->channels_first ? MC_RESIZE_BILINEAR_ANTIALIAS : MC_RESIZE_BILINEAR;
    if (!options->channels)
        options->channels_first = has_channels_first(&recipe->port->shape, settings);
    if (entry)
        MC_TRY(read_entry(options, entry, error));
    MC_TRY(mc_entry_text(entry, "resize", &method, error));
    if (settings->resize || method)
        MC_TRY(mc_resize_method_parse(settings->resize ? settings->resize : method, &options->method, error));
    if (settings->pixels)
        MC_TRY(mc_pixel_scale_parse(settings->pixels, &options->scale, error));
    MC_TRY(mc_entry_flag(entry, "bgr", &options->scale.bgr, error));
    MC_TRY(mc_entry_flag(entry, "channels_first", &options->channels_first, error));
    if (options->scale.factor == 0)
        return mc_fail(error, MC_INVALID, "an image needs its scale: \"pixels\", or \"mean\" and \"std\"");
    MC_TRY(fit_port(options, recipe->port, error));
    MC_TRY(mc_image_options_check(options, error));
    encoder->takes_images = true;
    return mc_recipe_add_feature(recipe, encoder, recipe->port->name, MC_FEATURE_IMAGE, error);
}

/* ---- Encoding */

#define FORM "an image is {\"b64\": \"...\"}, with its file in base64, and no path or URL is fetched"

static bool is_file(const mc_raw *value) {
    char mark = mc_raw_mark(value);
    return value->kind == MC_RAW_FILE || mark == '{' || mark == '"';
}

/* Gives the file's bytes, which may lie in the call's scratch. */
static mc_status find_file(const mc_raw *value, const mc_encoding_call *call, mc_raw *file) {
    *file = *value;
    if (value->kind == MC_RAW_FILE)
        return MC_OK;
    mc_buffer *spare = &call->out->scratch[MC_SCRATCH_STRING], *bytes = &call->out->scratch[MC_SCRATCH_BYTES];
    mc_raw member = *value; /* a string alone is taken for base64 too */
    if (mc_raw_mark(value) == '{')
        MC_TRY(mc_object_get(value, "b64", &member, spare, call->error));
    if (mc_raw_mark(&member) != '"')
        return mc_fail(call->error, MC_INVALID, FORM);
    mc_json json = mc_raw_open(&member, call->error);
    mc_utf8 text;
    MC_TRY(mc_json_string(&json, spare, &text.data, &text.size));
    bytes->size = 0;
    mc_status status = mc_base64_decode(text.data, text.size, bytes, call->error);
    if (status != MC_OK)
        return mc_fail(call->error, status, "%s; " FORM, call->error->message);
    *file = (mc_raw){.kind = MC_RAW_FILE, .data = bytes->data, .size = bytes->size};
    return MC_OK;
}

static mc_status read_header(const mc_recipe *recipe, const mc_encoding_call *call, mc_raw *file,
                             mc_image_info *info) {
    MC_TRY(find_file(&call->fields[recipe->feature], call, file));
    MC_TRY(mc_image_probe(file->data, file->size, &recipe->image.options, info, call->error));
    size_t limit = call->options->max_steps;
    if (mc_shape_is_dynamic(&recipe->port->shape) &&
        mc_size_max(info->output.height, info->output.width) > limit)
        return mc_fail(
            call->error, MC_TOO_LARGE,
            "the image is %zu pixels wide and %zu high, and the limit for this model is %zu a side",
            info->output.width, info->output.height, limit);
    return MC_OK;
}

static mc_status blame(const mc_recipe *recipe, const mc_encoding_call *call, mc_status status) {
    return mc_feature_blame(call->encoder->features.items[recipe->feature].name, status, call->error);
}

static mc_status probe(const mc_recipe *recipe, const mc_encoding_call *call, size_t input_size,
                       mc_encode_cost *cost) {
    const mc_raw *value = &call->fields[recipe->feature];
    if (!is_file(value))
        return mc_recipe_tensor.probe(recipe, call, input_size, cost);
    mc_raw file;
    mc_image_info info = {0};
    MC_TRY(blame(recipe, call, read_header(recipe, call, &file, &info)));
    size_t text_bytes = value->kind == MC_RAW_FILE ? 0 : value->size; /* unescaped, and then decoded */
    *cost = (mc_encode_cost){info.tensor_floats, info.working_bytes + 2 * text_bytes,
                             1e6 * info.seconds + 0.002 * (double)text_bytes};
    return MC_OK;
}

static mc_status encode_file(const mc_recipe *recipe, const mc_encoding_call *call) {
    const mc_image_options *options = &recipe->image.options;
    mc_raw file;
    mc_image_info info;
    MC_TRY(read_header(recipe, call, &file, &info));
    float *tensor = mc_call_reserve(call, info.tensor_floats);
    if (!tensor)
        return mc_fail_memory(call->error);
    MC_TRY(mc_image_encode(file.data, file.size, options, tensor, call->error));
    if (recipe->port->type != MC_FLOAT32) /* bilinear resizing leaves fractions */
        for (size_t i = 0; i < info.tensor_floats; i++)
            tensor[i] = roundf(tensor[i]);
    mc_shape shape = recipe->port->shape;
    if (shape.rank > 1) {
        int height_axis = shape.rank == 3 && options->channels_first;
        shape.dims[height_axis] = (int64_t)info.output.height;
        shape.dims[height_axis + 1] = (int64_t)info.output.width;
    }
    return mc_call_commit(call, recipe->port, &shape);
}

static mc_status encode(const mc_recipe *recipe, const mc_encoding_call *call) {
    const mc_raw *value = &call->fields[recipe->feature];
    return blame(recipe, call,
                 is_file(value) ? encode_file(recipe, call) : mc_tensor_encode(recipe->port, value, call));
}

static json_t *size_json(mc_image_size size) {
    return size.height ? json_pack("[II]", (json_int_t)size.height, (json_int_t)size.width) : json_null();
}

static bool describe(const mc_recipe *recipe, json_t *features) {
    const mc_image_options *options = &recipe->image.options;
    json_t *side = options->shorter_side ? json_integer((json_int_t)options->shorter_side) : json_null();
    json_t *facts =
        json_pack("{sbsIsssososo}", "accepts_files", true, "channels", (json_int_t)options->channels,
                  "resize", mc_resize_method_name(options->method), "size", size_json(options->resize_to),
                  "shorter_side", side, "crop", size_json(options->crop));
    bool done = json_object_update(json_array_get(features, recipe->feature), facts) == 0;
    json_decref(facts);
    return done && mc_recipe_tensor.describe(recipe, features);
}

const mc_recipe_kind mc_recipe_image = {bind, probe, encode, describe};
