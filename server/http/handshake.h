/* Keeps a TLS handshake from spinning the loop.
 *
 * libmicrohttpd 0.9.75 takes a connection for readable throughout its handshake, and retries without pause
 * until the client answers. So between rounds such a connection is suspended, and the loop watches its
 * socket. For the loop's thread. */
#pragma once

#include "server/http/connection.h"

/* Notes a connection that is new, or whose socket has woken it. The next round gives it to the daemon. */
void mc_handshake_begin(mc_connection *connection);
void mc_handshake_wake(mc_connection *connection);
/* Does nothing if the connection is not noted. */
void mc_handshake_forget(mc_connection *connection);

/* After a round: suspends the noted connections whose handshake is not complete. */
void mc_handshakes_park(mc_loop *loop);
