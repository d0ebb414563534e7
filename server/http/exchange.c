#include "server/http/exchange.h"

#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "server/base/clock.h"
#include "server/http/connection.h"

/* With more than this many a thread in the queue, the compute threads need the processors. */
enum { SHORT_QUEUE = 32 };
enum { LARGE_BODY_BYTES = 1 << 20, PROMPT_REFUSALS_A_SWEEP = 100 };
/* About what the daemon spends on each call of the handler. */
#define CALL_US 3.0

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

static void run_inline(mc_loop *loop, mc_inference *inference) {
    const mc_service *service = loop->service;
    size_t short_queue = mc_size_min(SHORT_QUEUE * service->loop_count, service->settings->max_queue / 2);
    if (loop->inline_us <= 0 || mc_pool_waiting(service->pool) > short_queue)
        return;
    int64_t start_ns = mc_now_ns();
    mc_inference_run_cheap(inference, loop->context);
    mc_worker_trim(loop->context->worker, service->budget.thread_scratch_bytes);
    /* Time past the estimate is time in which another thread had the processor. */
    double spent_us = fmin((double)(mc_now_ns() - start_ns) / 1000, inference->cost_us);
    loop->inline_us -= spent_us;
    loop->busy_us += spent_us;
    if (inference->stage == MC_STAGE_DONE)
        mc_count_value(&loop->context->counts, MC_HISTOGRAM_QUEUE_WAIT, 0);
}

static void post_result(void *context) {
    mc_connection *connection = context;
    mc_loop_post(connection->loop, connection);
}

/* Returns whether the pool has taken the request. The result comes back as mail, which this thread reads, so
 * it can't come before the connection is suspended. */
static bool compute(mc_connection *connection) {
    mc_exchange *exchange = &connection->exchange;
    const mc_service *service = connection->loop->service;
    run_inline(connection->loop, &exchange->inference);
    if (exchange->inference.stage == MC_STAGE_DONE)
        return false;
    int64_t now_ns = mc_now_ns();
    exchange->ticket = (mc_ticket){
        .inference = &exchange->inference,
        .submitted_ns = now_ns,
        .deadline_ns = now_ns + mc_to_ns(service->settings->request_timeout_s),
        .finish = post_result,
        .context = connection,
    };
    if (!mc_pool_submit(service->pool, &exchange->ticket)) {
        mc_inference_abandon(&exchange->inference, MC_PROBLEM_QUEUE_FULL);
        mc_inference_conclude(&exchange->inference);
        return false;
    }
    mc_connection_enter(connection, MC_WORKING);
    MHD_suspend_connection(connection->handle);
    return true;
}

/* Clients that retry at once would spend on their 503s the processors that accepted requests need. So past a
 * rate, a refusal waits for the next sweep. Returns whether this one does. */
static bool hold_refusal(mc_connection *connection) {
    mc_exchange *exchange = &connection->exchange;
    if (mc_exchange_problem(exchange)->kind != MC_PROBLEM_QUEUE_FULL || exchange->was_held ||
        ++connection->loop->refusals <= PROMPT_REFUSALS_A_SWEEP)
        return false;
    exchange->was_held = true;
    mc_connection_enter(connection, MC_HELD);
    MHD_suspend_connection(connection->handle);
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
    connection->loop->busy_us += CALL_US;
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
    bool suspended = (is_wanted && compute(connection)) || hold_refusal(connection);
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
    mc_served_release(exchange->served);
    mc_connection_enter(connection, MC_IDLE);
}
