/* The settings of the server, in a part for each module that uses them. config/table.c describes each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/names.h"

typedef struct {
    char *host;
    uint64_t port;
    char *socket; /* a path, which takes the place of both */
} mc_address;

/* Paths that a platform has chosen; NULL for none. */
typedef struct {
    char *health, *predict;
} mc_route_aliases;

typedef struct {
    char *api_key, *api_key_file, *tls_cert, *tls_key;
    mc_names cors_origins;
} mc_access_settings;

/* On one request. Data files keep to max_steps too. */
typedef struct {
    uint64_t max_samples, max_inputs, max_steps, max_body_bytes, max_envelope_bytes;
    bool csv_may_be_split; /* by the platform, which leaves the header on the first request alone */
} mc_request_limits;

/* On all requests together. */
typedef struct {
    uint64_t max_queue, max_memory_bytes, max_connections;
    double max_wait_s;
} mc_capacity;

typedef struct {
    double request_s, transfer_s, idle_s, drain_delay_s;
    bool exit_with_stdin;
} mc_timeouts;

typedef struct {
    char *format, *level;
    bool requests;
} mc_log_settings;
