#include "config/model_list.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/folder.h"
#include "core/base/sizes.h"

bool mc_is_one_model(const char *path) {
    /* A SavedModel is among them, so that it is refused with advice and not skipped. */
    static const char *const signs[] = {"mcdrop.json", "config.json", "snapshots", "saved_model.pb"};
    for (size_t i = 0; i < MC_COUNT(signs); i++) {
        char member[PATH_MAX];
        if (snprintf(member, sizeof member, "%s/%s", path, signs[i]) < PATH_MAX && access(member, F_OK) == 0)
            return true;
    }
    return false;
}

/* The length of the file's name without a model's extension, or with any other. */
static size_t stem_length(const char *file) {
    static const char *const extensions[] = {".onnx", ".keras", ".h5", ".hdf5"};
    const char *dot = strrchr(file, '.');
    for (size_t i = 0; dot && i < MC_COUNT(extensions); i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return (size_t)(dot - file);
    return strlen(file);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int compare_stems(const struct dirent **first, const struct dirent **second) {
    const char *a = (*first)->d_name, *b = (*second)->d_name;
    size_t a_length = stem_length(a), b_length = stem_length(b);
    int order = memcmp(a, b, mc_size_min(a_length, b_length));
    if (order)
        return order;
    return a_length == b_length ? strcmp(a, b) : (int)a_length - (int)b_length;
}

static mc_status add_if_model(const char *folder, const char *entry, mc_names *names, mc_names *paths,
                              mc_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, entry);
    if (mc_is_folder(path) ? !mc_is_one_model(path) : stem_length(entry) == strlen(entry))
        return MC_OK;
    MC_TRY(mc_names_add(names, entry, stem_length(entry), error));
    return mc_names_add(paths, path, strlen(path), error);
}

mc_status mc_models_list(const char *folder, mc_names *names, mc_names *paths, mc_error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, compare_stems);
    if (count < 0)
        return errno == ENOMEM
                   ? mc_fail_memory(error)
                   : mc_fail(error, MC_IO, "can't list the models in %s: %s", folder, strerror(errno));
    mc_status status = MC_OK;
    for (int i = 0; i < count; i++) {
        if (status == MC_OK)
            status = add_if_model(folder, entries[i]->d_name, names, paths, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}
