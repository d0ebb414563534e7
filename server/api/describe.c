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

static json_t *describe_inputs(const mc_ports *ports) {
    json_t *list = json_array();
    for (const mc_port *port = ports->items; port < ports->items + ports->count; port++)
        mc_json_push(&list, json_pack("{sosssoso}", "name", mc_json_text(port->name), "dtype",
                                      mc_dtype_name(port->type), "shape", mc_json_shape(&port->shape),
                                      "token_count", count_or_null(port->token_count)));
    return list;
}

static json_t *describe_output(const mc_model_info *info, size_t index, const mc_calibration *calibration) {
    const mc_output_info *output = &info->outputs[index];
    mc_answer_field fields[MC_MAX_FIELDS];
    size_t count = mc_fields_offered(info, index, calibration, fields);
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        mc_json_push(&names, mc_json_text(mc_field_flat_name(info, &fields[i]).text));
    return json_pack("{sosssosososo}", "name", mc_json_text(output->name), "task", mc_task_name(output->task),
                     "shape", mc_json_shape(&output->shape), "classes", mc_json_names(&output->classes),
                     "targets", mc_json_names(&output->targets), "fields", names);
}

json_t *mc_describe_model(const mc_loaded *loaded, const char *name) {
    const mc_model_info *info = mc_model_describe(loaded->model);
    const mc_calibration *calibration = loaded->calibration;
    const mc_port *first_input = info->signature->inputs.items;
    const mc_output_info *first_output = info->outputs;
    json_t *model = json_object(), *outputs = json_array();
    for (size_t i = 0; i < info->output_count; i++)
        mc_json_push(&outputs, describe_output(info, i, calibration));
    mc_json_put(&model, "name", mc_json_text(name));
    mc_json_put(&model, "version", json_string(info->version));
    mc_json_put(&model, "task", json_string(mc_task_name(first_output->task)));
    mc_json_put(&model, "format", json_string(info->format));
    mc_json_put(&model, "input_shape", mc_json_shape(&first_input->shape));
    mc_json_put(&model, "output_size", count_or_null(first_output->size));
    mc_json_put(&model, "classes", mc_json_names(&first_output->classes));
    mc_json_put(&model, "features", mc_json_names(&info->features));
    int64_t window = mc_encoder_describe(info->encoder)->window;
    mc_json_put(&model, "input_features", mc_encoder_features_json(info->encoder));
    mc_json_put(&model, "window", count_or_null(window == MC_DYNAMIC ? 0 : (size_t)window));
    mc_json_put(&model, "token_count", count_or_null(first_input->token_count));
    mc_json_put(&model, "inputs", describe_inputs(&info->signature->inputs));
    mc_json_put(&model, "outputs", outputs);
    mc_json_put(&model, "members", json_integer((json_int_t)info->member_count));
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
                json_pack("{sIsIsIsI}", "samples", (json_int_t)served->limits.max_samples, "inputs",
                          (json_int_t)served->limits.max_inputs, "steps",
                          (json_int_t)served->limits.max_steps, "body_bytes",
                          (json_int_t)served->limits.max_body_bytes));
    return model;
}
