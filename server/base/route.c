#include "server/base/route.h"

#include <string.h>

#define MODELS "/v2/models/"

const mc_route_info mc_routes[MC_ROUTE_COUNT] = {
    [MC_ROUTE_PREDICT] = {"/predict", .computes = true, .needs_key = true},
    [MC_ROUTE_INFER] = {MODELS "{name}/infer", .computes = true, .needs_key = true},
    [MC_ROUTE_HEALTH] = {.path = "/health"},
    [MC_ROUTE_READY] = {.path = "/ready"},
    [MC_ROUTE_METRICS] = {"/metrics", .needs_key = true},
    [MC_ROUTE_MODEL] = {"/model", .needs_key = true},
    [MC_ROUTE_OPENAPI] = {"/openapi.json", .needs_key = true},
    [MC_ROUTE_PLAYGROUND] = {.path = "/"},
    [MC_ROUTE_V2_SERVER] = {"/v2", .needs_key = true},
    [MC_ROUTE_V2_LIVE] = {.path = "/v2/health/live"},
    [MC_ROUTE_V2_READY] = {.path = "/v2/health/ready"},
    [MC_ROUTE_V2_MODEL] = {MODELS "{name}", .needs_key = true},
    [MC_ROUTE_V2_MODEL_READY] = {MODELS "{name}/ready", .needs_key = true},
    [MC_ROUTE_OTHER] = {"other", .needs_key = true},
};

static bool skip(const char **path, const char *prefix) {
    bool found = strncmp(*path, prefix, strlen(prefix)) == 0;
    *path += found ? strlen(prefix) : 0;
    return found;
}

/* Skips a segment, and tells whether it was the wanted one. */
static bool skip_segment(const char **path, const char *wanted) {
    bool began = skip(path, wanted);
    size_t rest = strcspn(*path, "/");
    *path += rest;
    return began && rest == 0;
}

/* A slash at the end is optional. */
static bool same_path(const char *path, const char *wanted) {
    return skip(&path, wanted) && (!*path || strcmp(path, "/") == 0);
}

mc_route mc_route_find(const char *path, const char *name, const char *version, bool *names_served) {
    *names_served = true;
    if (!skip(&path, MODELS)) {
        for (mc_route route = 0; route < MC_ROUTE_OTHER; route++)
            if (same_path(path, mc_routes[route].path))
                return route;
        return MC_ROUTE_OTHER;
    }
    *names_served = skip_segment(&path, name);
    if (skip(&path, "/versions/") && !skip_segment(&path, version))
        *names_served = false;
    return same_path(path, "/infer")   ? MC_ROUTE_INFER
           : same_path(path, "/ready") ? MC_ROUTE_V2_MODEL_READY
           : same_path(path, "")       ? MC_ROUTE_V2_MODEL
                                       : MC_ROUTE_OTHER;
}

bool mc_path_is_open_inference(const char *path) {
    return skip(&path, "/v2") && (!*path || *path == '/');
}
