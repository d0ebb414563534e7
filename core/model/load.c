/* From a file to a model. */
#include <stdio.h>
#include <string.h>

#include "core/base/file.h"
#include "core/json/guard.h"
#include "core/model/build.h"

static mc_status load(const char *path, mc_buffer file, const char *name, const mc_load_options *options,
                      mc_model **model, mc_error *error) {
    static const mc_load_options defaults = {0};
    const mc_kernels *kernels;
    mc_import import;
    *model = NULL;
    mc_status status = mc_import_init(&import, options ? options : &defaults, path, file, error);
    if (status == MC_OK)
        status = mc_kernels_select(&kernels, error);
    if (status == MC_OK) {
        mc_json_guard_begin();
        status = mc_json_guard_end(mc_import_read(&import), error);
    }
    if (status == MC_OK)
        status = mc_model_build(&import, name, kernels, model);
    mc_import_free(&import);
    return status;
}

mc_status mc_model_load(const char *path, const mc_load_options *options, mc_model **model, mc_error *error) {
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, MC_MAX_MODEL_FILE_BYTES, &file, error);
    if (status != MC_OK) {
        mc_buffer_free(&file);
        return status;
    }
    char name[256];
    snprintf(name, sizeof name, "%s", basename(path));
    char *extension = strrchr(name, '.');
    if (extension && extension != name)
        *extension = '\0';
    status = load(path, file, name, options, model, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", path, error->message);
}

mc_status mc_model_load_bytes(const void *bytes, size_t size, const char *name,
                              const mc_load_options *options, mc_model **model, mc_error *error) {
    mc_buffer file = {0};
    mc_buffer_append(&file, bytes, size);
    return load(NULL, file, name, options, model, error);
}
