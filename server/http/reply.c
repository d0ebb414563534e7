/* Turns an exchange's outcome into a response, and records it. */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/embed.h"
#include "core/json/print.h"
#include "server/api/oip.h"
#include "server/api/platform.h"
#include "server/base/clock.h"
#include "server/http/connection.h"
#include "server/http/metrics.h"

MC_EMBED(playground, MC_PLAYGROUND); /* mk/server.mk joins the files of server/playground/ */

#define JSON_TYPE "application/json"
#define PLAYGROUND_POLICY                                                                                    \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; "        \
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/* The bytes last until the exchange ends. */
typedef struct {
    struct MHD_Response *response; /* NULL without memory */
    const char *type;
    size_t size;
} reply;

static reply from_bytes(const char *bytes, size_t size, const char *type) {
    return (reply){MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT), type, size};
}

static reply from_buffer(const mc_buffer *buffer, const char *type) {
    return buffer->failed ? (reply){0} : from_bytes(buffer->data, buffer->size, type);
}

static reply from_json(const char *text) {
    return from_bytes(text, strlen(text), JSON_TYPE);
}

static void add_header(reply *made, const char *name, const char *value) {
    if (made->response && MHD_add_response_header(made->response, name, value) != MHD_YES) {
        MHD_destroy_response(made->response);
        made->response = NULL;
    }
}

static reply from_segments(const mc_segment *segments, size_t count) {
    if (count == 1)
        return from_buffer(&segments->bytes, JSON_TYPE);
    reply made = {.type = JSON_TYPE};
    struct MHD_IoVec *vector = malloc(count * sizeof *vector);
    if (!vector)
        return made;
    for (size_t i = 0; i < count; i++) {
        vector[i] = (struct MHD_IoVec){segments[i].bytes.data, segments[i].bytes.size};
        made.size += segments[i].bytes.size;
    }
    made.response = MHD_create_response_from_iovec(vector, (unsigned)count, NULL, NULL);
    free(vector);
    return made;
}

/* For an answer that has no place for what it takes to replay it. */
static void add_sampling_headers(reply *made, const mc_inference *inference) {
    char digits[MC_INTEGER_DIGITS + 1] = "";
    add_header(made, "X-Seed", mc_write_digits(digits + MC_INTEGER_DIGITS, inference->request.seed));
    add_header(made, "X-Model-Version", inference->served->info->version);
}

static reply from_picture(const mc_inference *inference) {
    const mc_segment *picture = inference->segments;
    reply made = from_buffer(&picture->bytes, "image/png");
    char range[64];
    snprintf(range, sizeof range, "%.9g, %.9g", picture->range.low, picture->range.high);
    add_header(&made, "X-Value-Range", range);
    add_sampling_headers(&made, inference);
    return made;
}

static reply from_inference(const mc_inference *inference) {
    if (inference->protocol == &mc_picture_protocol)
        return from_picture(inference);
    reply made = from_segments(inference->segments, inference->segment_count);
    if (inference->protocol == &mc_platform_protocol)
        add_sampling_headers(&made, inference);
    if (inference->platform.answers_lines)
        made.type = "application/jsonlines";
    if (inference->segments->plain_bytes) {
        add_header(&made, "Content-Encoding", "gzip");
        add_header(&made, "Vary", "Accept-Encoding");
    }
    if (!inference->oip.has_binary_output)
        return made;
    size_t json_bytes = made.size;
    for (size_t i = 0; i < inference->segment_count; i++)
        json_bytes -= inference->segments[i].binary_bytes;
    char digits[MC_INTEGER_DIGITS + 1] = "";
    add_header(&made, MC_OIP_LENGTH_HEADER, mc_write_digits(digits + MC_INTEGER_DIGITS, json_bytes));
    made.type = "application/octet-stream";
    return made;
}

static reply from_problem(mc_exchange *exchange, const mc_problem *problem) {
    mc_problem_write(&exchange->text, problem, exchange->error_form);
    reply made = from_buffer(&exchange->text, JSON_TYPE);
    if (mc_problems[problem->kind].status == MHD_HTTP_SERVICE_UNAVAILABLE)
        add_header(&made, "Retry-After", "1");
    if (problem->kind == MC_PROBLEM_UNAUTHORIZED)
        add_header(&made, "WWW-Authenticate", "Bearer");
    if (problem->kind == MC_PROBLEM_WRONG_METHOD && exchange->route == MC_ROUTE_PING)
        add_header(&made, "Allow", "GET, HEAD, POST");
    else if (problem->kind == MC_PROBLEM_WRONG_METHOD)
        add_header(&made, "Allow", mc_route_computes(exchange->route) ? "POST" : "GET, HEAD");
    return made;
}

static reply from_preflight(const mc_exchange *exchange) {
    reply made = from_bytes("", 0, "text/plain");
    add_header(&made, "Access-Control-Allow-Methods", "GET, HEAD, POST");
    add_header(&made, "Access-Control-Allow-Headers", exchange->preflight);
    add_header(&made, "Access-Control-Max-Age", "600");
    return made;
}

static void add_origin_headers(reply *made, const mc_exchange *exchange, const mc_service *service) {
    if (service->settings->access.cors_origins.count)
        add_header(made, "Vary", "Origin");
    if (!exchange->origin)
        return;
    add_header(made, "Access-Control-Allow-Origin", exchange->origin);
    add_header(made, "Access-Control-Expose-Headers",
               "X-Request-Id, X-Seed, X-Model-Version, X-Value-Range, Retry-After, " MC_OIP_LENGTH_HEADER);
}

