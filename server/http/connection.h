/* A client's connection: its state, its timeouts and its end.
 *
 * States:  ARRIVING -> IDLE -> RECEIVING -> (WORKING) -> (DELAYING) -> SENDING -> IDLE, and round again. One
 *          that is not suspended may become CUT. When the daemon closes it, it is LINGERING or freed.
 * Owners:  its loop's thread, except that the pool has the exchange's work and inference while it is WORKING.
 * Locks:   none. */
#pragma once

#include "server/http/exchange.h"

typedef enum {
    MC_ARRIVING,  /* accepted, and not yet known to the daemon */
    MC_IDLE,      /* before a request's first line */
    MC_RECEIVING, /* its headers and body */
    MC_WORKING,   /* suspended, while the pool has the request */
    MC_DELAYING,  /* suspended until the next sweep, with a refusal to send */
    MC_SENDING,
    MC_CUT,       /* shut down; the daemon will notice, and close it */
    MC_LINGERING, /* closed by the daemon; what the client still sends is read and dropped */
} mc_connection_state;

struct mc_connection {
    mc_loop *loop;
    struct MHD_Connection *handle;
    int descriptor;
    mc_connection_state state;
    int64_t since_ns;  /* in this state */
    bool is_reserve;   /* it came when the server was at its limit */
    bool is_used;      /* it has carried a request */
    bool has_unread;   /* the client may be sending a request that will not be read */
    bool in_handshake; /* it is among the loop's handshakes */
    LIST_ENTRY(mc_connection) link, handshake_link;
    mc_connection *next_handed; /* in its loop's `handed_over` */
    mc_exchange exchange;
};

/* For any loop's thread. Takes over the descriptor, even when it returns NULL. */
mc_connection *mc_connection_new(mc_loop *loop, int descriptor);
/* Gives it to the daemon. */
void mc_connection_arrive(mc_connection *connection);
/* The daemon's MHD_NotifyConnectionCallback. */
void mc_connection_notify(void *loop, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code);

void mc_connection_enter(mc_connection *connection, mc_connection_state state);
/* From the daemon's handler, which is called again after mc_connection_resume. */
void mc_connection_suspend(mc_connection *connection, mc_connection_state state);
void mc_connection_resume(mc_connection *connection);
/* Acts on an expired time or a departed client. It may be freed. */
void mc_connection_check(mc_connection *connection, int64_t now_ns);
/* While clients wait to be accepted: ends a reserve connection that is not being answered. It may be freed.
 */
void mc_connection_shed(mc_connection *connection, int64_t now_ns);
/* The loop was watching its socket, to linger or for a handshake, and that is ready. It may be freed. */
void mc_connection_wake(mc_connection *connection);
