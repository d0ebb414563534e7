/* Which web pages may call the server. A browser sends a simple POST to any origin without asking first, and
 * only hides the answer from the page, so the server itself must refuse to compute it. Thread-safe. */
#pragma once

#include "config/server.h"

/* A request's headers; each may be NULL. */
typedef struct {
    const char *origin, *host, *fetch_site;
} mc_origin_headers;

/* MC_INVALID unless each is a scheme, a host and perhaps a port. */
mc_status mc_origins_check(const mc_names *origins, mc_error *error);
bool mc_origin_is_listed(const mc_names *origins, const char *origin);

/* Whether it comes from the server's own page, or from no browser. */
bool mc_origin_is_own(const mc_origin_headers *headers, const mc_address *listener);
