#include "config/load.h"

#include <string.h>

#include "config/embed.h"
#include "config/model_folder.h"

MC_EMBED(default_model, "config/default_model.onnx");

mc_model_spec mc_settings_spec(const mc_settings *settings) {
    return (mc_model_spec){
        .architecture = settings->architecture,
        .layers = settings->layers,
        .features = settings->features,
        .tokenizer = settings->tokenizer,
        .pixels = settings->pixels,
        .resize = settings->resize,
        .dropouts = settings->dropouts,
        .last_sites_only = settings->sites && strcmp(settings->sites, "last") == 0,
        .outputs = settings->outputs,
        .tasks = settings->tasks,
        .noise_form = mc_noise_form_from_name(settings->aleatoric),
        .class_axis = (int)settings->class_axis,
        .classes = settings->classes,
        .output_classes = settings->output_classes,
        .encoding = settings->encoding,
    };
}

static mc_status load_files(const mc_settings *settings, mc_model_spec spec, mc_loaded *loaded,
                            mc_error *error) {
    spec.takes_levels = !settings->model;
    if (settings->model)
        MC_TRY(mc_model_load(settings->model, &spec, &loaded->model, error));
    else
        MC_TRY(mc_model_load_bytes(default_model, MC_EMBEDDED_SIZE(default_model), "digits", &spec,
                                   &loaded->model, error));
    if (!settings->calibration)
        return MC_OK;
    mc_status status = mc_calibration_load(settings->calibration, loaded->model, &loaded->calibration, error);
    if (status != MC_OK)
        mc_loaded_free(loaded);
    return status;
}

static mc_status load_folder(mc_model_folder *folder, bool describe_only, mc_loaded *loaded,
                             mc_error *error) {
    mc_model_spec spec = mc_settings_spec(&folder->settings);
    spec.describe_only = describe_only;
    spec.name = folder->settings.name ? folder->settings.name : mc_folder_name(&folder->files);
    spec.preprocessing = folder->document;
    spec.folder = &folder->files;
    MC_TRY(load_files(&folder->settings, spec, loaded, error));
    loaded->folder_files = folder->files.used;
    folder->files.used = (mc_names){0};
    return MC_OK;
}

static mc_status load(const mc_settings *settings, bool describe_only, mc_loaded *loaded, mc_error *error) {
    *loaded = (mc_loaded){0};
    if (!settings->model || !mc_is_model_folder(settings->model)) {
        mc_model_spec spec = mc_settings_spec(settings);
        spec.describe_only = describe_only;
        return load_files(settings, spec, loaded, error);
    }
    mc_model_folder folder;
    mc_status status = mc_model_folder_open(&folder, settings, error);
    if (status == MC_OK)
        status = load_folder(&folder, describe_only, loaded, error);
    mc_model_folder_close(&folder);
    return status;
}

mc_status mc_load(const mc_settings *settings, mc_loaded *loaded, mc_error *error) {
    return load(settings, false, loaded, error);
}

mc_status mc_load_to_describe(const mc_settings *settings, mc_loaded *loaded, mc_error *error) {
    return load(settings, true, loaded, error);
}

void mc_loaded_free(mc_loaded *loaded) {
    if (loaded->calibration)
        mc_calibration_free(loaded->calibration);
    if (loaded->model)
        mc_model_free(loaded->model);
    mc_names_free(&loaded->folder_files);
    *loaded = (mc_loaded){0};
}
