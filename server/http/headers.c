/* Judges a request by its first line and headers. */
#include <string.h>
#include <strings.h>

#include "server/api/gzip.h"
#include "server/api/oip.h"
#include "server/api/platform.h"
#include "server/http/headers.h"
#include "server/http/workarounds.h"

/* A refused body up to this size is read and dropped, which keeps the connection open. */
enum { MODEST_BODY_BYTES = 1 << 20 };

#define NAME(text)                                                                                           \
    { text, sizeof(text) - 1 }
static const struct {
    const char *text;
    size_t length;
} names[MC_HEADER_COUNT] = {
    [MC_HEADER_LENGTH] = NAME("Content-Length"),
    [MC_HEADER_TRANSFER_ENCODING] = NAME("Transfer-Encoding"),
    [MC_HEADER_CONTENT_ENCODING] = NAME("Content-Encoding"),
    [MC_HEADER_CONTENT_TYPE] = NAME("Content-Type"),
    [MC_HEADER_EXPECT] = NAME("Expect"),
    [MC_HEADER_AUTHORIZATION] = NAME("Authorization"),
    [MC_HEADER_API_KEY] = NAME("X-API-Key"),
    [MC_HEADER_REQUEST_ID] = NAME("X-Request-Id"),
    [MC_HEADER_JSON_LENGTH] = NAME(MC_OIP_LENGTH_HEADER),
    [MC_HEADER_ACCEPT] = NAME("Accept"),
    [MC_HEADER_ACCEPT_ENCODING] = NAME("Accept-Encoding"),
    [MC_HEADER_HOST] = NAME("Host"),
    [MC_HEADER_ORIGIN] = NAME("Origin"),
    [MC_HEADER_FETCH_SITE] = NAME("Sec-Fetch-Site"),
    [MC_HEADER_ASKED_METHOD] = NAME("Access-Control-Request-Method"),
    [MC_HEADER_ASKED_HEADERS] = NAME("Access-Control-Request-Headers"),
};

static enum MHD_Result note_header(void *context, enum MHD_ValueKind kind, const char *name, size_t length,
                                   const char *value, size_t value_length) {
    (void)kind;
    mc_headers *found = context;
    found->has_spaced_name |= strpbrk(name, " \t") != NULL;
    found->is_folded |= mc_workaround_was_folded(name, value) || memchr(value, '\r', value_length);
    for (int id = 0; id < MC_HEADER_COUNT; id++)
        if (length == names[id].length && strcasecmp(name, names[id].text) == 0) {
            found->framed_twice |= id <= MC_HEADER_TRANSFER_ENCODING && found->values[id];
            found->values[id] = value;
        }
    return MHD_YES;
}

/* The daemon accepts all of these, and a proxy before it may find the body's end somewhere else. */
static mc_status check_framing(mc_headers *found, mc_problem *problem) {
    const char *length = found->values[MC_HEADER_LENGTH],
               *encoding = found->values[MC_HEADER_TRANSFER_ENCODING];
    if (found->is_folded)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST, "a header runs over several lines; send it on one");
    if (found->has_spaced_name)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST, "a header has a space before its colon");
    if (found->framed_twice || (length && encoding))
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST,
                         "a request may have one Content-Length or one Transfer-Encoding, and this has more");
    if (encoding && strcasecmp(encoding, "chunked") != 0)
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST,
                         "Transfer-Encoding is '%.40s'; only chunked is understood", encoding);
    if (length && !mc_parse_whole(length, &found->body_bytes))
        return mc_refuse(problem, MC_PROBLEM_BAD_REQUEST,
                         "Content-Length is '%.40s'; it must be a whole number", length);
    return MC_OK;
}

/* The client's own is kept if it is short and printable. */
static void set_id(mc_exchange *exchange, const char *given, mc_fresh *fresh) {
    size_t length = 0;
    while (given && given[length] >= ' ' && given[length] <= '~')
        length++;
    if (length && length <= MC_MAX_REQUEST_ID_BYTES && !given[length]) {
        memcpy(exchange->id, given, length);
        return;
    }
    uint64_t bits = mc_fresh_bits(fresh);
    for (int digit = 0; digit < 16; digit++, bits >>= 4)
        exchange->id[digit] = "0123456789abcdef"[bits & 15];
}

static enum MHD_Result read_argument(void *context, enum MHD_ValueKind kind, const char *name, size_t length,
                                     const char *value, size_t value_length) {
    (void)kind;
    mc_inference *inference = context;
    value = value ? value : "";
    if (strlen(name) != length || strlen(value) != value_length)
        mc_problem_set(&inference->problem, MC_PROBLEM_INVALID_PARAMETER, "the query has a NUL byte");
    else if (*name || *value)
        mc_parameters_read_query(&inference->parameters, name, value, &inference->problem);
    return inference->problem.kind ? MHD_NO : MHD_YES;
}

