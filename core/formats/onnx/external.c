/* Weights that lie in a file beside the model, such as NAME.onnx.data. */
#include "core/formats/onnx/tensor.h"

#include "core/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *entry(const Onnx__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return NULL;
}

/* SIZE_MAX, which no file satisfies, for anything but a whole number. */
static size_t size_entry(const Onnx__Tensor *tensor, const char *key, size_t fallback) {
    const char *text = entry(tensor, key);
    if (!text)
        return fallback;
    return text[0] && !text[strspn(text, "0123456789")] ? strtoull(text, NULL, 10) : SIZE_MAX;
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* Links are followed, since Kubernetes mounts files as links, but must end inside the model's folder. */
static int open_beside_model(mc_import *import, const char *location) {
    char model[PATH_MAX], folder[PATH_MAX], joined[2 * PATH_MAX], path[PATH_MAX];
    snprintf(model, sizeof model, "%s", import->path);
    bool found = realpath(dirname(model), folder);
    if (found) {
        snprintf(joined, sizeof joined, "%s/%s", folder, location);
        found = realpath(joined, path);
    }
    if (location[0] == '/' || (found && !is_inside(path, folder))) {
        mc_graph_fail(import->graph, MC_INVALID,
                      "its weights are in '%s', which is outside the model's folder; keep both in one folder",
                      location);
        return -1;
    }
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int file = found ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (file < 0)
        mc_graph_fail(import->graph, MC_IO,
                      "its weights are in '%s', which can't be opened (%m); copy that file, under that name, "
                      "into the model's folder",
                      location);
    return file;
}

static void *read_range(mc_graph *graph, int file, const char *location, size_t offset, size_t size) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        mc_graph_fail(graph, MC_IO, "its weights are in '%s', which is not a regular file", location);
        return NULL;
    }
    if (mc_size_add(offset, size) > (size_t)status.st_size) {
        mc_graph_fail(graph, MC_INVALID,
                      "'%s' has %zu bytes, but these weights end at byte %zu: it is truncated, a Git LFS "
                      "pointer, or from another export; copy it again",
                      location, (size_t)status.st_size, mc_size_add(offset, size));
        return NULL;
    }
    char *bytes = malloc(mc_size_max(size, 1));
    if (!bytes)
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (size_t done = 0; bytes && done < size;) {
        ssize_t got = pread(file, bytes + done, size - done, (off_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            mc_graph_fail(graph, MC_IO, "'%s' could not be read to its end", location);
            free(bytes);
            return NULL;
        }
    }
    return bytes;
}

/* Links are left in the path, so that whoever watches it sees them change. */
static bool list_weight_file(mc_import *import, const char *location) {
    char model[PATH_MAX], path[2 * PATH_MAX];
    snprintf(model, sizeof model, "%s", import->path);
    snprintf(path, sizeof path, "%s/%s", dirname(model), location);
    mc_names *files = &import->weight_files;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i], path) == 0)
            return true;
    if (mc_names_add(files, path, strlen(path), import->error) == MC_OK)
        return true;
    mc_graph_fail(import->graph, MC_NO_MEMORY, "out of memory");
    return false;
}

void *mc_onnx_read_external(mc_import *import, const Onnx__Tensor *tensor, size_t size) {
    mc_graph *graph = import->graph;
    const char *location = entry(tensor, "location");
    size_t offset = size_entry(tensor, "offset", 0);
    if (!location || offset == SIZE_MAX || size_entry(tensor, "length", size) != size) {
        mc_graph_fail(graph, MC_INVALID, "the location, offset or length of its external weights is wrong");
        return NULL;
    }
    if (!import->path) {
        mc_graph_fail(graph, MC_UNSUPPORTED, "its weights are in '%s', but a model in memory has no folder",
                      location);
        return NULL;
    }
    int file = open_beside_model(import, location);
    if (file < 0)
        return NULL;
    void *bytes = list_weight_file(import, location) ? read_range(graph, file, location, offset, size) : NULL;
    close(file);
    if (bytes)
        mc_import_hash(import, bytes, size);
    return bytes;
}
