/* Image files: those that are named, or all within a folder. There a subfolder's name is the class of the
 * images in it. */
#include <stdlib.h>

#include "core/base/file.h"
#include "core/base/folder.h"
#include "core/data/features.h"
#include "core/data/listing.h"

enum { MOST_DEPTH = 16 }; /* which also ends a loop of symbolic links */

typedef struct {
    mc_names paths;
    size_t root_length; /* of the folder's path and its slash, which an id leaves out; 0 for named files */
    mc_buffer file;
} image_files;

static mc_status add_folder(mc_reader *reader, mc_buffer *path, int depth, mc_error *error);

static mc_status add_entry(mc_reader *reader, mc_buffer *path, const char *name, int depth, mc_error *error) {
    image_files *self = reader->state;
    mc_buffer_printf(path, "/%s", name);
    if (path->failed)
        return mc_fail_memory(error);
    if (mc_is_folder(path->data)) {
        if (depth == 0)
            MC_TRY(mc_names_add(&reader->info.subfolders, name, strlen(name), error));
        return add_folder(reader, path, depth + 1, error);
    }
    if (mc_names_an_image((mc_text){name, strlen(name)}))
        return mc_names_add(&self->paths, path->data, path->size, error);
    reader->info.skipped_lines++;
    return MC_OK;
}

static mc_status add_folder(mc_reader *reader, mc_buffer *path, int depth, mc_error *error) {
    if (depth > MOST_DEPTH)
        return mc_fail(error, MC_TOO_LARGE, "its folders are nested more than %d deep", MOST_DEPTH);
    mc_names names = {0};
    size_t length = path->size;
    mc_status status = mc_list_folder(path->data, &names, error);
    for (size_t i = 0; i < names.count && status == MC_OK; i++) {
        path->size = length;
        status = add_entry(reader, path, names.items[i], depth, error);
    }
    mc_names_free(&names);
    return status;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static mc_status list_images(mc_reader *reader, mc_error *error) {
    image_files *self = reader->state;
    const char *root = reader->info.path;
    const mc_names *named = reader->options.image_files;
    for (size_t i = 0; named && i < named->count; i++)
        MC_TRY(mc_names_add(&self->paths, named->items[i], strlen(named->items[i]), error));
    if (named)
        return MC_OK;
    if (!mc_is_folder(root))
        return mc_names_add(&self->paths, root, strlen(root), error);
    mc_buffer path = {0};
    mc_buffer_puts(&path, root);
    self->root_length = path.size + 1;
    mc_status status = path.failed ? mc_fail_memory(error) : add_folder(reader, &path, 0, error);
    mc_buffer_free(&path);
    mc_names *subfolders = &reader->info.subfolders;
    if (subfolders->count)
        qsort(subfolders->items, subfolders->count, sizeof *subfolders->items, compare_names);
    return status;
}

static mc_status open_images(mc_reader *reader, mc_error *error) {
    image_files *self = reader->state;
    MC_TRY(list_images(reader, error));
    if (self->paths.count == 0)
        return mc_fail(error, MC_INVALID, "the folder has no PNG, JPEG or WebP files");
    if (reader->info.subfolders.count == 0)
        mc_reader_forgo_labels(reader);
    if (reader->options.role == MC_READ_LABELLED &&
        (reader->options.target || !reader->info.subfolders.count))
        return mc_fail(
            error, MC_INVALID,
            "images need a subfolder for each class, or their labels in a file or folder for {@labels}");
    reader->info.first_image = self->paths.items[0];
    return MC_OK;
}

static mc_status add_label(const mc_reader *reader, mc_row *row, mc_error *error) {
    const char *id = row->id.text, *slash = strchr(id, '/');
    if (!slash)
        return mc_fail(error, MC_INVALID, "%s is in no subfolder, and so has no class", id);
    mc_labels *labels;
    MC_TRY(mc_row_only_labels(reader, row, &labels, error));
    mc_cell_value cell;
    mc_cell_read((mc_text){id, (size_t)(slash - id)}, '.', &cell);
    return mc_labels_add(labels, &cell, error);
}

static mc_status next_image(mc_reader *reader, mc_row *row, mc_error *error) {
    image_files *self = reader->state;
    if (reader->rows_read == self->paths.count)
        return MC_OK;
    const char *path = self->paths.items[reader->rows_read];
    self->file.size = 0;
    MC_TRY(mc_file_read(path, MC_MAX_IMAGE_FILE_BYTES, &self->file, error));
    row->place = reader->rows_read + 1;
    row->id = (mc_text){path + self->root_length, strlen(path + self->root_length)};
    row->raw = (mc_raw){.kind = MC_RAW_FILE, .data = self->file.data, .size = self->file.size};
    return row->labels ? add_label(reader, row, error) : MC_OK;
}

static void close_images(mc_reader *reader) {
    image_files *self = reader->state;
    mc_names_free(&self->paths);
    mc_buffer_free(&self->file);
}

const mc_data_format mc_images_format = {"file", sizeof(image_files), open_images, next_image, close_images};
