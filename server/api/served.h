/* A model with its calibration and the documents that describe it. It never changes; a reload makes another.
 * Each registry that lists it holds it, and the last holder frees it. Thread-safe. */
#pragma once

#include <stdatomic.h>

#include "config/load.h"
#include "core/answer/answer.h"

typedef struct {
    mc_loaded loaded;
    const mc_model_info *info;
    char *name;
    size_t label_bytes; /* the longest class name, as JSON */
    /* Every field that some request can get, with its name in a flat list. */
    mc_answer_field *fields;
    mc_names field_names;
    mc_request_limits limits;
    double timeout_s; /* of a request */
    mc_parameters defaults;
    mc_buffer description, metadata; /* the bodies of /model and /v2/models/NAME */
    _Alignas(64) atomic_size_t holders;
} mc_served;

/* The caller is the first holder. */
mc_status mc_served_load(const mc_settings *settings, mc_served **result, mc_error *error);
mc_served *mc_served_hold(mc_served *served);
/* Takes NULL too. */
void mc_served_release(mc_served *served);

/* Writes a reply's JSON and releases it. False without memory, or for NULL. */
bool mc_write_document(mc_buffer *out, json_t *document);
