/* What the threads of a server share.
 *
 * The main thread takes the signals that stop the server. Event loops (server/http/loop.h) own the
 * connections, and run cheap requests themselves. The pool (server/compute/pool.h) runs the rest. There are
 * --threads loops and as many compute threads, one thread that reloads the models, and one that writes the
 * log.
 *
 * States:  mc_server_phase.
 * Owners:  fields that are not atomic are set before the threads start. The others say who writes them.
 * Locks:   `registry_lock`, and those inside the pool, the budget and the log. None is taken under another.
 */
#pragma once

#include <pthread.h>

#include "server/api/inference.h"
#include "server/compute/pool.h"
#include "server/http/access.h"
#include "server/observe/log.h"

/* A server goes through these in order. */
typedef enum {
    MC_SERVING,
    MC_DRAINING,    /* /ready fails, and each reply closes its connection */
    MC_CLOSING,     /* no more connections are accepted; the last one to end stops the loops */
    MC_INTERRUPTED, /* the same, with a second for work to end */
} mc_server_phase;

typedef struct mc_loop mc_loop;

typedef struct {
    const mc_settings *settings;
    mc_log *log;
    mc_access access;
    time_t start_time;
    int listener; /* the last loop to stop listening closes it */
    int ended;    /* an eventfd, which each loop adds 1 to as it ends */
    size_t max_connections, connection_buffer_bytes;
    mc_thread_context *contexts; /* the loops', then the pool's */
    size_t context_count;
    mc_loop **loops;
    size_t loop_count;
    mc_pool *pool;

    /* The main thread writes this. */
    _Atomic mc_server_phase phase;

    /* The reloading thread writes these. */
    pthread_mutex_t registry_lock; /* held to replace `registry`, and to take hold of it */
    _Atomic(mc_registry *) registry;

    /* The loops write these. */
    mc_budget budget;
    _Alignas(64) atomic_size_t connections;
    atomic_size_t listening_loops;
    _Atomic int64_t crowded_until_ns;   /* a client has lately found every connection taken */
    _Atomic int64_t exhausted_until_ns; /* or the reserve too */
} mc_service;
