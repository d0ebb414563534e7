/* The server's address, from either side. Thread-safe. */
#pragma once

#include "config/server.h"
#include "core/base/error.h"

/* A non-blocking listener on --socket, or on --host and --port. */
mc_status mc_socket_listen(const mc_address *settings, int *descriptor, mc_error *error);
/* A connection to it, whose every operation gives up after `timeout_s`. */
mc_status mc_socket_connect(const mc_address *settings, int timeout_s, int *descriptor, mc_error *error);

/* "127.0.0.1, port 8080", or the socket's path. */
typedef struct {
    char text[300];
} mc_address_text;
mc_address_text mc_address_format(const mc_address *settings);

int mc_socket_port(int descriptor);
/* Whether the peer has closed its sending side, or the connection is broken. */
bool mc_socket_peer_closed(int descriptor);
