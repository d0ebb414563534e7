#include "core/truth/masks.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/file.h"
#include "core/data/listing.h"
#include "core/data/npy.h"
#include "core/image/map.h"

enum { WHITE = 255, MAX_MASK_FILE_BYTES = 1 << 30 };

void mc_mask_free(mc_mask *mask) {
    mc_buffer_free(&mask->values);
}

mc_status mc_mask_rules_init(mc_mask_rules *rules, mc_output_form form, double unlabelled, mc_error *error) {
    *rules = (mc_mask_rules){.form = form, .unlabelled = unlabelled};
    return mc_class_finder_init(&rules->classes, form.names, form.width, error);
}

void mc_mask_rules_free(mc_mask_rules *rules) {
    mc_lookup_free(&rules->classes.lookup);
}

static mc_status start_mask(mc_mask *mask, mc_shape shape, float **values, mc_error *error) {
    mask->shape = shape;
    *values = (float *)mc_buffer_reserve(&mask->values, mc_shape_count(&shape) * sizeof **values);
    return *values ? MC_OK : mc_fail_memory(error);
}

static mc_status parse_file(const mc_buffer *file, mc_mask *mask, mc_error *error) {
    float *values;
    mask->has_classes = false;
    mask->is_picture = !mc_npy_detect(file->data, file->size);
    if (!mask->is_picture) {
        mc_npy_header header;
        MC_TRY(mc_npy_parse(file->data, file->size, &header, error));
        MC_TRY(start_mask(mask, header.shape, &values, error));
        return mc_npy_values(file->data, &header, values, error);
    }
    mc_label_map map;
    MC_TRY(mc_map_read_png(file->data, file->size, &map, error));
    mc_status status = start_mask(mask, MC_SHAPE((int64_t)map.height, (int64_t)map.width), &values, error);
    for (size_t i = 0; status == MC_OK && i < map.height * map.width; i++)
        values[i] = map.labels[i];
    free(map.labels);
    return status;
}

mc_status mc_mask_read_file(const char *path, mc_mask *mask, mc_error *error) {
    snprintf(mask->place, sizeof mask->place, "%s", path);
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, MAX_MASK_FILE_BYTES, &file, error);
    if (status == MC_OK && parse_file(&file, mask, error) != MC_OK)
        status = mc_fail(error, error->status, "%s: %s", path, error->message);
    mc_buffer_free(&file);
    return status;
}

static mc_status read_named_file(const mc_labels *labels, const char *name, mc_mask *mask, mc_error *error) {
    mc_buffer path = {0};
    mc_status status = mc_path_from(labels->path, (mc_text){name, strlen(name)}, &path, error);
    if (status == MC_OK)
        status = mc_mask_read_file(path.data, mask, error);
    mc_buffer_free(&path);
    return status;
}

static mc_status copy_labels(const mc_mask_rules *rules, const mc_labels *labels, mc_mask *mask,
                             mc_error *error) {
    const mc_label *cells = mc_labels_row(labels, 0);
    bool is_nested = mc_shape_count(&labels->nesting) == labels->width;
    float *values;
    MC_TRY(start_mask(mask, is_nested ? labels->nesting : MC_SHAPE((int64_t)labels->width), &values, error));
    snprintf(mask->place, sizeof mask->place, "%s: %s %zu", labels->path, labels->unit,
             *(const size_t *)labels->places.data);
    mask->is_picture = mask->has_classes = false;
    for (size_t i = 0; i < labels->width; i++) {
        mask->has_classes |= isnan(cells[i].number);
        values[i] = (float)cells[i].number;
    }
    for (size_t i = 0; mask->has_classes && i < labels->width; i++) {
        if (rules->form.task != MC_TASK_CLASSIFICATION)
            return mc_fail(error, MC_INVALID, "%s: the mask has text, and must have numbers", mask->place);
        mc_number_text text;
        size_t index = mc_class_find(&rules->classes, &cells[i], mc_label_text(labels, &cells[i], text));
        if (index == MC_NOT_FOUND && cells[i].number != rules->unlabelled)
            return mc_labels_fail(labels, i, error, "%s", mc_class_explain(&rules->classes, &cells[i]).text);
        values[i] = index == MC_NOT_FOUND ? NAN : (float)index;
    }
    return MC_OK;
}

