/* Loads, replaces and removes models while requests go on, at SIGHUP and under --watch. It has a thread of
 * its own, so that a slow file holds up no other signal.
 *
 * States:  waiting, or loading; it ends when the server has begun to stop.
 * Owners:  the main thread does the first load. Then the reloader, and service->registry, are its thread's.
 * Locks:   service->registry_lock, to replace the registry. */
#pragma once

#include "server/http/service.h"
#include "server/source.h"

/* Start from {0} and the first two. */
typedef struct {
    mc_service *service;
    int hangups; /* a signalfd */

    mc_model_source **sources; /* in the order of their names */
    size_t count;
    bool is_unpublished; /* the registry lags behind them, for lack of memory */
    bool was_unreadable; /* the folder of --models, at the last look */
    pthread_t thread;
    bool has_thread;
} mc_reloader;

mc_status mc_reloader_load_first(mc_reloader *reloader, mc_error *error);
/* The loops must exist by now. */
mc_status mc_reloader_start(mc_reloader *reloader, mc_error *error);
/* Once the loops have ended. False if a load is still under way a second later: the service is then in use.
 */
bool mc_reloader_stop(mc_reloader *reloader);
