/* The commands. Each returns the process's exit status, writes results to standard output and the rest to
 * standard error. main checks that standard output was written. */
#pragma once

#include "cli/batch/print.h"
#include "config/load.h"
#include "config/settings.h"

enum { MC_EXIT_SUCCESS, MC_EXIT_FAILURE, MC_EXIT_USAGE };

int mc_command_serve(const mc_settings *settings);
int mc_command_inspect(const mc_settings *settings);
int mc_command_predict(const mc_settings *settings);
int mc_command_evaluate(const mc_settings *settings);
int mc_command_calibrate(const mc_settings *settings);
int mc_command_train(const mc_settings *settings);
int mc_command_health(const mc_settings *settings);

/* mc_load, which also prints the model's notice. */
mc_status mc_command_load(const mc_settings *settings, mc_loaded *loaded, mc_error *error);

/* Prints the message unless `status` is MC_OK, and returns the exit status. */
int mc_exit_status(mc_status status, const mc_error *error);
/* Prints the message and returns MC_EXIT_USAGE. main then points to the command's help. */
int mc_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
