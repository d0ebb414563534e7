#include "server/http/handshake.h"

#include <gnutls/gnutls.h>
#include <sys/epoll.h>

void mc_handshake_begin(mc_connection *connection) {
    LIST_INSERT_HEAD(&connection->loop->handshakes, connection, handshake_link);
    connection->is_shaking_hands = true;
}

void mc_handshake_wake(mc_connection *connection) {
    mc_loop_unwatch(connection->loop, connection->descriptor);
    MHD_resume_connection(connection->handle);
    mc_handshake_begin(connection);
}

void mc_handshake_forget(mc_connection *connection) {
    if (connection->is_shaking_hands)
        LIST_REMOVE(connection, handshake_link);
    connection->is_shaking_hands = false;
}

/* A session has no description before its handshake is complete. */
static bool is_complete(gnutls_session_t session) {
    char *description = gnutls_session_get_desc(session);
    bool complete = description != NULL;
    gnutls_free(description);
    return complete;
}

void mc_handshakes_park(mc_loop *loop) {
    for (mc_connection *connection; (connection = LIST_FIRST(&loop->handshakes));) {
        mc_handshake_forget(connection);
        gnutls_session_t session =
            MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        if (connection->state != MC_IDLE || is_complete(session))
            continue;
        bool is_writing = gnutls_record_get_direction(session);
        if (mc_loop_watch(loop, connection, connection->descriptor, is_writing ? EPOLLOUT : EPOLLIN))
            MHD_suspend_connection(connection->handle);
    }
}
