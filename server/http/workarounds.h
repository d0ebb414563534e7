/* Every workaround for a bug in libmicrohttpd. Each names the versions that have the bug, and its test in
 * tests/service/test_server_workarounds.py. For the loop's thread. */
#pragma once

#include <limits.h>

#include "server/http/connection.h"

/* 0.9.75: MHD_add_connection leaves a mutex held at the daemon's connection limit, so that is out of reach.
 * Test: test_more_connections_than_the_librarys_default_limit. */
#define MC_DAEMON_CONNECTION_LIMIT UINT_MAX

/* 0.9.75: a daemon that waits for events stalls when exactly 128 are ready, because it waits again before it
 * handles them. So the loop does the waiting, and this never does.
 * Test: test_many_keep_alive_clients_never_stall. */
void mc_workaround_run_daemon(mc_loop *loop);

/* 0.9.75 and 1.0: a resumed connection is read before its handler is called, so if the client has closed its
 * sending side, the end of file closes the connection and the reply is lost. Connections with a timeout of
 * their own get their handler call first, so a suspended one has one.
 * Test: test_a_half_closed_client_is_answered_beside_other_connections. */
void mc_workaround_before_suspend(mc_connection *connection);
void mc_workaround_after_resume(mc_connection *connection);

/* 0.9.75 and 1.0: when a client's last bytes and its close arrive together, the bytes are read and the close
 * is missed. Tells whether the socket is at its end.
 * Test: test_a_close_that_comes_with_the_last_bytes_is_noticed. */
bool mc_workaround_missed_close(const mc_connection *connection);

/* Before 1.0: the rest of a header that is folded over several lines is appended to its name, and not to its
 * value. A Content-Length is then lost, and the body is read as a second request.
 * Test: test_a_folded_header_never_makes_the_body_a_request. */
bool mc_workaround_was_folded(const char *name, const char *value);

/* 0.9.75: a connection counts as readable throughout its TLS handshake, and is retried without pause until
 * the client answers. So between rounds it is suspended, and the loop watches its socket. A connection is
 * noted when it is new or its socket is ready, and forgotten, if it was noted, when it closes.
 * Test: test_a_stalled_handshake_waits_without_spinning_and_is_cut_off, in test_server_access.py. */
void mc_workaround_note_handshake(mc_connection *connection);
void mc_workaround_wake_handshake(mc_connection *connection);
void mc_workaround_forget_handshake(mc_connection *connection);
