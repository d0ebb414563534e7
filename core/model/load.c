/* From a file to a model. */
#include <stdio.h>
#include <string.h>

#include "core/base/file.h"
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
                       "--architecture is for a Keras file of weights, and this is ONNX");
    MC_TRY(readers[format].read(import));
    import->format = readers[format].name;
    import->channels_first = readers[format].channels_first;
    mc_buffer_free(&import->file);
    return mc_graph_status(import->graph);
}

static mc_status load(const char *path, mc_buffer file, const char *name, const mc_model_spec *spec,
                      mc_model **model, mc_error *error) {
    static const mc_model_spec defaults = {0};
    const mc_kernels *kernels;
    mc_import import;
    *model = NULL;
    mc_status status = mc_import_init(&import, spec ? spec : &defaults, path, file, error);
    if (status == MC_OK)
        status = mc_kernels_select(&kernels, error);
    if (status == MC_OK) {
        mc_json_guard_begin();
        status = mc_json_guard_end(read_file(&import), error);
    }
    if (status == MC_OK)
        status = mc_model_build(&import, name, kernels, model);
    mc_import_free(&import);
    return status;
}

static mc_status refuse_folder(const char *path, mc_error *error) {
    mc_folder folder;
    mc_status status = mc_folder_open(&folder, path, error);
    if (status == MC_OK && mc_folder_has(&folder, "saved_model.pb"))
        status =
            mc_fail(error, MC_UNSUPPORTED,
                    "%s: this is a TensorFlow SavedModel; load it with Keras 2 (tf.keras.models.load_model), "
                    "then " MC_ADVICE_SAVE_KERAS,
                    path);
    else if (status == MC_OK)
        status =
            mc_fail(error, MC_INVALID,
                    "%s: this folder has no mcdrop.json; name the model's file, or serve each model in it "
                    "with --models",
                    path);
    mc_folder_close(&folder);
    return status;
}

mc_status mc_model_load(const char *path, const mc_model_spec *spec, mc_model **model, mc_error *error) {
    if (mc_is_folder(path))
        return refuse_folder(path, error);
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
    status = load(path, file, name, spec, model, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", path, error->message);
}

mc_status mc_model_load_bytes(const void *bytes, size_t size, const char *name, const mc_model_spec *spec,
                              mc_model **model, mc_error *error) {
    mc_buffer file = {0};
    mc_buffer_append(&file, bytes, size);
    return load(NULL, file, name, spec, model, error);
}
