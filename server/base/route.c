#include "server/base/route.h"

#include <string.h>

#define NAME "{name}"

/* The first that fits is taken, so one that ends with its name comes after the longer ones. */
const mc_route_info mc_routes[MC_ROUTE_COUNT] = {
    [MC_ROUTE_PREDICT] = {"/predict", .needs_model = true},
    [MC_ROUTE_NAMED_PREDICT] = {"/models/" NAME "/predict", .needs_model = true},
    [MC_ROUTE_V2_INFER] = {"/v2/models/" NAME "/infer", .needs_model = true},
    [MC_ROUTE_V1_PREDICT] = {"/v1/models/" NAME ":predict", .needs_model = true},
    [MC_ROUTE_INVOCATIONS] = {"/invocations", .needs_model = true},
    [MC_ROUTE_HEALTH] = {"/health", .is_open = true},
    [MC_ROUTE_READY] = {"/ready", .is_open = true, .is_readiness = true},
    [MC_ROUTE_PING] = {"/ping", .is_open = true, .is_readiness = true},
    [MC_ROUTE_METRICS] = {.path = "/metrics"},
    [MC_ROUTE_MODEL] = {"/model", .needs_model = true},
    [MC_ROUTE_MODELS] = {.path = "/models"},
    [MC_ROUTE_NAMED_MODEL] = {"/models/" NAME, .needs_model = true},
    [MC_ROUTE_OPENAPI] = {.path = "/openapi.json"},
    [MC_ROUTE_PLAYGROUND] = {"/", .is_open = true},
    [MC_ROUTE_V1_MODELS] = {.path = "/v1/models"},
    [MC_ROUTE_V1_METADATA] = {"/v1/models/" NAME "/metadata", .needs_model = true},
    [MC_ROUTE_V1_MODEL] = {"/v1/models/" NAME, .needs_model = true, .is_readiness = true},
    [MC_ROUTE_V2_SERVER] = {.path = "/v2"},
    [MC_ROUTE_V2_LIVE] = {"/v2/health/live", .is_open = true},
    [MC_ROUTE_V2_READY] = {"/v2/health/ready", .is_open = true, .is_readiness = true},
    [MC_ROUTE_V2_MODEL_READY] = {"/v2/models/" NAME "/ready", .needs_model = true, .is_readiness = true},
    [MC_ROUTE_V2_MODEL] = {"/v2/models/" NAME, .needs_model = true},
    [MC_ROUTE_OTHER] = {.path = "other"},
};

static bool fits(const char *path, size_t length, const char *pattern, mc_path_name *name) {
    size_t before = strcspn(pattern, "{");
    if (length < before || memcmp(path, pattern, before) != 0)
        return false;
    if (!pattern[before])
        return length == before;
    const char *ending = pattern + before + strlen(NAME);
    size_t after = strlen(ending);
    if (length <= before + after || memcmp(path + length - after, ending, after) != 0)
        return false;
    *name = (mc_path_name){path + before, length - before - after};
    return true;
}

mc_route mc_route_find(const char *path, mc_path_name *name) {
    size_t length = strlen(path);
    if (length > 1 && path[length - 1] == '/') /* a slash at the end is optional */
        length--;
    *name = (mc_path_name){0};
    mc_route route = 0;
    while (route < MC_ROUTE_OTHER && !fits(path, length, mc_routes[route].path, name))
        route++;
    return route;
}

static bool is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

mc_error_form mc_path_error_form(const char *path) {
    if (is_under(path, "/v1") || is_under(path, "/v2"))
        return MC_ERRORS_AS_TEXT;
    return is_under(path, "/invocations") ? MC_ERRORS_AS_MLFLOW : MC_ERRORS_OWN;
}
