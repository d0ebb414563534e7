#include "cli/commands.h"
#include "server/server.h"

int mc_command_serve(const mc_settings *settings) {
    if (!settings->access.tls_cert != !settings->access.tls_key)
        return mc_usage_error("--tls-cert and --tls-key go together");
    if (mc_setting_given(settings, parameters.samples) &&
        settings->parameters.samples > settings->limits.max_samples)
        return mc_usage_error("--samples is %zu, which is past --max-samples, %zu",
                              (size_t)settings->parameters.samples, (size_t)settings->limits.max_samples);
    mc_error error;
    return mc_exit_status(mc_server_run(settings, &error), &error);
}
