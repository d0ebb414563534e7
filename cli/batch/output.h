/* A file that is written whole or not at all: the bytes go to a temporary file beside it, which then takes
 * its place. One may be open at a time, because a signal that ends the process must remove it. */
#pragma once

#include <stdio.h>

#include "config/settings.h"
#include "core/base/buffer.h"

/* Start from {0}. */
typedef struct {
    const char *path;
    FILE *stream;
    char *destination; /* NULL when the stream is standard output, a pipe or a device */
} mc_output;

/* NULL or "-" is standard output. Refuses to replace a file that the settings name as an input. Open it
 * before the work, so that a bad path costs nothing, and close it even after a failure. */
mc_status mc_output_open(mc_output *output, const char *path, const mc_settings *settings, mc_error *error);
mc_status mc_output_write(mc_output *output, const mc_buffer *bytes, mc_error *error);
/* Keeps the file if `status`, that of the work, is MC_OK. Returns the first failure. */
mc_status mc_output_close(mc_output *output, mc_status status, mc_error *error);
