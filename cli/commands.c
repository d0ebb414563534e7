#include "cli/commands.h"

#include <stdarg.h>
#include <stdio.h>

mc_status mc_command_load(const mc_settings *settings, mc_loaded *loaded, mc_error *error) {
    MC_TRY(mc_load(settings, loaded, error));
    const char *notice = mc_model_describe(loaded->model)->notice;
    if (notice[0])
        mc_print_message(notice);
    return MC_OK;
}

int mc_exit_status(mc_status status, const mc_error *error) {
    if (status == MC_OK)
        return MC_EXIT_SUCCESS;
    mc_print_message(error->message);
    return MC_EXIT_FAILURE;
}

int mc_usage_error(const char *format, ...) {
    mc_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    mc_print_message(error.message);
    return MC_EXIT_USAGE;
}
