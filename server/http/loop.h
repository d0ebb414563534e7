/* An event loop: a thread with a libmicrohttpd daemon of its own.
 *
 * The daemon has no thread, no listener and no timeouts. In 0.9.75 its own epoll loop stalls when exactly 128
 * events are ready, its pool spreads connections unevenly, and its timeouts count only idleness. So any loop
 * accepts, and gives the connection to the loop that has the fewest; and a loop sweeps its connections for
 * expired ones ten times a second. While requests keep coming on few connections, it waits in the daemon's
 * epoll set, and otherwise in its own, which holds the daemon's. Only the loop's thread calls the daemon.
 * Other threads post it mail. */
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
    int epoll, daemon_epoll, wake, timer;
    pthread_t thread;
    bool has_thread;

    /* The loop's thread alone touches these. */
    struct MHD_Daemon *daemon;
    mc_served *served;
    LIST_HEAD(, mc_connection) connections, handshakes;
    size_t watched_connections;
    bool listening, closed, timer_is_set, sweep_is_due;
    bool saw_upload;        /* a piece of a large body came in this round */
    double inline_us;       /* what is left of this round for computing requests */
    double busy_us;         /* roughly, on requests, since it last read its own events */
    size_t refusals;        /* for a full queue, since the last sweep */
    int64_t interrupted_ns; /* when it saw MC_INTERRUPTED, or 0 */

    _Alignas(64) atomic_size_t connection_count;
    _Atomic(mc_connection *) mail; /* the newest first */
};

/* Free it even when this fails, if `*result` was set. */
mc_status mc_loop_new(mc_service *service, mc_thread_context *context, mc_loop **result, mc_error *error);
/* Every loop of the service must exist by now. */
mc_status mc_loop_start(mc_loop *loop, mc_error *error);
/* Waits for the thread, which ends when the service is closing and has no connection left. */
void mc_loop_join(mc_loop *loop);
/* Every loop, and the pool, must have ended. */
void mc_loop_free(mc_loop *loop);

/* Hands over a new connection, or one whose request has been computed. Thread-safe. */
void mc_loop_post(mc_loop *loop, mc_connection *connection);
/* Makes every loop look at the service's state. Thread-safe. */
void mc_loops_wake(const mc_service *service);

/* Calls mc_connection_wake while the descriptor is ready, by epoll's `flags`. For the loop's thread. */
bool mc_loop_watch(mc_loop *loop, mc_connection *connection, int descriptor, uint32_t flags);
void mc_loop_unwatch(mc_loop *loop, int descriptor);

/* The newest model, held for the caller. For the loop's thread. */
mc_served *mc_loop_hold_served(mc_loop *loop);
