/* The one EXIF tag that changes a picture. Private to core/image. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* To stand a stored picture upright, mirror it as stated, and then transpose it. {0} changes nothing. */
typedef struct {
    bool mirror_x, mirror_y, transpose;
} mc_orientation;

/* What starts an EXIF block in a JPEG file, and in some PNG and WebP files. */
#define MC_EXIF_PREFIX "Exif\0"

/* A block that has no valid orientation changes nothing, as in Pillow and in browsers. */
mc_orientation mc_exif_orientation(const uint8_t *exif, size_t size);
