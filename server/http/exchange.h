/* One request and its reply. The daemon calls mc_exchange_begin at the first line, mc_exchange_handle for the
 * headers, each block of the body and its end, and mc_exchange_end last. For the loop's thread. */
#pragma once

#include "server/http/loop.h"

enum { MC_MAX_REQUEST_ID_BYTES = 128 };

typedef struct {
    int64_t start_ns;
    bool has_headers, has_inference, has_reply, was_delayed;
    bool must_close;
    mc_route route;
    mc_error_form error_form;
    mc_registry *registry;
    const mc_registered *model; /* in that; NULL unless the route has found one */
    const char *origin;         /* the request's, if --cors-origin names it */
    const char *preflight;      /* for a browser's OPTIONS request, the headers that it asks to send */
    mc_problem problem;         /* for one outside the inference */
    mc_problem_kind cut_for;    /* why the connection was cut, if it was */
    mc_buffer text;             /* the reply's body, when nothing else owns it */
    char id[MC_MAX_REQUEST_ID_BYTES + 1];
    mc_work work;
    mc_inference inference; /* last, because it is not cleared with the rest */
} mc_exchange;

void *mc_exchange_begin(void *unused, const char *target, struct MHD_Connection *handle);
enum MHD_Result mc_exchange_handle(void *unused, struct MHD_Connection *handle, const char *path,
                                   const char *method, const char *version, const char *upload,
                                   size_t *upload_size, void **context);
void mc_exchange_end(void *unused, struct MHD_Connection *handle, void **context,
                     enum MHD_RequestTerminationCode code);

/* Where a problem is kept. Its kind is MC_PROBLEM_NONE while there is none. */
static inline mc_problem *mc_exchange_problem(mc_exchange *exchange) {
    return exchange->has_inference ? &exchange->inference.problem : &exchange->problem;
}

/* Judges the request's line and headers, and sets a problem if they have one. Returns whether the reply must
 * go out at once, without the body being read. In server/http/headers.c. */
bool mc_exchange_read_headers(mc_connection *connection, const char *target, const char *method);

/* Runs the inference, whose body has arrived. Returns true if the pool has taken it, and the connection is
 * suspended; otherwise it is done. In server/http/compute.c. */
bool mc_exchange_compute(mc_connection *connection);

/* Queues the reply: the problem if there is one. In server/http/reply.c, as is the next. */
enum MHD_Result mc_exchange_reply(mc_connection *connection, const char *method);
/* Counts the request, and logs it if asked. `method` may be NULL. */
void mc_exchange_record(mc_connection *connection, const char *method, mc_problem_kind outcome, size_t bytes);
