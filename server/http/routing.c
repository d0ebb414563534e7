/* Decides what a request is for, and whether it is let in. */
#include <string.h>
#include <strings.h>

#include "server/http/headers.h"
#include "server/http/origin.h"

static bool has_key(const mc_access *access, const mc_headers *found) {
    const char *authorization = found->values[MC_HEADER_AUTHORIZATION],
               *key = found->values[MC_HEADER_API_KEY], scheme[] = "Bearer ";
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0 &&
        mc_access_accepts(access, authorization + strlen(scheme)))
        return true;
    return key && mc_access_accepts(access, key);
}

static mc_route find_route(const mc_route_aliases *aliases, const mc_registry *registry, const char *path,
                           const char *method, mc_path_name *name) {
    mc_route route = mc_route_find(path, name);
    bool is_post = strcmp(method, "POST") == 0;
    const char *alias = is_post ? aliases->predict : aliases->health;
    if (!alias || strcmp(path, alias) != 0)
        return route;
    /* The platform's name for the model need not be ours. */
    if (registry->only || !is_post)
        *name = (mc_path_name){0};
    return is_post ? MC_ROUTE_V1_PREDICT : MC_ROUTE_READY;
}

static mc_status refuse_origin(mc_problem *problem, const char *origin) {
    return mc_refuse(problem, MC_PROBLEM_FORBIDDEN,
                     "a page on another origin may not call this server; to allow it, start the server with "
                     "--cors-origin %.200s",
                     origin ? origin : "ORIGIN");
}

/* A browser asks before it sends a key or a content type to another origin, and has no key to ask with. */
static mc_status answer_preflight(mc_exchange *exchange, const mc_headers *found) {
    if (!exchange->origin)
        return refuse_origin(&exchange->problem, found->values[MC_HEADER_ORIGIN]);
    const char *asked = found->values[MC_HEADER_ASKED_HEADERS];
    exchange->preflight = asked && *asked ? asked : "Content-Type";
    return MC_OK;
}

static mc_status check_access(mc_exchange *exchange, const mc_service *service, const mc_headers *found) {
    if (service->access.key_digests.size) {
        if (mc_routes[exchange->route].is_open || has_key(&service->access, found))
            return MC_OK;
        mc_problem_reset(&exchange->problem, MC_PROBLEM_UNAUTHORIZED);
        return MC_INVALID;
    }
    mc_origin_headers from = {found->values[MC_HEADER_ORIGIN], found->values[MC_HEADER_HOST],
                              found->values[MC_HEADER_FETCH_SITE]};
    if (!mc_route_computes(exchange->route) || exchange->origin ||
        mc_origin_is_own(&from, &service->settings->address))
        return MC_OK;
    return refuse_origin(&exchange->problem, from.origin);
}

mc_status mc_exchange_route(mc_connection *connection, const char *path, const char *method,
                            const mc_headers *found) {
    mc_exchange *exchange = &connection->exchange;
    mc_problem *problem = &exchange->problem;
    const mc_service *service = connection->loop->service;
    mc_path_name name;
    exchange->route = find_route(&service->settings->routes, exchange->registry, path, method, &name);
    const char *origin = found->values[MC_HEADER_ORIGIN];
    if (mc_origin_is_listed(&service->settings->access.cors_origins, origin))
        exchange->origin = origin;
    if (origin && found->values[MC_HEADER_ASKED_METHOD] && strcmp(method, "OPTIONS") == 0)
        return answer_preflight(exchange, found);
    MC_TRY(check_access(exchange, service, found));

    const mc_route_info *route = &mc_routes[exchange->route];
    bool computes = mc_route_computes(exchange->route);
    if (exchange->route == MC_ROUTE_OTHER)
        return mc_refuse(problem, MC_PROBLEM_NOT_FOUND,
                         "there is nothing at %.100s; POST to /predict, or see /openapi.json for every path",
                         path);
    bool is_post = strcmp(method, "POST") == 0;
    if (is_post && exchange->route == MC_ROUTE_V1_MODEL && strchr(path, ':'))
        return mc_refuse(problem, MC_PROBLEM_NOT_FOUND, "this server has :predict, and no %.40s",
                         strrchr(path, ':'));
    if (route->needs_model && !(exchange->model = mc_registry_find(exchange->registry, name, problem)))
        return MC_INVALID;
    bool is_get = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    bool takes_post = computes || exchange->route == MC_ROUTE_PING; /* SageMaker asks for both there */
    if (!(is_post && takes_post) && !(is_get && !computes))
        return mc_refuse(problem, MC_PROBLEM_WRONG_METHOD, "%s takes %s, not %.20s", route->path,
                         computes ? "POST" : "GET", method);
    connection->is_reserve = connection->is_reserve && service->connections > service->max_connections;
    if (computes && connection->is_reserve) {
        mc_problem_reset(problem, MC_PROBLEM_CONNECTIONS);
        return MC_INVALID;
    }
    return MC_OK;
}
