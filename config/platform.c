#include "config/platform.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/model_list.h"
#include "config/table.h"
#include "core/base/sizes.h"

#define SAGEMAKER_MODEL "/opt/ml/model"

static const struct {
    const char *variable;
    size_t offset;
} variables[] = {
    {"AIP_HTTP_PORT", offsetof(mc_settings, address.port)},
    {"AIP_HEALTH_ROUTE", offsetof(mc_settings, routes.health)},
    {"AIP_PREDICT_ROUTE", offsetof(mc_settings, routes.predict)},
    {"SAGEMAKER_BIND_TO_PORT", offsetof(mc_settings, address.port)},
};

/* What a server needs when the variable shows that it runs on a platform. */
static const struct {
    const char *variable;
    size_t offset;
    const char *value;
} implied[] = {
    {"AIP_HTTP_PORT", offsetof(mc_settings, address.host), "0.0.0.0"},
    {"SAGEMAKER_BIND_TO_PORT", offsetof(mc_settings, address.host), "0.0.0.0"},
    {"SAGEMAKER_BATCH", offsetof(mc_settings, address.host), "0.0.0.0"},
    /* A batch transform fills each request with as many rows as fit, and waits this long for the answer. */
    {"SAGEMAKER_BATCH", offsetof(mc_settings, limits.max_inputs), "1000000000"},
    {"SAGEMAKER_BATCH", offsetof(mc_settings, timeouts.request_s), "600"},
};

static const char *variable_or_null(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static mc_status give(size_t offset, const char *text, const char *source, mc_settings *settings,
                      mc_error *error) {
    const mc_setting *row = mc_setting_table;
    while (row->offset != offset)
        row++;
    bool *given = &settings->given[row - mc_setting_table];
    if (!text || *given || !(row->commands & settings->command))
        return MC_OK;
    *given = true;
    return mc_setting_store(row, text, source, settings, error);
}

static bool is_forbidden(const char *folder) {
    return access(folder, R_OK | X_OK) != 0 && errno == EACCES;
}

/* A platform unpacks what the user gave it into a folder: one model's files, or one or several models. */
static mc_status give_folder(const char *folder, mc_settings *settings, mc_error *error) {
    if (is_forbidden(folder))
        return mc_fail(
            error, MC_IO,
            "user %u may not read the model in %s; make it readable by all, or add USER 0 to the image",
            (unsigned)getuid(), folder);
    if (mc_is_one_model(folder))
        return give(offsetof(mc_settings, model), folder, folder, settings, error);
    mc_names names = {0}, paths = {0};
    mc_status status = mc_models_list(folder, &names, &paths, error);
    if (status == MC_OK && paths.count == 1)
        status = give(offsetof(mc_settings, model), paths.items[0], folder, settings, error);
    else if (status == MC_OK)
        status = give(offsetof(mc_settings, models), folder, folder, settings, error);
    mc_names_free(&names);
    mc_names_free(&paths);
    return status;
}

/* The folder is also there, empty, on SageMaker's notebooks. One that can't be read may hold a model. */
static bool has_sagemaker_model(void) {
    glob_t found;
    bool any = glob(SAGEMAKER_MODEL "/*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any || is_forbidden(SAGEMAKER_MODEL);
}

/* Serving the embedded model in place of the platform's would be a wrong answer, so a doubt is an error. */
static mc_status find_model(mc_settings *settings, mc_error *error) {
    const char *uri = variable_or_null("AIP_STORAGE_URI"), *scheme = "file://";
    if (uri && strncmp(uri, scheme, strlen(scheme)) == 0)
        uri += strlen(scheme);
    if (uri && strstr(uri, "://"))
        return mc_fail(
            error, MC_INVALID,
            "AIP_STORAGE_URI is %s, and mcdrop fetches nothing; copy the model into the image, and name "
            "it in MCD_MODEL",
            uri);
    const char *named = uri ? uri : variable_or_null("SM_MODEL_DIR");
    if (named)
        return give_folder(named, settings, error);
    return has_sagemaker_model() ? give_folder(SAGEMAKER_MODEL, settings, error) : MC_OK;
}

mc_status mc_settings_read_platform(mc_settings *settings, mc_error *error) {
    for (size_t i = 0; i < MC_COUNT(variables); i++)
        MC_TRY(give(variables[i].offset, variable_or_null(variables[i].variable), variables[i].variable,
                    settings, error));
    if (settings->command != MC_SERVE)
        return MC_OK;
    for (size_t i = 0; i < MC_COUNT(implied); i++)
        if (variable_or_null(implied[i].variable))
            MC_TRY(give(implied[i].offset, implied[i].value, implied[i].variable, settings, error));
    settings->limits.csv_may_be_split = variable_or_null("SAGEMAKER_BATCH") != NULL;
    bool lacks_model = !settings->model && !settings->models;
    return lacks_model ? find_model(settings, error) : MC_OK;
}
