#include "config/load.h"

#include "config/embed.h"

MC_EMBED(default_model, "config/default_model.onnx");

static mc_status load(const mc_settings *settings, bool describe_only, mc_loaded *loaded, mc_error *error) {
    mc_load_options options = {
        .task = settings->task ? mc_task_from_name(settings->task) : MC_TASK_UNKNOWN,
        .layers = (const char *const *)settings->layers.items,
        .layer_count = settings->layers.count,
        .dropouts = (const char *const *)settings->dropouts.items,
        .dropout_count = settings->dropouts.count,
        .classes_path = settings->classes,
        .encoding = settings->encoding,
        .describe_only = describe_only,
    };
    *loaded = (mc_loaded){0};
    if (settings->model)
        MC_TRY(mc_model_load(settings->model, &options, &loaded->model, error));
    else
        MC_TRY(mc_model_load_bytes(default_model, MC_EMBEDDED_SIZE(default_model), "digits", &options,
                                   &loaded->model, error));
    if (!settings->calibration)
        return MC_OK;
    mc_status status = mc_calibration_load(settings->calibration, loaded->model, &loaded->calibration, error);
    if (status != MC_OK)
        mc_loaded_free(loaded);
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
    *loaded = (mc_loaded){0};
}
