/* The HTTP service. */
#pragma once

#include "config/settings.h"

/* Serves until SIGTERM or SIGINT, and returns once every accepted request has its reply; a second signal ends
 * the process with status 1. Call it once, before any thread exists: it takes over the process's signals. */
mc_status mc_server_run(const mc_settings *settings, mc_error *error);
