#include "server/api/describe.h"

#include "core/json/print.h"

/* Null stands for none, or for a number that is not fixed. */
static json_t *count_or_null(size_t count) {
    return count ? json_integer((json_int_t)count) : json_null();
}

static json_t *describe_sites(const mc_model_info *info) {
    json_t *sites = json_array();
    for (const mc_site *site = info->sites; site < info->sites + info->site_count; site++)
        mc_json_push(&sites, json_pack("{sosssfso}", "name", mc_json_text(site->name), "kind", site->kind,
                                       "rate", (double)site->rate, "shape", mc_json_shape(&site->shape)));
    return sites;
}

json_t *mc_describe_model(const mc_loaded *loaded, const char *name) {
    const mc_model_info *info = mc_model_describe(loaded->model);
    const mc_calibration *calibration = loaded->calibration;
    json_t *model = json_object();
    mc_json_put(&model, "name", mc_json_text(name));
    mc_json_put(&model, "version", json_string(info->version));
    mc_json_put(&model, "task", json_string(mc_task_name(info->task)));
    mc_json_put(&model, "format", json_string(info->format));
    mc_json_put(&model, "input_shape", mc_json_shape(&info->input_shape));
    mc_json_put(&model, "output_size", count_or_null(info->output_size));
    mc_json_put(&model, "classes", mc_json_names(&info->classes));
    mc_json_put(&model, "features", mc_json_names(&info->features));
    int64_t window = mc_encoder_describe(info->encoder)->window;
    mc_json_put(&model, "input_features", mc_encoder_features_json(info->encoder));
    mc_json_put(&model, "window", count_or_null(window == MC_OPEN ? 0 : (size_t)window));
    mc_json_put(&model, "token_count", count_or_null(info->token_count));
    mc_json_put(&model, "parameters", json_integer((json_int_t)info->parameter_count));
    mc_json_put(&model, "dropout_sites", describe_sites(info));
    mc_json_put(&model, "calibration",
                calibration ? json_pack("{sssi}", "version", mc_calibration_version(calibration), "samples",
                                        (int)mc_calibration_samples(calibration))
                            : json_null());
    return model;
}

json_t *mc_describe_served(const mc_served *served) {
    json_t *model = mc_describe_model(&served->loaded, served->name);
    mc_json_put(&model, "default_samples", json_integer((json_int_t)served->defaults.samples));
    mc_json_put(&model, "limits",
                json_pack("{sIsIsIsI}", "samples", (json_int_t)served->limits->max_samples, "inputs",
                          (json_int_t)served->limits->max_inputs, "steps",
                          (json_int_t)served->limits->max_steps, "body_bytes",
                          (json_int_t)served->limits->max_body_bytes));
    return model;
}
