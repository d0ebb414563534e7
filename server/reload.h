/* Replaces the model while requests go on. For the main thread. */
#pragma once

#include "server/http/service.h"

/* Each is a hash of what the file system says of the model's files. */
typedef struct {
    uint64_t loaded; /* at the last attempt */
    uint64_t seen;   /* at the last look */
} mc_watch;

/* Loads the files and serves them, with no log line or metric: for the first model. */
mc_status mc_reload_quietly(mc_service *service, mc_watch *watch, mc_error *error);
/* Loads the files again. If that fails, the old model goes on serving. */
void mc_reload(mc_service *service, mc_watch *watch);
/* Reloads once the files have changed, and then stayed the same from one call to the next. */
void mc_reload_if_changed(mc_service *service, mc_watch *watch);
