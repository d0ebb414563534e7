#include "server/api/served.h"

#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/describe.h"
#include "server/api/oip.h"
#include "server/api/openapi.h"

static bool write_document(mc_buffer *out, json_t *document) {
    mc_json_write_new(out, document);
    mc_buffer_puts(out, "\n");
    return !out->failed;
}

static mc_status fill(mc_served *served, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_load(settings, &served->loaded, error));
    served->info = mc_model_describe(served->loaded.model);
    served->name = settings->name ? settings->name : served->info->name;
    served->limits = &settings->limits;
    served->timeout_s = settings->timeouts.request_s;
    served->defaults = settings->parameters;
    served->defaults.samples = mc_size_min(served->defaults.samples, served->limits->max_samples);
    bool needs_key = settings->access.api_key || settings->access.api_key_file;

    mc_buffer label = {0};
    for (size_t i = 0; i < served->info->classes.count; i++) {
        label.size = 0;
        mc_json_write_string(&label, served->info->classes.items[i]);
        served->label_bytes = mc_size_max(served->label_bytes, label.size + 1);
    }
    bool written = !label.failed && write_document(&served->description, mc_describe_served(served)) &&
                   write_document(&served->metadata, mc_oip_metadata(served)) &&
                   write_document(&served->openapi, mc_openapi(served, needs_key));
    mc_buffer_free(&label);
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
    mc_buffer_free(&served->openapi);
    mc_loaded_free(&served->loaded);
    free(served);
}
