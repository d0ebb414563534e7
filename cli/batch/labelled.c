#include "cli/batch/labelled.h"

#include <ctype.h>
#include <stdlib.h>

#include "cli/batch/inputs.h"
#include "cli/batch/print.h"
#include "core/base/folder.h"
#include "core/data/listing.h"

enum { LISTED_CLASSES = 20 };

static bool is_map(const mc_labelled *data, size_t output) {
    return data->rules[output].form.is_map;
}

static mc_status check_outputs(const char *flag, const mc_names *entries, const mc_model_info *model,
                               mc_error *error) {
    size_t known = 0;
    for (size_t output = 0; output < model->output_count; output++)
        known += mc_assignments_get(entries, model->outputs[output].name) != NULL;
    if (known < entries->count)
        return mc_fail(error, MC_INVALID, "%s takes OUTPUT=..., once for an output; the model's are %s", flag,
                       mc_ports_list(&model->signature->outputs).text);
    return MC_OK;
}

static mc_label_file *find_or_add_file(mc_labelled *data, const char *path) {
    for (size_t i = 0; i < data->file_count; i++)
        if (strcmp(data->files[i].path, path) == 0)
            return &data->files[i];
    data->files[data->file_count].path = path;
    return &data->files[data->file_count++];
}

/* Notes which file, and which of its columns, has an output's labels. */
static void place_output(mc_labelled *data, const mc_settings *settings, size_t output) {
    const char *name = data->rules[output].form.name;
    const char *own_file = name ? mc_assignments_get(&settings->output_labels, name) : NULL;
    const char *columns = name ? mc_assignments_get(&settings->output_targets, name) : NULL;
    const char *path = own_file ? own_file : settings->labels;
    mc_label_group group = {.wanted = true, .output = name, .columns = columns ? columns : settings->target};
    if (!group.columns && data->output_count > 1 && !own_file)
        group.columns = name;
    if (!path) {
        data->groups[output] = group;
        return;
    }
    mc_label_file *file = find_or_add_file(data, path);
    file->groups[output] = group;
    file->has_masks |= is_map(data, output);
    data->groups[output].columns = group.columns; /* if the data has them too, they are no inputs */
}

static mc_status open_folder(const mc_labelled *data, mc_label_file *file, mc_error *error) {
    static const char *const extensions[] = {"png", "npy", NULL};
    size_t users = 0;
    for (size_t output = 0; output < data->output_count; output++)
        users += file->groups[output].wanted;
    if (users > 1 || !file->has_masks)
        return mc_fail(error, MC_INVALID, "%s is a folder, which can only hold the masks of one map",
                       file->path);
    MC_TRY(mc_list_folder(file->path, &file->files, error));
    for (size_t i = 0; i < file->files.count; i++) {
        const char *name = file->files.items[i];
        if (!mc_has_extension(name, extensions))
            return mc_fail(error, MC_INVALID, "%s/%s is not a PNG or .npy file, as a mask must be",
                           file->path, name);
        mc_text stem = mc_path_stem(name);
        MC_TRY(mc_index_add(&file->stems, stem.text, stem.length, i, error));
    }
    return MC_OK;
}

/* Keras's image_dataset_from_directory and torchvision's ImageFolder number the classes in the sorted order
 * of their folders, so that is how a model without names of its own was trained. Folders named by numbers are
 * those classes. */
static mc_status name_classes_by_folders(mc_labelled *data, const mc_reader_info *images, mc_error *error) {
    mc_output_form *form = &data->rules[0].form;
    if (!images->first_image)
        return MC_OK;
    if (form->is_map)
        return mc_fail(error, MC_INVALID,
                       "the model answers with a map, so give the folder of its masks to --labels");
    if (form->names->count || images->subfolders.count != form->width ||
        isdigit((unsigned char)*images->subfolders.items[0]))
        return MC_OK;
    form->names = &images->subfolders;
    mc_print_names(stderr,
                   "the classes are the subfolders in sorted order (--classes gives another): ", form->names,
                   LISTED_CLASSES);
    return MC_OK;
}

