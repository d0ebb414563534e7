/* Replaces the model while requests go on, at SIGHUP and under --watch. It has a thread of its own, so that a
 * slow file holds up no other signal.
 *
 * States:  waiting, or loading; it ends when the server has begun to stop.
 * Owners:  the main thread loads the first model. Then the reloader, and service->served, are its thread's.
 * Locks:   service->served_lock, to replace the model. */
#pragma once

#include "server/http/service.h"

/* A stamp is a hash of what the file system says of a file. Start from {0} and the first two. */
typedef struct {
    mc_service *service;
    int hangups; /* a signalfd */

    uint64_t attempted, seen; /* the stamps of all files together: at the last load, and at the last look */
    uint64_t *stamps; /* of the served model's weight files, and then of its own, when it was loaded */
    pthread_t thread;
    bool has_thread;
} mc_reloader;

mc_status mc_reloader_load_first(mc_reloader *reloader, mc_error *error);
/* The loops must exist by now. */
mc_status mc_reloader_start(mc_reloader *reloader, mc_error *error);
/* Once the loops have ended. False if a load is still under way a second later: the service is then in use.
 */
bool mc_reloader_stop(mc_reloader *reloader);