static reply from_route(mc_exchange *exchange, const mc_service *service) {
    const mc_registry *registry = exchange->registry;
    const mc_registered *model = exchange->model;
    if (exchange->preflight)
        return from_preflight(exchange);
    switch (exchange->route) {
    case MC_ROUTE_HEALTH:
    case MC_ROUTE_V2_LIVE:
        return from_json("{\"live\":true}\n");
    case MC_ROUTE_READY:
    case MC_ROUTE_PING:
    case MC_ROUTE_V2_READY:
        return from_json("{\"ready\":true}\n");
    case MC_ROUTE_V2_MODEL_READY:
        mc_json_write_new(&exchange->text,
                          json_pack("{sosb}", "name", mc_json_text(model->name), "ready", true));
        return from_buffer(&exchange->text, JSON_TYPE);
    case MC_ROUTE_METRICS:
        mc_metrics_write(&exchange->text, service, registry);
        return from_buffer(&exchange->text, "text/plain; version=0.0.4; charset=utf-8");
    case MC_ROUTE_MODEL:
    case MC_ROUTE_NAMED_MODEL:
        return from_buffer(&model->served->description, JSON_TYPE);
    case MC_ROUTE_MODELS:
        return from_buffer(&registry->list, JSON_TYPE);
    case MC_ROUTE_V1_MODELS:
        return from_buffer(&registry->v1_list, JSON_TYPE);
    case MC_ROUTE_V1_MODEL:
        mc_json_write_new(&exchange->text, mc_platform_status(model->served));
        return from_buffer(&exchange->text, JSON_TYPE);
    case MC_ROUTE_V1_METADATA:
        mc_json_write_new(&exchange->text, mc_platform_metadata(model->served));
        return from_buffer(&exchange->text, JSON_TYPE);
    case MC_ROUTE_OPENAPI:
        return from_buffer(&registry->openapi, JSON_TYPE);
    case MC_ROUTE_V2_MODEL:
        return from_buffer(&model->served->metadata, JSON_TYPE);
    case MC_ROUTE_V2_SERVER:
        return from_json("{\"name\":\"mcdrop\",\"version\":\"" MC_VERSION
                         "\",\"extensions\":[\"binary_tensor_data\"]}\n");
    case MC_ROUTE_PLAYGROUND: {
        reply made = from_bytes(playground, MC_EMBEDDED_SIZE(playground), "text/html; charset=utf-8");
        add_header(&made, "Content-Security-Policy", PLAYGROUND_POLICY);
        add_header(&made, "X-Content-Type-Options", "nosniff");
        return made;
    }
    default:
        return from_inference(&exchange->inference);
    }
}

enum MHD_Result mc_exchange_reply(mc_connection *connection, const char *method) {
    mc_exchange *exchange = &connection->exchange;
    const mc_service *service = connection->loop->service;
    mc_problem *problem = mc_exchange_problem(exchange);
    bool draining = service->phase != MC_SERVING;
    bool asks_readiness = mc_routes[exchange->route].is_readiness && !problem->kind && !exchange->preflight;
    if (asks_readiness && (draining || exchange->registry->served_count == 0))
        mc_problem_reset(problem, draining ? MC_PROBLEM_STOPPING : MC_PROBLEM_NO_MODEL);

    reply made = problem->kind ? from_problem(exchange, problem) : from_route(exchange, service);
    add_header(&made, "Content-Type", made.type);
    add_header(&made, "X-Request-Id", exchange->id);
    add_origin_headers(&made, exchange, service);
    if (draining || connection->is_reserve)
        add_header(&made, "Connection", "close");
    if (!made.response)
        return MHD_NO;
    exchange->has_reply = true;
    mc_connection_enter(connection, MC_SENDING);
    mc_exchange_record(connection, method, problem->kind, made.size);
    enum MHD_Result result =
        MHD_queue_response(connection->handle, mc_problems[problem->kind].status, made.response);
    MHD_destroy_response(made.response);
    return result;
}

static json_t *client_address(int descriptor) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[NI_MAXHOST];
    bool known =
        getpeername(descriptor, (struct sockaddr *)&address, &length) == 0 &&
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0;
    return known ? json_string(host) : NULL;
}

/* The path, the query and the problem's message are left out: any of them may hold an input or a key. */
void mc_exchange_record(mc_connection *connection, const char *method, mc_problem_kind outcome,
                        size_t bytes) {
    const mc_exchange *exchange = &connection->exchange;
    const mc_service *service = connection->loop->service;
    double seconds = mc_to_seconds(mc_now_ns() - exchange->start_ns);
    mc_thread_context *thread = connection->loop->context;
    const mc_registered *model = exchange->model;
    mc_count_request(model ? &model->counts->threads[thread->index] : &thread->counts, exchange->route,
                     outcome, seconds);
    if (!service->settings->log.requests)
        return;
    json_t *fields =
        json_pack("{ss*so*so*sssiss*sfsI}", "request_id", *exchange->id ? exchange->id : NULL, "client",
                  client_address(connection->descriptor), "method",
                  method && strlen(method) <= strlen("OPTIONS") ? mc_json_text(method) : NULL, "route",
                  mc_routes[exchange->route].path, "status", (int)mc_problems[outcome].status, "error",
                  mc_problems[outcome].code, "duration_ms", seconds * 1000, "bytes", (json_int_t)bytes);
    if (model)
        mc_json_put(&fields, "model", mc_json_text(model->name));
    if (exchange->has_inference && !outcome) {
        const mc_request *request = &exchange->inference.request;
        mc_json_put(&fields, "model_version", json_string(exchange->inference.served->info->version));
        mc_json_put(&fields, "inputs", json_integer((json_int_t)request->count));
        mc_json_put(&fields, "samples", json_integer(request->samples));
        mc_json_put(&fields, "seed", json_integer((json_int_t)request->seed));
    }
    mc_log_event(service->log, MC_LOG_INFO, "request", fields);
}