mc_status mc_mask_take(const mc_mask_rules *rules, mc_labels *labels, mc_mask *mask, mc_error *error) {
    static const char *const extensions[] = {"png", "npy", NULL};
    mc_number_text number;
    const char *first = mc_label_text(labels, mc_labels_row(labels, 0), number);
    mc_status status = labels->width == 1 && mc_has_extension(first, extensions)
                           ? read_named_file(labels, first, mask, error)
                           : copy_labels(rules, labels, mask, error);
    mc_labels_clear(labels);
    return status;
}

/* A mask in black and white has 255 for the second of two classes, or for a label that is there. Other masks
 * have it where there is no label, and then they have 1 too. */
static mc_status read_white(mc_mask_rules *rules, float *value, mc_error *error) {
    rules->saw_one |= *value == 1;
    rules->saw_white |= *value == WHITE;
    if (rules->saw_one && rules->saw_white)
        return mc_fail(error, MC_INVALID,
                       "the masks have both 1 and 255. If 255 marks positions without a label, give "
                       "{@ignore-label} 255");
    if (*value == WHITE)
        *value = 1;
    return MC_OK;
}

static mc_status read_class(mc_mask_rules *rules, float *value, mc_error *error) {
    if (rules->form.width == 2 && !rules->classes.numbers_are_names)
        MC_TRY(read_white(rules, value, error));
    mc_label label = {.number = *value};
    mc_number_text text;
    size_t index = mc_class_find(&rules->classes, &label, mc_label_text(NULL, &label, text));
    if (index == MC_NOT_FOUND)
        return mc_fail(error, MC_INVALID,
                       "the label %s %s. If it marks positions without a label, give it to {@ignore-label}",
                       text, mc_class_explain(&rules->classes, &label).text);
    *value = (float)index;
    return MC_OK;
}

static mc_status read_yes_or_no(mc_mask_rules *rules, float *value, mc_error *error) {
    MC_TRY(read_white(rules, value, error));
    if (*value != 0 && *value != 1)
        return mc_fail(error, MC_INVALID,
                       "the label %g is not 0 or 1, as in a mask with a channel for each class", *value);
    return MC_OK;
}

typedef mc_status value_reader(mc_mask_rules *rules, float *value, mc_error *error);

/* Converts in place; a NULL reader keeps the numbers. Neighbours are mostly equal, and are converted once. */
static mc_status read_values(mc_mask_rules *rules, value_reader *read, float *values, size_t count,
                             mc_error *error) {
    float last = NAN, converted = NAN;
    for (size_t i = 0; i < count; i++) {
        if (values[i] != last) {
            last = converted = values[i];
            if (last == (float)rules->unlabelled)
                converted = NAN;
            else if (read)
                MC_TRY(read(rules, &converted, error));
        }
        values[i] = converted;
    }
    return MC_OK;
}

/* A position of all zeros has no label. */
static mc_status fold_one_hot(float *values, size_t positions, size_t classes, mc_error *error) {
    for (size_t position = 0; position < positions; position++) {
        float found = NAN;
        for (size_t i = 0; i < classes; i++) {
            if (values[position * classes + i] != 1)
                continue;
            if (!isnan(found))
                return mc_fail(error, MC_INVALID, "position %zu of the one-hot mask has more than one class",
                               position);
            found = (float)i;
        }
        values[position] = found;
    }
    return MC_OK;
}

