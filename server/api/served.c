#include "server/api/served.h"

#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/describe.h"
#include "server/api/oip.h"

bool mc_write_document(mc_buffer *out, json_t *document) {
    mc_json_write_new(out, document);
    mc_buffer_puts(out, "\n");
    return !out->failed;
}

static mc_status list_fields(mc_served *served, mc_error *error) {
    const mc_model_info *info = served->info;
    served->fields = calloc(info->output_count * MC_MAX_FIELDS, sizeof *served->fields);
    if (!served->fields)
        return mc_fail_memory(error);
    size_t count = 0;
    for (size_t output = 0; output < info->output_count; output++)
        count += mc_fields_offered(info, output, served->loaded.calibration, served->fields + count);
    for (size_t i = 0; i < count; i++) {
        mc_field_name name = mc_field_flat_name(info, &served->fields[i]);
        MC_TRY(mc_names_add(&served->field_names, name.text, strlen(name.text), error));
    }
    return MC_OK;
}

static mc_status measure_labels(mc_served *served, mc_error *error) {
    mc_buffer label = {0};
    for (size_t output = 0; output < served->info->output_count; output++) {
        const mc_names *classes = &served->info->outputs[output].classes;
        for (size_t i = 0; i < classes->count; i++) {
            label.size = 0;
            mc_json_write_string(&label, classes->items[i]);
            served->label_bytes = mc_size_max(served->label_bytes, label.size + 1);
        }
    }
    bool failed = label.failed;
    mc_buffer_free(&label);
    return failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status fill(mc_served *served, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_load(settings, &served->loaded, error));
    served->info = mc_model_describe(served->loaded.model);
    served->name = strdup(settings->name ? settings->name : served->info->name);
    if (!served->name)
        return mc_fail_memory(error);
    served->limits = settings->limits;
    served->timeout_s = settings->timeouts.request_s;
    served->defaults = settings->parameters;
    served->defaults.samples = mc_size_min(served->defaults.samples, served->limits.max_samples);
    MC_TRY(list_fields(served, error));
    MC_TRY(measure_labels(served, error));
    bool written = mc_write_document(&served->description, mc_describe_served(served)) &&
                   mc_write_document(&served->metadata, mc_oip_metadata(served));
    return written ? MC_OK : mc_fail_memory(error);
}

mc_status mc_served_load(const mc_settings *settings, mc_served **result, mc_error *error) {
    mc_served *served = aligned_alloc(_Alignof(mc_served), sizeof *served);
    if (!served)
        return mc_fail_memory(error);
    *served = (mc_served){.holders = 1};
    mc_status status = fill(served, settings, error);
    if (status == MC_OK)
        *result = served;
    else
        mc_served_release(served);
    return status;
}

mc_served *mc_served_hold(mc_served *served) {
    served->holders++;
    return served;
}

void mc_served_release(mc_served *served) {
    if (!served || --served->holders)
        return;
    mc_buffer_free(&served->description);
    mc_buffer_free(&served->metadata);
    free(served->name);
    free(served->fields);
    mc_names_free(&served->field_names);
    mc_loaded_free(&served->loaded);
    free(served);
}
