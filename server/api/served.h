/* A model with its calibration and the documents that describe it. It never changes; a reload makes another.
 * Each request holds the one that it began with, and the last holder frees it. Thread-safe. */
#pragma once

#include <stdatomic.h>

#include "config/load.h"
#include "core/answer/answer.h"

typedef struct {
    mc_loaded loaded;
    const mc_model_info *info;
    const char *name;
    size_t label_bytes; /* the longest class name, as JSON */
    /* Every field that some request can get, with its name in a flat list. */
    mc_answer_field *fields;
    mc_names field_names;
    const mc_request_limits *limits;
    double timeout_s; /* of a request */
    mc_parameters defaults;
    mc_buffer description, metadata, openapi; /* the bodies of /model, /v2/models/NAME and /openapi.json */
    _Alignas(64) atomic_size_t holders;
} mc_served;

/* The caller is the first holder. The settings must outlive it. */
mc_status mc_served_load(const mc_settings *settings, mc_served **result, mc_error *error);
mc_served *mc_served_hold(mc_served *served);
/* Takes NULL too. */
void mc_served_release(mc_served *served);
