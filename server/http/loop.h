/* An event loop: a thread with a libmicrohttpd daemon of its own.
 *
 * The daemon has no thread, no listener and no timeouts: its own threads would share connections unevenly,
 * and its timeouts count only idleness. So any loop accepts, and gives the connection to the loop that has
 * the fewest; and a loop sweeps its connections for expired ones ten times a second.
 *
 * States:  listening; not listening for a moment, when there is no room; closed, once the server is closing.
 * Owners:  only the loop's thread touches its daemon and its connections.
 * Locks:   none. Other threads push connections on `handed_over`, an atomic stack, and write to `wake`. */
#pragma once

#include <microhttpd.h>

#include "server/http/service.h"

typedef struct mc_connection mc_connection;

/* Connections past the limit, so that probes are still answered and other requests get a 503. */
enum { MC_RESERVE_CONNECTIONS = 32 };
/* Its own, the daemon's, and one in passing. */
enum { MC_LOOP_DESCRIPTORS = 6 };

struct mc_loop {
    mc_service *service;
    mc_thread_context *context;
    int epoll, wake, timer;
    pthread_t thread;
    bool has_thread;

    /* The loop's thread alone touches these. */
    struct MHD_Daemon *daemon;
    mc_registry *registry;
    LIST_HEAD(, mc_connection) connections, handshakes;
    bool listening, closed, timer_is_set, sweep_is_due;
    bool saw_upload;        /* a block of a large body came in this round */
    double inline_us;       /* what is left of this round for computing requests */
    size_t refusals;        /* for a full queue, since the last sweep */
    int64_t shed_ns;        /* when it last shed reserve connections */
    int64_t interrupted_ns; /* when it saw MC_INTERRUPTED, or 0 */

    _Alignas(64) atomic_size_t connection_count;
    _Atomic(mc_connection *) handed_over; /* the newest first */
};

/* Free it even when this fails, if `*result` was set. */
mc_status mc_loop_new(mc_service *service, mc_thread_context *context, mc_loop **result, mc_error *error);
/* Every loop of the service must exist by now. */
mc_status mc_loop_start(mc_loop *loop, mc_error *error);
/* Waits for the thread, which ends when the service is closing and has no connection left. */
void mc_loop_join(mc_loop *loop);
/* Every loop, and the pool, must have ended. */
void mc_loop_free(mc_loop *loop);

/* Gives its loop a new connection, or one whose request has been computed. Thread-safe. */
void mc_loop_hand_over(mc_connection *connection);
/* Makes every loop look at the service's state. Thread-safe. */
void mc_loops_wake(const mc_service *service);

/* Calls mc_connection_wake while the descriptor is ready, by epoll's `flags`. For the loop's thread. */
bool mc_loop_watch(mc_loop *loop, mc_connection *connection, int descriptor, uint32_t flags);
void mc_loop_unwatch(mc_loop *loop, int descriptor);

/* The newest models, held for the caller. For the loop's thread. */
mc_registry *mc_loop_hold_registry(mc_loop *loop);