/* A picture is for a client that names PNG, and neither JSON nor, as a browser's form does, HTML. */
static const mc_protocol *choose_protocol(const mc_exchange *exchange, const char *accept) {
    if (exchange->route == MC_ROUTE_V2_INFER)
        return &mc_oip_protocol;
    if (exchange->route == MC_ROUTE_V1_PREDICT || exchange->route == MC_ROUTE_INVOCATIONS)
        return &mc_platform_protocol;
    bool wants_picture = accept && strcasestr(accept, "image/png") && !strcasestr(accept, "/json") &&
                         !strcasestr(accept, "/html");
    return wants_picture ? &mc_picture_protocol : &mc_predict_protocol;
}

static mc_status start_inference(mc_connection *connection, const char *path, const mc_headers *found) {
    mc_exchange *exchange = &connection->exchange;
    mc_inference *inference = &exchange->inference;
    mc_service *service = connection->loop->service;
    mc_inference_init(inference, choose_protocol(exchange, found->values[MC_HEADER_ACCEPT]), exchange->model,
                      &service->budget, service->settings->threads);
    exchange->has_inference = true;
    inference->content_type = found->values[MC_HEADER_CONTENT_TYPE];
    MC_TRY(mc_inference_expect(inference, found->body_bytes));
    if (inference->protocol == &mc_platform_protocol) {
        /* The route does not tell, since --predict-route may have claimed /predict or /invocations. */
        inference->platform.is_tensorflow_path = strncmp(path, "/v1/", strlen("/v1/")) == 0;
        MC_TRY(mc_platform_negotiate(inference, found->values[MC_HEADER_ACCEPT]));
    }

    const char *encoding = found->values[MC_HEADER_CONTENT_ENCODING],
               *json_length = found->values[MC_HEADER_JSON_LENGTH];
    inference->may_compress = mc_gzip_is_accepted(found->values[MC_HEADER_ACCEPT_ENCODING]);
    inference->is_compressed = encoding && strcasecmp(encoding, "identity") != 0;
    if (inference->is_compressed && !mc_gzip_is_named(encoding))
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "Content-Encoding is '%.40s'; send the body with gzip, deflate or neither",
                         encoding);
    inference->oip.has_json_bytes = json_length && exchange->route == MC_ROUTE_V2_INFER;
    if (inference->oip.has_json_bytes && !mc_parse_whole(json_length, &inference->oip.json_bytes))
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         MC_OIP_LENGTH_HEADER " is '%.40s'; it must be a whole number", json_length);
    MHD_get_connection_values_n(connection->handle, MHD_GET_ARGUMENT_KIND, read_argument, inference);
    return inference->problem.kind ? MC_INVALID : MC_OK;
}

/* A client that takes the server for a proxy sends a whole URL, which RFC 9112 says must be accepted. */
static const char *path_of(const char *target) {
    if (strncasecmp(target, "http://", strlen("http://")) != 0 &&
        strncasecmp(target, "https://", strlen("https://")) != 0)
        return target;
    const char *path = strchr(strstr(target, "//") + 2, '/');
    return path ? path : "/";
}

bool mc_exchange_read_headers(mc_connection *connection, const char *target, const char *method) {
    const char *path = path_of(target);
    mc_exchange *exchange = &connection->exchange;
    mc_headers found = {0};
    MHD_get_connection_values_n(connection->handle, MHD_HEADER_KIND, note_header, &found);
    set_id(exchange, found.values[MC_HEADER_REQUEST_ID], &connection->loop->context->fresh);
    exchange->registry = mc_loop_hold_registry(connection->loop);
    exchange->error_form = mc_path_error_form(path);
    if (check_framing(&found, &exchange->problem) != MC_OK)
        return true;
    if (mc_exchange_route(connection, path, method, &found) == MC_OK && mc_route_computes(exchange->route) &&
        !exchange->preflight && start_inference(connection, path, &found) != MC_OK)
        mc_inference_conclude(&exchange->inference);

    /* A reply that goes out now closes the connection, so it is kept for a body that is better not read. */
    mc_problem_kind kind = mc_exchange_problem(exchange)->kind;
    bool is_unwanted = kind || !exchange->has_inference;
    return kind == MC_PROBLEM_TOO_LARGE || kind == MC_PROBLEM_CONNECTIONS ||
           (is_unwanted && (found.values[MC_HEADER_EXPECT] || found.values[MC_HEADER_TRANSFER_ENCODING] ||
                            found.body_bytes > MODEST_BODY_BYTES));
}
