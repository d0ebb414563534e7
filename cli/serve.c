#include "cli/commands.h"
#include "config/model_list.h"
#include "core/base/sizes.h"
#include "server/server.h"

/* The flag of a setting that can only be about one model, if one was given. */
static const char *flag_for_one_model(const mc_settings *settings) {
    const struct {
        const char *flag;
        bool given;
    } flags[] = {{"--model", settings->model},
                 {"--ensemble", settings->ensemble.count},
                 {"--name", settings->name},
                 {"--calibration", settings->calibration},
                 {"--architecture", settings->architecture},
                 {"--classes", settings->classes},
                 {"--output-classes", settings->output_classes.count},
                 {"--features", settings->features},
                 {"--tokenizer", settings->tokenizer}};
    for (size_t i = 0; i < MC_COUNT(flags); i++)
        if (flags[i].given)
            return flags[i].flag;
    return NULL;
}

int mc_command_serve(const mc_settings *settings) {
    if (settings->models && flag_for_one_model(settings))
        return mc_usage_error("%s is about one model, and --models serves several; put each in a model "
                              "folder with its own settings",
                              flag_for_one_model(settings));
    if (settings->models && mc_is_one_model(settings->models))
        return mc_usage_error("%s is one model; give it to --model, or its parent folder to --models",
                              settings->models);
    const char *aliases[] = {settings->routes.health, settings->routes.predict};
    for (size_t i = 0; i < MC_COUNT(aliases); i++)
        if (aliases[i] && aliases[i][0] != '/')
            return mc_usage_error("the route \"%s\" must start with a slash", aliases[i]);
    if (!settings->access.tls_cert != !settings->access.tls_key)
        return mc_usage_error("--tls-cert and --tls-key go together");
    if (mc_setting_given(settings, parameters.samples) &&
        settings->parameters.samples > settings->limits.max_samples)
        return mc_usage_error("--samples is %zu, which is past --max-samples, %zu",
                              (size_t)settings->parameters.samples, (size_t)settings->limits.max_samples);
    mc_error error;
    return mc_exit_status(mc_server_run(settings, &error), &error);
}
