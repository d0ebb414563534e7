/* The headers of a request that the server acts on, for headers.c and routing.c. */
#pragma once

#include "server/http/connection.h"

typedef enum {
    MC_HEADER_LENGTH,
    MC_HEADER_TRANSFER_ENCODING,
    MC_HEADER_CONTENT_ENCODING,
    MC_HEADER_CONTENT_TYPE,
    MC_HEADER_EXPECT,
    MC_HEADER_AUTHORIZATION,
    MC_HEADER_API_KEY,
    MC_HEADER_REQUEST_ID,
    MC_HEADER_JSON_LENGTH,
    MC_HEADER_ACCEPT,
    MC_HEADER_ACCEPT_ENCODING,
    MC_HEADER_HOST,
    MC_HEADER_ORIGIN,
    MC_HEADER_FETCH_SITE,
    MC_HEADER_ASKED_METHOD,
    MC_HEADER_ASKED_HEADERS,
    MC_HEADER_COUNT
} mc_header_id;

typedef struct {
    const char *values[MC_HEADER_COUNT]; /* NULL for one that is absent; they last until the request ends */
    bool framed_twice, has_spaced_name, is_folded;
    uint64_t body_bytes;
} mc_headers;

/* Finds the exchange's route and model, and checks that the client may use them. */
mc_status mc_exchange_route(mc_connection *connection, const char *path, const char *method,
                            const mc_headers *found);
