/* Structured lines on standard error. Thread-safe: each line is one write. */
#pragma once

#include <jansson.h>

#include "config/settings.h"

typedef enum { MC_LOG_INFO, MC_LOG_WARNING, MC_LOG_ERROR } mc_log_level;

typedef struct {
    mc_log_level least;
    bool json;
} mc_log;

mc_log mc_log_open(const mc_settings *settings);
/* Releases `fields`, an object or NULL. */
void mc_log_event(const mc_log *log, mc_log_level level, const char *event, json_t *fields);