/* The nearest pixel, as Pillow finds it. */
static void resize(const mc_mask *mask, const mc_shape *size, float *values) {
    size_t from_height = (size_t)mask->shape.dims[0], from_width = (size_t)mask->shape.dims[1];
    size_t height = (size_t)size->dims[0], width = (size_t)size->dims[1];
    for (size_t y = 0; y < height; y++) {
        const float *row =
            (const float *)mask->values.data + (2 * y + 1) * from_height / (2 * height) * from_width;
        for (size_t x = 0; x < width; x++)
            values[y * width + x] = row[(2 * x + 1) * from_width / (2 * width)];
    }
}

/* Whether the mask has this shape. Axes of size 1 don't count, and either of the two may be flat. */
static bool fits(const mc_mask *mask, mc_shape wanted, bool allows_flat) {
    mc_shape given = mc_shape_squeeze(&mask->shape);
    wanted = mc_shape_squeeze(&wanted);
    bool is_flat = given.rank <= 1 || wanted.rank <= 1;
    return mc_shape_equal(&given, &wanted) ||
           (allows_flat && is_flat && mc_shape_count(&given) == mc_shape_count(&wanted));
}

/* Copies the mask as [positions][channels], with one channel or `width`. */
static mc_status arrange(const mc_output_form *form, const mc_mask *mask, const mc_shape *shape,
                         bool may_resize, float *values, size_t *channels, mc_error *error) {
    const float *given = (const float *)mask->values.data;
    size_t positions = mc_shape_count(shape), width = form->width;
    mc_shape squeezed = mc_shape_squeeze(shape);
    bool has_one_channel = form->truth_width == 1 && fits(mask, squeezed, true);
    bool takes_channels = width > 1 && !mask->has_classes && !mask->is_picture;
    *channels = has_one_channel ? 1 : width;
    if (has_one_channel ||
        (takes_channels && fits(mask, mc_shape_with(&squeezed, squeezed.rank, (int64_t)width), true))) {
        memcpy(values, given, positions * *channels * sizeof *values);
    } else if (takes_channels && fits(mask, mc_shape_with(&squeezed, 0, (int64_t)width), false)) {
        for (size_t position = 0; position < positions; position++)
            for (size_t channel = 0; channel < width; channel++)
                values[position * width + channel] = given[channel * positions + position];
    } else if (may_resize && mask->is_picture && squeezed.rank == 2 && form->truth_width == 1) {
        *channels = 1;
        resize(mask, &squeezed, values);
    } else {
        return mc_fail(error, MC_INVALID,
                       "the mask has the shape %s, but the model answers for positions of shape %s%s",
                       mc_shape_format(&mask->shape).text, mc_shape_format(shape).text,
                       form->truth_width > 1 ? ", with a channel for each label" : "");
    }
    return MC_OK;
}

static mc_status make_truth(mc_mask_rules *rules, const mc_mask *mask, const mc_shape *shape, bool may_resize,
                            float *values, mc_error *error) {
    static value_reader *const readers[] = {[MC_TASK_CLASSIFICATION] = read_class,
                                            [MC_TASK_MULTILABEL] = read_yes_or_no,
                                            [MC_TASK_REGRESSION] = NULL};
    size_t positions = mc_shape_count(shape), channels;
    MC_TRY(arrange(&rules->form, mask, shape, may_resize, values, &channels, error));
    if (mask->has_classes)
        return MC_OK;
    bool is_one_hot = channels != rules->form.truth_width;
    MC_TRY(read_values(rules, is_one_hot ? read_yes_or_no : readers[rules->form.task], values,
                       positions * channels, error));
    return is_one_hot ? fold_one_hot(values, positions, channels, error) : MC_OK;
}

mc_status mc_mask_truth(mc_mask_rules *rules, const mc_mask *mask, const mc_shape *positions, bool may_resize,
                        mc_buffer *truth, mc_error *error) {
    float *values =
        (float *)mc_buffer_reserve(truth, mc_shape_count(positions) * rules->form.width * sizeof *values);
    if (!values)
        return mc_fail_memory(error);
    if (make_truth(rules, mask, positions, may_resize, values, error) != MC_OK)
        return mc_fail(error, error->status, "%s: %s", mask->place, error->message);
    return MC_OK;
}
