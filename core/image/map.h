/* Maps, which have one number for each pixel, as PNG files. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <stdint.h>

typedef struct {
    uint8_t red, green, blue;
} mc_color;

/* The colour of a class in every picture. */
mc_color mc_class_color(size_t index);

/* Appends a PNG of values[height][width] to `file`. With a NULL palette the values are grey levels. Otherwise
 * they are indices below `colors`, which is from 1 to 256. */
mc_status mc_map_write_png(const uint8_t *values, size_t height, size_t width, const mc_color *palette,
                           size_t colors, mc_buffer *file, mc_error *error);

typedef struct {
    size_t height, width;
    unsigned bits;    /* of a label in the file: 1, 2, 4, 8 or 16 */
    uint16_t *labels; /* [height][width]; release it with free */
} mc_label_map;

/* Reads a PNG's palette indices or grey levels as they are stored: not scaled, looked up or rotated. Alpha is
 * ignored. An RGB file is read only if every pixel is grey. On failure there is nothing to release. */
mc_status mc_map_read_png(const void *file, size_t size, mc_label_map *map, mc_error *error);
