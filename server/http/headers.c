/* Judges a request by its first line and headers. */
#include <string.h>
#include <strings.h>

#include "server/api/oip.h"
#include "server/http/workarounds.h"

/* A refused body up to this size is read and dropped, which keeps the connection open. */
enum { MODEST_BODY_BYTES = 1 << 20 };

enum {
    LENGTH,
    TRANSFER_ENCODING,
    CONTENT_ENCODING,
    EXPECT,
    AUTHORIZATION,
    API_KEY,
    REQUEST_ID,
    JSON_LENGTH,
    ACCEPT,
    CONTENT_TYPE,
    HEADERS
};

#define NAME(text)                                                                                           \
    { text, sizeof(text) - 1 }
static const struct {
    const char *text;
    size_t length;
} names[HEADERS] = {
    NAME("Content-Length"), NAME("Transfer-Encoding"), NAME("Content-Encoding"), NAME("Expect"),
    NAME("Authorization"),  NAME("X-API-Key"),         NAME("X-Request-Id"),     NAME(MC_OIP_LENGTH_HEADER),
    NAME("Accept"),         NAME("Content-Type"),
};

typedef struct {
    const char *values[HEADERS];
    bool framed_twice, has_spaced_name, is_folded;
    uint64_t body_bytes;
} headers;

static enum MHD_Result note_header(void *context, enum MHD_ValueKind kind, const char *name, size_t length,
                                   const char *value, size_t value_length) {
    (void)kind;
    headers *found = context;
    found->has_spaced_name |= strpbrk(name, " \t") != NULL;
    found->is_folded |= mc_workaround_was_folded(name, value) || memchr(value, '\r', value_length);
    for (int id = 0; id < HEADERS; id++)
        if (length == names[id].length && strcasecmp(name, names[id].text) == 0) {
            found->framed_twice |= id <= TRANSFER_ENCODING && found->values[id];
            found->values[id] = value;
        }
    return MHD_YES;
}

/* The daemon accepts all of these, and a proxy before it may find the body's end somewhere else. */
static mc_status check_framing(headers *found, mc_problem *problem) {
    const char *length = found->values[LENGTH], *encoding = found->values[TRANSFER_ENCODING];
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

static bool has_key(const mc_access *access, const headers *found) {
    const char *authorization = found->values[AUTHORIZATION], *key = found->values[API_KEY],
               scheme[] = "Bearer ";
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0 &&
        mc_access_accepts(access, authorization + strlen(scheme)))
        return true;
    return key && mc_access_accepts(access, key);
}

static mc_status find_route(mc_connection *connection, const char *path, const char *method,
                            const headers *found) {
    mc_exchange *exchange = &connection->exchange;
    mc_problem *problem = &exchange->problem;
    const mc_service *service = connection->loop->service;
    const mc_served *served = exchange->served;
    bool names_served;
    exchange->route = mc_route_find(path, served->name, served->info->version, &names_served);
    const mc_route_info *route = &mc_routes[exchange->route];
    if (route->needs_key && service->access.key_digests.size && !has_key(&service->access, found)) {
        mc_problem_reset(problem, MC_PROBLEM_UNAUTHORIZED);
        return MC_INVALID;
    }
    if (exchange->route == MC_ROUTE_OTHER)
        return mc_refuse(problem, MC_PROBLEM_NOT_FOUND,
                         "there is nothing at %.100s; POST to /predict, or see /openapi.json for every path",
                         path);
    if (!names_served)
        return mc_refuse(problem, MC_PROBLEM_NOT_FOUND,
                         "%.100s names another model; this server has '%s', version %s", path, served->name,
                         served->info->version);
    if (route->computes ? strcmp(method, "POST") != 0
                        : strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return mc_refuse(problem, MC_PROBLEM_WRONG_METHOD, "%s takes %s, not %.20s", route->path,
                         route->computes ? "POST" : "GET", method);
    connection->is_reserve = connection->is_reserve && service->connections > service->max_connections;
    if (route->computes && connection->is_reserve) {
        mc_problem_reset(problem, MC_PROBLEM_CONNECTIONS);
        return MC_INVALID;
    }
    return MC_OK;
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
    if (exchange->is_open_inference)
        return &mc_oip_protocol;
    bool wants_picture = accept && strcasestr(accept, "image/png") && !strcasestr(accept, "/json") &&
                         !strcasestr(accept, "/html");
    return wants_picture ? &mc_picture_protocol : &mc_predict_protocol;
}

static mc_status start_inference(mc_connection *connection, const headers *found) {
    mc_exchange *exchange = &connection->exchange;
    mc_inference *inference = &exchange->inference;
    mc_service *service = connection->loop->service;
    mc_inference_init(inference, choose_protocol(exchange, found->values[ACCEPT]), exchange->served,
                      &service->budget, service->settings->threads);
    exchange->has_inference = true;
    inference->content_type = found->values[CONTENT_TYPE];
    MC_TRY(mc_inference_expect(inference, found->body_bytes));

    const char *encoding = found->values[CONTENT_ENCODING], *json_length = found->values[JSON_LENGTH];
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                         "Content-Encoding is '%.40s'; send the body uncompressed", encoding);
    inference->oip.has_json_bytes = json_length && exchange->is_open_inference;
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
    headers found = {0};
    MHD_get_connection_values_n(connection->handle, MHD_HEADER_KIND, note_header, &found);
    set_id(exchange, found.values[REQUEST_ID], &connection->loop->context->fresh);
    exchange->served = mc_loop_hold_served(connection->loop);
    exchange->is_open_inference = mc_path_is_open_inference(path);
    if (check_framing(&found, &exchange->problem) != MC_OK)
        return true;
    if (find_route(connection, path, method, &found) == MC_OK && mc_routes[exchange->route].computes &&
        start_inference(connection, &found) != MC_OK)
        mc_inference_conclude(&exchange->inference);

    /* A reply that goes out now closes the connection, so it is kept for a body that is better not read. */
    mc_problem_kind kind = mc_exchange_problem(exchange)->kind;
    bool is_unwanted = kind || !exchange->has_inference;
    return kind == MC_PROBLEM_TOO_LARGE || kind == MC_PROBLEM_CONNECTIONS ||
           (is_unwanted && (found.values[EXPECT] || found.values[TRANSFER_ENCODING] ||
                            found.body_bytes > MODEST_BODY_BYTES));
}