static mc_status open_files(mc_labelled *data, const mc_settings *settings, const mc_model *model,
                            mc_error *error) {
    bool data_has_labels = false;
    for (size_t output = 0; output < data->output_count; output++)
        data_has_labels |= data->groups[output].wanted;
    mc_read_options options =
        mc_read_options_for(settings, data_has_labels ? MC_READ_LABELLED : MC_READ_INPUTS, model);
    options.labels_optional = data->labels_optional && data->file_count == 0 && !settings->target &&
                              !settings->output_targets.count;
    options.groups = data->groups;
    options.group_count = data->output_count;
    MC_TRY(mc_reader_open(settings->data, &options, &data->reader, error));
    const mc_reader_info *images = mc_reader_describe(data->reader);
    if (data_has_labels && !images->lacks_labels && model)
        MC_TRY(name_classes_by_folders(data, images, error));
    for (mc_label_file *file = data->files; file < data->files + data->file_count; file++) {
        if (mc_is_folder(file->path)) {
            MC_TRY(open_folder(data, file, error));
            continue;
        }
        options = mc_read_options_for(settings, MC_READ_LABELS, NULL);
        options.has_image_ids = images->first_image != NULL;
        options.groups = file->groups;
        options.group_count = data->output_count;
        MC_TRY(mc_reader_open(file->path, &options, &file->reader, error));
        mc_readers_share_id(data->reader, file->reader);
        if (!file->has_masks)
            MC_TRY(mc_reader_read_all(file->reader, NULL, data->labels, error));
    }
    return MC_OK;
}

mc_status mc_labelled_open(mc_labelled *data, const mc_settings *settings, const mc_model *model,
                           const mc_output_form *forms, mc_error *error) {
    const mc_model_info *info = model ? mc_model_describe(model) : NULL;
    size_t count = info ? info->output_count : 1;
    data->files = calloc(count, sizeof *data->files);
    data->rules = calloc(count, sizeof *data->rules);
    if (!data->files || !data->rules)
        return mc_fail_memory(error);
    data->output_count = count;
    data->file_count = 0;
    if (info) {
        MC_TRY(check_outputs("--output-labels", &settings->output_labels, info, error));
        MC_TRY(check_outputs("--output-target", &settings->output_targets, info, error));
    }
    if (count > 1 && settings->target)
        return mc_fail(
            error, MC_INVALID,
            "the model has the outputs %s: in place of --target give --output-target OUTPUT=COLUMN for "
            "each, or choose one with --output",
            mc_ports_list(&info->signature->outputs).text);
    bool has_map = false;
    for (size_t output = 0; output < count; output++) {
        if (forms)
            MC_TRY(mc_mask_rules_init(&data->rules[output], forms[output], settings->ignore_label, error));
        has_map |= is_map(data, output);
        place_output(data, settings, output);
    }
    if (!has_map && mc_setting_given(settings, ignore_label))
        return mc_fail(error, MC_INVALID,
                       "--ignore-label is for the positions of a map, and the model has none");
    return open_files(data, settings, model, error);
}

void mc_labelled_close(mc_labelled *data) {
    mc_reader_close(data->reader);
    for (size_t i = 0; i < data->file_count; i++) {
        mc_reader_close(data->files[i].reader);
        mc_names_free(&data->files[i].files);
        mc_index_free(&data->files[i].stems);
    }
    for (size_t output = 0; output < data->output_count; output++) {
        mc_labels_free(&data->labels[output]);
        mc_mask_rules_free(&data->rules[output]);
    }
    free(data->files);
    free(data->rules);
}

/* The file of an output's labels, or NULL if they are in the data. */
static mc_label_file *file_of(const mc_labelled *data, size_t output) {
    for (size_t i = 0; i < data->file_count; i++)
        if (data->files[i].groups[output].wanted)
            return &data->files[i];
    return NULL;
}

static mc_status refuse_count(const mc_labelled *data, const mc_label_file *file, bool too_few,
                              mc_error *error) {
    return mc_fail(error, MC_INVALID, "%s has %s %zu masks, but the data has %s rows", file->path,
                   too_few ? "only" : "more than", data->rows_read, too_few ? "more" : "that many");
}

/* An input named cat.jpg has the mask cat.png or cat_mask.png. Inputs without names take the masks in order.
 */
static mc_status read_from_folder(const mc_labelled *data, const mc_label_file *folder, const char *id,
                                  mc_mask *mask, mc_error *error) {
    size_t index = data->rows_read;
    mc_buffer path = {0};
    if (id) {
        mc_text stem = mc_path_stem(id);
        mc_buffer_printf(&path, "%.*s_mask", (int)stem.length, stem.text);
        index = mc_index_find(&folder->stems, id, strlen(id));
        if (index == MC_NOT_FOUND)
            index = mc_index_find(&folder->stems, stem.text, stem.length);
        if (index == MC_NOT_FOUND && !path.failed)
            index = mc_index_find(&folder->stems, path.data, path.size);
        path.size = 0;
    }
    if (index < folder->files.count)
        mc_buffer_printf(&path, "%s/%s", folder->path, folder->files.items[index]);
    mc_status status;
    if (path.failed)
        status = mc_fail_memory(error);
    else if (index < folder->files.count)
        status = mc_mask_read_file(path.data, mask, error);
    else if (id)
        status = mc_fail(error, MC_INVALID, "%s has %s mask named after the input \"%s\"", folder->path,
                         index == MC_NOT_FOUND ? "no" : "more than one", id);
    else
        status = refuse_count(data, folder, true, error);
    mc_buffer_free(&path);
    return status;
}

