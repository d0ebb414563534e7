#include "core/data/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/sizes.h"

/* Windows and macOS leave these beside a user's files. */
static int is_visible(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && strcmp(name, "__MACOSX") != 0 && strcasecmp(name, "Thumbs.db") != 0 &&
           strcasecmp(name, "desktop.ini") != 0;
}

mc_status mc_list_folder(const char *path, mc_names *names, mc_error *error) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return errno == ENOMEM ? mc_fail_memory(error)
                               : mc_fail(error, MC_IO, "can't list %s: %s", path, strerror(errno));
    mc_status status = MC_OK;
    for (int i = 0; i < count; i++) {
        if (status == MC_OK)
            status = mc_names_add(names, entries[i]->d_name, strlen(entries[i]->d_name), error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

bool mc_has_extension(const char *path, const char *const *extensions) {
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

mc_text mc_path_stem(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return (mc_text){name, dot ? (size_t)(dot - name) : strlen(name)};
}

mc_status mc_path_from(const char *data_file, mc_text name, mc_buffer *path, mc_error *error) {
    const char *slash = strrchr(data_file, '/');
    size_t folder = slash && name.length && name.text[0] != '/' ? (size_t)(slash + 1 - data_file) : 0;
    path->size = 0;
    mc_buffer_append(path, data_file, folder);
    mc_buffer_append(path, name.text, name.length);
    if (!path->failed && folder && access(path->data, F_OK) != 0 && access(path->data + folder, F_OK) == 0) {
        path->size = 0;
        mc_buffer_append(path, name.text, name.length);
    }
    return path->failed ? mc_fail_memory(error) : MC_OK;
}

bool mc_names_an_image(mc_text name) {
    static const char *const extensions[] = {"png", "jpg", "jpeg", "jfif", "webp", "bmp",
                                             "gif", "tif", "tiff", "heic", NULL};
    char end[8];
    size_t length = mc_size_min(name.length, sizeof end - 1);
    snprintf(end, sizeof end, "%.*s", (int)length, name.text + name.length - length);
    return mc_has_extension(end, extensions);
}
