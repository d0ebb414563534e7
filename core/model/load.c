/* From a file to a model. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/keras/keras.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/sniff.h"
#include "core/json/guard.h"
#include "core/model/build.h"

/* Tells the format by content, and runs its reader. */
static mc_status read_file(mc_import *import) {
    static const struct {
        const char *name;
        mc_status (*read)(mc_import *import);
        bool channels_first;
    } readers[] = {
        [MC_FORMAT_ONNX] = {"ONNX", mc_onnx_read, true},
        [MC_FORMAT_ZIP] = {"Keras", mc_keras_read_zip, false},
        [MC_FORMAT_HDF5] = {"Keras", mc_keras_read_hdf5, false},
    };
    mc_format format;
    MC_TRY(mc_format_sniff(import->file.data, import->file.size, &format, import->error));
    if (import->spec->architecture && format == MC_FORMAT_ONNX)
        return mc_fail(import->error, MC_INVALID,
                       "{@architecture} is for a Keras file of weights, and this is ONNX");
    MC_TRY(readers[format].read(import));
    import->format = readers[format].name;
    import->channels_first = readers[format].channels_first;
    mc_buffer_free(&import->file);
    return mc_graph_status(import->graph);
}

static mc_status read_folder(mc_import *import) {
    if (import->spec->architecture)
        return mc_fail(import->error, MC_INVALID,
                       "{@architecture} is for a Keras file of weights, and this is a folder");
    import->format = "Hugging Face";
    return mc_huggingface_read(import);
}

static mc_status load(mc_status (*read)(mc_import *import), const char *path, mc_buffer file,
                      const char *name, const mc_model_spec *spec, mc_model **model, mc_error *error) {
    static const mc_model_spec defaults = {0};
    const mc_kernels *kernels;
    mc_import import;
    *model = NULL;
    mc_status status = mc_import_init(&import, spec ? spec : &defaults, path, file, error);
    if (status == MC_OK)
        status = mc_kernels_select(&kernels, error);
    if (status == MC_OK) {
        mc_json_guard_begin();
        status = mc_json_guard_end(read(&import), error);
    }
    if (status == MC_OK)
        status = mc_model_build(&import, name, kernels, model);
    mc_import_free(&import);
    return status;
}

static mc_status load_folder(const char *path, const mc_model_spec *spec, mc_model **model, mc_error *error) {
    char real[PATH_MAX];
    const char *name = realpath(path, real) && real[1] ? basename(real) : "model";
    mc_status status = load(read_folder, path, (mc_buffer){0}, name, spec, model, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", path, error->message);
}

static mc_status load_file(const char *path, const mc_model_spec *spec, mc_model **model, mc_error *error) {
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
    status = load(read_file, path, file, name, spec, model, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", path, error->message);
}

mc_status mc_model_load(const char *path, const mc_model_spec *spec, mc_model **model, mc_error *error) {
    if (mc_is_folder(path))
        return load_folder(path, spec, model, error);
    mc_status status = load_file(path, spec, model, error);
    if (status != MC_OK && status != MC_NO_MEMORY)
        mc_huggingface_advise(path, error);
    return status;
}

mc_status mc_model_load_bytes(const void *bytes, size_t size, const char *name, const mc_model_spec *spec,
                              mc_model **model, mc_error *error) {
    mc_buffer file = {0};
    mc_buffer_append(&file, bytes, size);
    return load(read_file, NULL, file, name, spec, model, error);
}
