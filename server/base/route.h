/* The endpoints. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    /* These compute, and take POST. The rest take GET and HEAD, and /ping also POST. */
    MC_ROUTE_PREDICT,
    MC_ROUTE_NAMED_PREDICT,
    MC_ROUTE_V2_INFER,
    MC_ROUTE_V1_PREDICT,
    MC_ROUTE_INVOCATIONS,

    MC_ROUTE_HEALTH,
    MC_ROUTE_READY,
    MC_ROUTE_PING,
    MC_ROUTE_METRICS,
    MC_ROUTE_MODEL,
    MC_ROUTE_MODELS,
    MC_ROUTE_NAMED_MODEL,
    MC_ROUTE_OPENAPI,
    MC_ROUTE_PLAYGROUND,
    MC_ROUTE_V1_MODELS,
    MC_ROUTE_V1_METADATA,
    MC_ROUTE_V1_MODEL,
    MC_ROUTE_V2_SERVER,
    MC_ROUTE_V2_LIVE,
    MC_ROUTE_V2_READY,
    MC_ROUTE_V2_MODEL_READY,
    MC_ROUTE_V2_MODEL,
    MC_ROUTE_OTHER,
    MC_ROUTE_COUNT
} mc_route;

enum { MC_COMPUTING_ROUTES = MC_ROUTE_HEALTH };

static inline bool mc_route_computes(mc_route route) {
    return route < MC_ROUTE_HEALTH;
}

typedef struct {
    const char *path;  /* also its label in metrics and logs */
    bool is_open;      /* it needs no key */
    bool needs_model;  /* the one that its path names, or else the only one */
    bool is_readiness; /* it fails while the server drains */
} mc_route_info;

extern const mc_route_info mc_routes[MC_ROUTE_COUNT];

/* What stands for {name} in a path. It may end with "/versions/" and a version. */
typedef struct {
    const char *text; /* NULL if the route names no model */
    size_t length;
} mc_path_name;

mc_route mc_route_find(const char *path, mc_path_name *name);

/* Each protocol has its own form of error. */
typedef enum { MC_ERRORS_OWN, MC_ERRORS_AS_TEXT, MC_ERRORS_AS_MLFLOW } mc_error_form;
mc_error_form mc_path_error_form(const char *path);