static mc_status read_mask(mc_labelled *data, size_t output, const char *id, mc_mask *mask, mc_error *error) {
    const mc_label_file *file = file_of(data, output);
    if (file && !file->reader)
        return read_from_folder(data, file, mc_reader_describe(data->reader)->ids_are_row_numbers ? NULL : id,
                                mask, error);
    mc_labels *labels = &data->labels[output];
    const char *own_id = mc_ids_get(&labels->ids, 0).text;
    if (id && own_id && strcmp(id, own_id) != 0)
        return mc_fail(
            error, MC_INVALID,
            "%s: mask %zu has the id \"%.60s\", and that row of the data has \"%.60s\". Masks are read "
            "with their rows, so put both files in one order",
            labels->path, data->rows_read + 1, own_id, id);
    return mc_mask_take(&data->rules[output], labels, mask, error);
}

mc_status mc_labelled_next(mc_labelled *data, mc_rows *rows, mc_buffer *masks, bool *ended, mc_error *error) {
    MC_TRY(mc_reader_next(data->reader, rows, data->labels, ended, error));
    for (const mc_label_file *file = data->files; file < data->files + data->file_count; file++) {
        bool file_ended = *ended;
        if (file->has_masks && file->reader)
            MC_TRY(mc_reader_next(file->reader, NULL, data->labels, &file_ended, error));
        if (file_ended != *ended)
            return refuse_count(data, file, file_ended, error);
    }
    for (size_t output = 0; !*ended && output < data->output_count; output++) {
        if (!is_map(data, output))
            continue;
        mc_buffer_append(masks, &(mc_mask){0}, sizeof(mc_mask));
        if (masks->failed)
            return mc_fail_memory(error);
        const char *id = mc_ids_get(&rows->ids, rows->inputs.count - 1).text;
        MC_TRY(read_mask(data, output, id, (mc_mask *)(masks->data + masks->size) - 1, error));
    }
    data->rows_read += !*ended;
    return MC_OK;
}

void mc_masks_clear(mc_buffer *masks) {
    for (size_t i = 0; i < masks->size / sizeof(mc_mask); i++)
        mc_mask_free((mc_mask *)masks->data + i);
    masks->size = 0;
}

/* Columns of different names may number the rows in different ways, unless pandas or R added both. */
static bool are_same_ids(const mc_reader_info *first, const mc_reader_info *second) {
    if (!first->id_column || !second->id_column ||
        (first->ids_are_row_numbers && second->ids_are_row_numbers))
        return true;
    return strcmp(mc_fold_name(first->id_column, strlen(first->id_column)).text,
                  mc_fold_name(second->id_column, strlen(second->id_column)).text) == 0;
}

static mc_status align(const mc_reader_info *data, const mc_reader_info *file, mc_labels *labels, size_t rows,
                       const mc_ids *ids, mc_error *error) {
    if (ids->count == 0 || labels->ids.count == 0)
        return mc_labels_align(labels, rows, data->has_header, error);
    if (!are_same_ids(data, file) && !mc_ids_equal(ids, &labels->ids))
        return mc_fail(
            error, MC_INVALID,
            "%s identifies its rows by \"%.60s\" and %s by \"%.60s\", and they differ. Give both columns "
            "one name to join the files by it, or remove one to pair the rows in order",
            data->path, data->id_column, file->path, file->id_column);
    return mc_labels_join(labels, ids, error);
}

mc_status mc_labelled_align(mc_labelled *data, size_t rows, const mc_ids *ids, mc_error *error) {
    const mc_reader_info *info = mc_reader_describe(data->reader);
    mc_report_skipped(data->reader);
    for (const mc_label_file *file = data->files; file < data->files + data->file_count; file++) {
        if (file->reader)
            mc_report_skipped(file->reader);
        else if ((ids->count == 0 || info->ids_are_row_numbers) && file->files.count > rows)
            return refuse_count(data, file, false, error);
        for (size_t output = 0; output < data->output_count; output++)
            if (file->groups[output].wanted && !is_map(data, output))
                MC_TRY(
                    align(info, mc_reader_describe(file->reader), &data->labels[output], rows, ids, error));
    }
    return MC_OK;
}
