/* The endpoints. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    MC_ROUTE_PREDICT,
    MC_ROUTE_INFER,
    MC_ROUTE_HEALTH,
    MC_ROUTE_READY,
    MC_ROUTE_METRICS,
    MC_ROUTE_MODEL,
    MC_ROUTE_OPENAPI,
    MC_ROUTE_PLAYGROUND,
    MC_ROUTE_V2_SERVER,
    MC_ROUTE_V2_LIVE,
    MC_ROUTE_V2_READY,
    MC_ROUTE_V2_MODEL,
    MC_ROUTE_V2_MODEL_READY,
    MC_ROUTE_OTHER,
    MC_ROUTE_COUNT
} mc_route;

typedef struct {
    const char *path; /* also its label in metrics and logs */
    bool computes;    /* it takes POST; the rest take GET and HEAD */
    bool needs_key;
} mc_route_info;

extern const mc_route_info mc_routes[MC_ROUTE_COUNT];

/* `names_served` is false when the path is under /v2/models/ and names another model or version. */
mc_route mc_route_find(const char *path, const char *name, const char *version, bool *names_served);
bool mc_path_is_open_inference(const char *path);
