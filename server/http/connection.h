/* A client's connection: its state, its timeouts and its end. It belongs to its loop's thread. */
#pragma once

#include "server/http/exchange.h"

typedef enum {
    MC_ARRIVING,  /* accepted, and not yet known to the daemon */
    MC_IDLE,      /* before a request's first line */
    MC_RECEIVING, /* its headers and body */
    MC_WORKING,   /* suspended, while the pool has the request */
    MC_HELD,      /* suspended until the next sweep, with a refusal to send */
    MC_SENDING,
    MC_CUT,       /* shut down; the daemon will notice, and close it */
    MC_LINGERING, /* closed by the daemon; what the client still sends is read and dropped */
} mc_connection_state;

struct mc_connection {
    mc_loop *loop;
    struct MHD_Connection *handle;
    int descriptor;
    mc_connection_state state;
    int64_t since_ns;      /* in this state */
    bool is_reserve;       /* it came when the server was at its limit */
    bool is_used;          /* it has carried a request */
    bool has_unread;       /* the client may be sending a request that will not be read */
    bool is_shaking_hands; /* it is among the loop's handshakes */
    LIST_ENTRY(mc_connection) link, handshake_link;
    mc_connection *next_mail;
    mc_exchange exchange;
};

/* For any loop's thread. Takes over the descriptor, even when it returns NULL. */
mc_connection *mc_connection_new(mc_loop *loop, int descriptor);
/* Gives it to the daemon. It may be freed. */
void mc_connection_arrive(mc_connection *connection);
/* The daemon's MHD_NotifyConnectionCallback. */
void mc_connection_notify(void *loop, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code);

void mc_connection_enter(mc_connection *connection, mc_connection_state state);
/* Ends its suspension. */
void mc_connection_resume(mc_connection *connection);
/* Acts on an expired time or a departed client. It may be freed. */
void mc_connection_check(mc_connection *connection, int64_t now_ns);
/* The loop was watching its socket, to linger or for a handshake, and that is ready. It may be freed. */
void mc_connection_wake(mc_connection *connection);
