#include "server/http/workarounds.h"

#include <gnutls/gnutls.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "server/http/socket.h"

void mc_workaround_before_suspend(mc_connection *connection) {
    /* It never expires: it does not run during the suspension, and is taken off straight after. */
    const unsigned timeout_s = 86400;
    MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT, timeout_s);
}

void mc_workaround_after_resume(mc_connection *connection) {
    MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
}

bool mc_workaround_missed_close(const mc_connection *connection) {
    int unread = 0;
    return mc_socket_peer_closed(connection->descriptor) &&
           ioctl(connection->descriptor, FIONREAD, &unread) == 0 && unread == 0;
}

/* The library gives no other sign than that the longer name had to be moved, to beyond the request's text. */
bool mc_workaround_was_folded(const char *name, const char *value) {
    return MHD_get_version()[0] == '0' && (uintptr_t)name > (uintptr_t)value;
}

void mc_workaround_note_handshake(mc_connection *connection) {
    LIST_INSERT_HEAD(&connection->loop->handshakes, connection, handshake_link);
    connection->in_handshake = true;
}

void mc_workaround_wake_handshake(mc_connection *connection) {
    mc_loop_unwatch(connection->loop, connection->descriptor);
    MHD_resume_connection(connection->handle);
    mc_workaround_note_handshake(connection);
}

void mc_workaround_forget_handshake(mc_connection *connection) {
    if (connection->in_handshake)
        LIST_REMOVE(connection, handshake_link);
    connection->in_handshake = false;
}

/* A session has no description before its handshake is complete. */
static bool is_complete(gnutls_session_t session) {
    char *description = gnutls_session_get_desc(session);
    bool complete = description != NULL;
    gnutls_free(description);
    return complete;
}

static void suspend_handshakes(mc_loop *loop) {
    for (mc_connection *connection; (connection = LIST_FIRST(&loop->handshakes));) {
        mc_workaround_forget_handshake(connection);
        gnutls_session_t session =
            MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        if (connection->state != MC_IDLE || is_complete(session))
            continue;
        bool is_writing = gnutls_record_get_direction(session);
        if (mc_loop_watch(loop, connection, connection->descriptor, is_writing ? EPOLLOUT : EPOLLIN))
            MHD_suspend_connection(connection->handle);
    }
}

void mc_workaround_run_daemon(mc_loop *loop) {
    MHD_run(loop->daemon);
    suspend_handshakes(loop);
}
