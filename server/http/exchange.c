#include "server/http/exchange.h"

#include <string.h>

#include "server/http/workarounds.h"

enum { LARGE_BODY_BYTES = 1 << 20, PROMPT_REFUSALS_A_SWEEP = 100 };

void *mc_exchange_begin(void *unused, const char *target, struct MHD_Connection *handle) {
    (void)unused, (void)target;
    mc_connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    mc_exchange *exchange = &connection->exchange;
    memset(exchange, 0, offsetof(mc_exchange, inference));
    mc_connection_enter(connection, MC_RECEIVING);
    connection->is_used = connection->has_unread = true;
    exchange->start_ns = connection->since_ns;
    exchange->route = MC_ROUTE_OTHER;
    return connection;
}

/* Clients that retry at once would spend on their 503s the processors that accepted requests need. So past a
 * rate, a refusal waits for the next sweep. Returns whether this one does. */
static bool delay_refusal(mc_connection *connection) {
    mc_exchange *exchange = &connection->exchange;
    if (mc_exchange_problem(exchange)->kind != MC_PROBLEM_QUEUE_FULL || exchange->was_delayed ||
        ++connection->loop->refusals <= PROMPT_REFUSALS_A_SWEEP)
        return false;
    exchange->was_delayed = true;
    mc_connection_suspend(connection, MC_DELAYING);
    return true;
}

enum MHD_Result mc_exchange_handle(void *unused, struct MHD_Connection *handle, const char *path,
                                   const char *method, const char *version, const char *upload,
                                   size_t *upload_size, void **context) {
    (void)unused, (void)handle, (void)version;
    mc_connection *connection = *context;
    mc_exchange *exchange = &connection->exchange;
    if (connection->state == MC_CUT)
        return MHD_NO;
    if (connection->state == MC_SENDING)
        mc_workaround_after_resume(connection);
    if (!exchange->has_headers) {
        exchange->has_headers = true;
        exchange->must_close = mc_exchange_read_headers(connection, path, method);
        return exchange->must_close ? mc_exchange_reply(connection, method) : MHD_YES;
    }
    /* The daemon takes no reply in the middle of a body, so after a problem the rest is dropped. */
    mc_inference *inference = &exchange->inference;
    bool is_wanted = exchange->has_inference && inference->stage != MC_STAGE_DONE;
    if (*upload_size) {
        if (is_wanted && mc_inference_receive(inference, upload, *upload_size) != MC_OK)
            mc_inference_conclude(inference);
        connection->loop->saw_upload |= is_wanted && inference->body.size > LARGE_BODY_BYTES;
        *upload_size = 0;
        return MHD_YES;
    }
    connection->has_unread = false;
    bool suspended = (is_wanted && mc_exchange_compute(connection)) || delay_refusal(connection);
    return suspended ? MHD_YES : mc_exchange_reply(connection, method);
}

void mc_exchange_end(void *unused, struct MHD_Connection *handle, void **context,
                     enum MHD_RequestTerminationCode code) {
    (void)unused, (void)handle;
    mc_connection *connection = *context;
    if (!connection)
        return;
    *context = NULL;
    mc_exchange *exchange = &connection->exchange;
    if (!exchange->has_reply) {
        /* The daemon itself answers what is not HTTP. */
        mc_problem_kind outcome = code == MHD_REQUEST_TERMINATED_CLIENT_ABORT ||
                                          code == MHD_REQUEST_TERMINATED_READ_ERROR || !connection->has_unread
                                      ? MC_PROBLEM_CLIENT_GONE
                                      : MC_PROBLEM_BAD_REQUEST;
        mc_exchange_record(connection, NULL, exchange->cut_for ? exchange->cut_for : outcome, 0);
    }
    if (exchange->has_inference)
        mc_inference_free(&exchange->inference);
    mc_problem_reset(&exchange->problem, MC_PROBLEM_NONE);
    mc_buffer_free(&exchange->text);
    mc_registry_release(exchange->registry);
    mc_connection_enter(connection, MC_IDLE);
}
