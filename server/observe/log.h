/* Structured lines on standard error. A thread of the log's own does the writing, so a reader that stalls
 * holds up nothing else: lines wait in a bounded buffer, and past that they are dropped and counted.
 *
 * States:  open, then closing, when the writer empties the buffer and ends.
 * Owners:  any thread appends to the pending lines; the writer takes them all, and then has them to itself.
 * Locks:   one guards the pending lines, and is never held during a write. */
#pragma once

#include <jansson.h>

#include "config/server.h"
#include "core/base/error.h"

typedef enum { MC_LOG_INFO, MC_LOG_WARNING, MC_LOG_ERROR } mc_log_level;

typedef struct mc_log mc_log;

mc_status mc_log_open(const mc_log_settings *settings, mc_log **result, mc_error *error);
/* Gives the pending lines half a second to be written. Other threads may go on logging, to no effect. */
void mc_log_close(mc_log *log);
/* Closes it first. No other thread may be using it. Takes NULL too. */
void mc_log_free(mc_log *log);

/* Releases `fields`, an object or NULL. */
void mc_log_event(mc_log *log, mc_log_level level, const char *event, json_t *fields);
size_t mc_log_dropped_lines(const mc_log *log);
