/* libpng, set up to read an untrusted file from memory. Private to core/image. */
#pragma once

#include "core/base/error.h"

#include <png.h>
#include <stdint.h>

typedef struct mc_png_reader mc_png_reader;

/* May call libpng, whose errors jump past it: so it owns nothing that `context` does not hold. */
typedef mc_status mc_png_task(mc_png_reader *reader, void *context);

struct mc_png_reader {
    png_structp png;
    png_infop info;
    size_t height, width;
    mc_error *error;

    const uint8_t *unread;
    size_t unread_bytes;
    size_t row_input_bytes; /* compressed bytes read since the last row was finished */
    uint8_t *rows;
};

/* Reads the header, checks the size against the limits, and runs `task`. */
mc_status mc_png_read(const void *file, size_t size, mc_png_task *task, void *context, mc_error *error);

/* For a task that has set its transformations: gives each row to `take`, from the top, and checks the rest of
 * the file. An interlaced image is held whole; any other a row at a time. */
mc_status mc_png_read_rows(mc_png_reader *reader, void (*take)(void *context, size_t y, const uint8_t *row),
                           void *context);
