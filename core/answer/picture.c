#include "core/answer/picture.h"

#include <math.h>
#include <stdlib.h>

#include "core/image/map.h"

enum { LEVELS = 256 };

/* Returns how many fields are chosen, and gives the last. */
static size_t find_field(const mc_answer_context *context, mc_answer_field *found) {
    size_t total = 0;
    for (size_t output = 0; output < mc_model_describe(context->model)->output_count; output++) {
        mc_answer_field fields[MC_MAX_FIELDS];
        size_t count = mc_fields_chosen(context, output, fields);
        if (count)
            *found = fields[count - 1];
        total += count;
    }
    return total;
}

/* Of two classes' probabilities, the picture shows the second's. */
static bool shows_second_class(const mc_output_info *output, const mc_field *field) {
    return field->extent == MC_BY_VALUE && mc_link_has_classes(output->head->link) &&
           output->class_count == 2;
}

/* The output's two axes that are a picture's, by their places in its shape. Any other must have size 1. */
static bool find_axes(const mc_output_info *output, const mc_field *field, int axes[2]) {
    bool skips_classes = shows_second_class(output, field) ||
                         (field->extent == MC_BY_POSITION && mc_link_has_classes(output->head->link));
    int found = 0;
    for (int axis = 0; axis < output->shape.rank - skips_classes; axis++) {
        if (output->shape.dims[axis] == 1)
            continue;
        if (found == 2)
            return false;
        axes[found++] = axis;
    }
    /* The classes of a sequence's steps are no picture. */
    return found == 2 && !(output->class_count && axes[1] == output->shape.rank - 1);
}

mc_status mc_picture_check(const mc_answer_context *context, mc_error *error) {
    const mc_model_info *info = mc_model_describe(context->model);
    mc_answer_field chosen;
    if (find_field(context, &chosen) != 1)
        return mc_fail(error, MC_INVALID,
                       "a picture shows one field of one output; name it, as in fields=%s%s%s",
                       info->output_count > 1 ? info->outputs[0].name : "", info->output_count > 1 ? "." : "",
                       info->outputs[0].class_count ? "mutual_information" : "std");
    const mc_output_info *output = &info->outputs[chosen.output];
    const mc_field *field = chosen.field;
    bool is_array =
        chosen.group != MC_GROUP_SUMMARY && (field->extent == MC_BY_POSITION || field->extent == MC_BY_VALUE);
    int axes[2];
    if (!is_array || !find_axes(output, field, axes))
        return mc_fail(
            error, MC_INVALID,
            "a picture needs one number for each pixel of a 2D map, and '%s' is not that; the output has "
            "the shape %s",
            mc_field_flat_name(info, &chosen).text, mc_shape_format(&output->shape).text);
    if ((field->type == MC_FIELD_CLASS || field->type == MC_FIELD_LABEL) && output->class_count > LEVELS)
        return mc_fail(error, MC_INVALID, "a picture holds up to %d classes, and the model has %zu", LEVELS,
                       output->class_count);
    if (field->is_spread && context->request->samples == 1)
        return mc_fail(error, MC_INVALID, "'%s' needs at least 2 samples", field->name);
    return MC_OK;
}

static mc_picture_range range_of(const mc_field *field, const mc_prediction *prediction,
                                 const float *values) {
    if (field->range == MC_RANGE_TO_ENTROPY)
        return (mc_picture_range){0, logf((float)mc_size_max(2, prediction->layout.entries))};
    if (field->range != MC_RANGE_OF_VALUES)
        return (mc_picture_range){0, field->range == MC_RANGE_TO_HALF ? 0.5F : 1};
    mc_picture_range range = {field->is_uncertainty ? 0 : values[0], values[0]};
    for (size_t i = 0; i < prediction->size; i++)
        range = (mc_picture_range){fminf(range.low, values[i]), fmaxf(range.high, values[i])};
    return range;
}

static uint8_t grey_level(float value, mc_picture_range range) {
    double share =
        range.high > range.low ? ((double)value - range.low) / ((double)range.high - range.low) : 0;
    return (uint8_t)lround((LEVELS - 1) * fmin(share, 1));
}

mc_status mc_picture_write(const mc_answer_context *context, const mc_prediction *predictions,
                           mc_buffer *file, mc_picture_range *range, mc_error *error) {
    mc_answer_field chosen;
    int axes[2];
    if (find_field(context, &chosen) != 1 ||
        !find_axes(&mc_model_describe(context->model)->outputs[chosen.output], chosen.field, axes))
        return mc_picture_check(context, error);
    const mc_output_info *output = &mc_model_describe(context->model)->outputs[chosen.output];
    const mc_prediction *prediction = &predictions[chosen.output];
    size_t height = (size_t)prediction->shape.dims[axes[0]], width = (size_t)prediction->shape.dims[axes[1]];
    size_t second = shows_second_class(output, chosen.field);
    mc_field_type type = chosen.field->type;
    bool has_classes = type == MC_FIELD_CLASS || type == MC_FIELD_LABEL;

    mc_buffer scratch = {0};
    const void *values = mc_field_values(&chosen, context, predictions, &scratch);
    uint8_t *pixels = values ? malloc(height * width) : NULL;
    *range = (mc_picture_range){0, has_classes ? (float)output->class_count - 1 : 1};
    if (pixels && type == MC_FIELD_FLOAT)
        *range = range_of(chosen.field, prediction, values);
    for (size_t pixel = 0; pixels && pixel < height * width; pixel++) {
        size_t i = pixel * (1 + second) + second;
        if (has_classes)
            pixels[pixel] = (uint8_t)((const uint32_t *)values)[i];
        else if (type == MC_FIELD_FLOAT)
            pixels[pixel] = grey_level(((const float *)values)[i], *range);
        else
            pixels[pixel] = grey_level(((const bool *)values)[i], *range);
    }
    mc_color palette[LEVELS];
    for (size_t i = 0; has_classes && i < output->class_count; i++)
        palette[i] = mc_class_color(i);
    mc_status status = pixels ? mc_map_write_png(pixels, height, width, has_classes ? palette : NULL,
                                                 output->class_count, file, error)
                              : mc_fail_memory(error);
    free(pixels);
    mc_buffer_free(&scratch);
    return status;
}
