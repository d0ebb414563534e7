/* Where one served model comes from, and whether its files have changed. A stamp is a hash of what the file
 * system says of a file. For the reloader's thread. */
#pragma once

#include "server/api/registry.h"

typedef struct {
    mc_registered model;
    mc_settings settings; /* the server's, which it borrows, but for `model` under --models */
    char *path;           /* that one, or else NULL */
    char *rival;          /* another path that gives the same name, or NULL */
    bool was_missed;      /* the folder lacked it at the last look */

    uint64_t attempted, seen; /* the stamps of all files together: at the last load, and at the last look */
    uint64_t *stamps; /* of the served model's weight files, and then of its own, when it was loaded */
} mc_model_source;

/* `name` is NULL for the model of the settings themselves. Any other needs its path. NULL without memory. */
mc_model_source *mc_model_source_new(const mc_settings *settings, const char *name);
void mc_model_source_free(mc_model_source *source);
/* Sets the files that its name stands for. `rival` may be NULL. False without memory. */
bool mc_model_source_move(mc_model_source *source, const char *path, const char *rival);

/* Replaces model.served, unless it fails. `is_asked` is false when only the files' change prompts it, with
 * nobody to say that the change is complete. */
mc_status mc_model_source_load(mc_model_source *source, bool is_asked, mc_error *error);

bool mc_model_source_has_changed(const mc_model_source *source);
/* Takes a look: whether the files have changed since the last load, and not since the last look. */
bool mc_model_source_has_settled(mc_model_source *source);
