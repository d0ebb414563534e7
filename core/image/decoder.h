/* What each file format supplies. Private to core/image. */
#pragma once

#include "core/image/exif.h"
#include "core/image/image.h"

typedef struct {
    mc_image_size size; /* as stored, and within the limits */
    mc_orientation orientation;
    size_t decoder_bytes;
    double decoder_seconds;
} mc_image_header;

/* Takes the stored rows in order, each [width][channels] as mc_color_convert reads them. */
typedef void mc_row_sink(void *context, const uint8_t *row, size_t channels);

typedef struct {
    const char *name;
    mc_status (*read_header)(const uint8_t *file, size_t size, mc_image_header *header, mc_error *error);
    /* Only for a file whose header was read. */
    mc_status (*decode)(const uint8_t *file, size_t size, mc_row_sink *sink, void *context, mc_error *error);
} mc_image_decoder;

extern const mc_image_decoder mc_png_decoder, mc_jpeg_decoder, mc_webp_decoder;

/* By the file's first bytes. */
mc_status mc_image_find_decoder(const uint8_t *file, size_t size, const mc_image_decoder **decoder,
                                mc_error *error);
