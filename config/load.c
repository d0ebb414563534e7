#include "config/load.h"

#include <string.h>

#include "config/embed.h"
#include "config/model_folder.h"
#include "core/model/ensemble.h"

MC_EMBED(default_model, "config/default_model.onnx");
MC_EMBED(default_detector, "config/default_detector.json");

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

/* Where one model's settings come from: the user, and perhaps a model folder. */
typedef struct {
    const mc_settings *settings;
    mc_model_spec spec;
    bool is_folder;
    mc_model_folder folder;
} origin;

/* Close it even after a failure. */
static mc_status open_origin(origin *own, const mc_settings *settings, mc_error *error) {
    *own = (origin){settings, .is_folder = settings->model && mc_is_model_folder(settings->model)};
    if (own->is_folder) {
        MC_TRY(mc_model_folder_open(&own->folder, settings, error));
        own->settings = &own->folder.settings;
    }
    own->spec = mc_settings_spec(own->settings);
    if (own->is_folder) {
        own->spec.name = own->settings->name ? own->settings->name : mc_folder_name(&own->folder.files);
        own->spec.preprocessing = own->folder.document;
        own->spec.folder = &own->folder.files;
    }
    return MC_OK;
}

/* Notes a folder's files in `loaded`, unless the load has failed. Returns its status. */
static mc_status close_origin(origin *own, mc_status status, mc_loaded *loaded, mc_error *error) {
    if (!own->is_folder)
        return status;
    const mc_names *used = &own->folder.files.used;
    for (size_t i = 0; i < used->count && status == MC_OK; i++)
        status = mc_names_add(&loaded->folder_files, used->items[i], SIZE_MAX, error);
    mc_model_folder_close(&own->folder);
    return status;
}

/* A member that is a model folder has its own settings, under the user's. */
static mc_status load_member_folder(mc_settings settings, char *path, mc_loaded *loaded, mc_model **member,
                                    mc_error *error) {
    settings.model = path;
    settings.ensemble = (mc_names){0};
    origin own;
    mc_status status = open_origin(&own, &settings, error);
    own.spec.is_member = true;
    if (status == MC_OK && own.folder.own.ensemble.count)
        status = mc_fail(error, MC_INVALID, "%s is an ensemble itself; name its members one by one", path);
    if (status == MC_OK)
        status = mc_model_load(own.settings->model, &own.spec, member, error);
    return close_origin(&own, status, loaded, error);
}

static mc_status load_members(const origin *first, const mc_settings *user, mc_loaded *loaded,
                              mc_error *error) {
    const mc_names *paths = &first->settings->ensemble;
    for (size_t i = 0; i < paths->count; i++) {
        mc_model *member = NULL;
        mc_status status = mc_is_model_folder(paths->items[i])
                               ? load_member_folder(*user, paths->items[i], loaded, &member, error)
                               : mc_model_load(paths->items[i], &first->spec, &member, error);
        if (status != MC_OK) {
            mc_model_free(member);
            return status;
        }
        MC_TRY(mc_ensemble_add(loaded->model, member, error));
    }
    return mc_ensemble_finish(loaded->model, error);
}

static mc_status load_files(origin *own, const mc_settings *user, mc_loaded *loaded, mc_error *error) {
    const mc_settings *settings = own->settings;
    mc_model_spec *spec = &own->spec;
    spec->is_member = settings->ensemble.count > 0;
    spec->observes = settings->calibration || settings->command == MC_CALIBRATE;
    if (settings->model) {
        MC_TRY(mc_model_load(settings->model, spec, &loaded->model, error));
    } else if (spec->is_member) {
        return mc_fail(error, MC_INVALID,
                       "--ensemble adds a member beside --model; give the first with --model");
    } else {
        spec->takes_levels = true;
        spec->detector = default_detector;
        MC_TRY(mc_model_load_bytes(default_model, MC_EMBEDDED_SIZE(default_model), "digits", spec,
                                   &loaded->model, error));
    }
    if (spec->is_member)
        MC_TRY(load_members(own, user, loaded, error));
    if (!settings->calibration)
        return MC_OK;
    return mc_calibration_load(settings->calibration, loaded->model, &loaded->calibration, error);
}

static mc_status load(const mc_settings *settings, bool describe_only, mc_loaded *loaded, mc_error *error) {
    *loaded = (mc_loaded){0};
    origin own;
    mc_status status = open_origin(&own, settings, error);
    own.spec.describe_only = describe_only;
    if (status == MC_OK)
        status = load_files(&own, settings, loaded, error);
    status = close_origin(&own, status, loaded, error);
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
    mc_names_free(&loaded->folder_files);
    *loaded = (mc_loaded){0};
}
