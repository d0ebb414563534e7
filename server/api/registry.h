/* The models that a server has at one moment. It never changes; a reload publishes another, which shares the
 * models that stayed. Each request holds the one that it began with, and the last holder frees it.
 * Thread-safe. */
#pragma once

#include "server/api/served.h"
#include "server/base/route.h"
#include "server/observe/counts.h"

typedef struct {
    char *name;
    mc_served *served;       /* NULL if it has never loaded */
    char *error;             /* why its last load failed, or NULL */
    mc_model_counts *counts; /* they outlast reloads */
    size_t reloads, failed_reloads;
} mc_registered;

typedef struct {
    bool is_folder; /* from --models, so metrics have a label for the model */
    mc_registered *models;
    size_t count;
    size_t served_count;
    const mc_registered *only;        /* if there is just one, and it is served */
    mc_buffer list, v1_list, openapi; /* the bodies of /models, /v1/models and /openapi.json */
    _Alignas(64) atomic_size_t holders;
} mc_registry;

/* It copies and holds what `models` point to. The caller is its first holder. */
mc_status mc_registry_new(const mc_registered *const *models, size_t count, bool is_folder, bool needs_key,
                          mc_registry **result, mc_error *error);
mc_registry *mc_registry_hold(mc_registry *registry);
/* Takes NULL too. */
void mc_registry_release(mc_registry *registry);

/* The served model with this name, or the only one for no name. Otherwise NULL, and the problem says which
 * there are. */
const mc_registered *mc_registry_find(const mc_registry *registry, mc_path_name name, mc_problem *problem);

/* Frees and releases what it points to. */
void mc_registered_clear(mc_registered *model);
