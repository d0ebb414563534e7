#include <string.h>

#include "core/image/decoder.h"
#include "core/image/png_reader.h"

enum { SIGNATURE_BYTES = 8, CHUNK_FRAME_BYTES = 12, ZLIB_BYTES = 64 << 10 };

static const double SECONDS_PER_DECODED_BYTE = 3e-9, SECONDS_PER_FILE_BYTE = 8e-9;

/* libpng reaches a chunk that follows the pixels only by decoding them, so this steps over the chunks itself.
 * Each is a length, a name, the data and a checksum. */
static mc_orientation find_orientation(const uint8_t *file, size_t size) {
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_FRAME_BYTES <= size;) {
        size_t length = png_get_uint_32(file + at);
        const uint8_t *name = file + at + 4, *data = name + 4;
        if (length > size - at - CHUNK_FRAME_BYTES || memcmp(name, "IEND", 4) == 0)
            break;
        if (memcmp(name, "eXIf", 4) == 0)
            return mc_exif_orientation(data, length);
        at += CHUNK_FRAME_BYTES + length;
    }
    return (mc_orientation){0};
}

static mc_status describe(mc_png_reader *reader, void *context) {
    mc_image_header *header = context;
    header->size = (mc_image_size){reader->height, reader->width};
    size_t rgba_row_bytes = 4 * reader->width;
    size_t libpng_row_bytes = 2 * rgba_row_bytes; /* 16 bits; it keeps two such rows */
    bool interlaced = png_get_interlace_type(reader->png, reader->info) != PNG_INTERLACE_NONE;
    size_t rows_held = interlaced ? reader->height : 1;
    header->decoder_bytes = rows_held * rgba_row_bytes + 2 * libpng_row_bytes + ZLIB_BYTES;
    size_t row_bytes = png_get_rowbytes(reader->png, reader->info) + reader->width;
    header->decoder_seconds = SECONDS_PER_DECODED_BYTE * (double)(row_bytes * reader->height);
    return MC_OK;
}

static mc_status read_header(const uint8_t *file, size_t size, mc_image_header *header, mc_error *error) {
    MC_TRY(mc_png_read(file, size, describe, header, error));
    header->decoder_seconds += SECONDS_PER_FILE_BYTE * (double)size;
    header->orientation = find_orientation(file, size);
    return MC_OK;
}

typedef struct {
    mc_row_sink *sink;
    void *context;
    const mc_png_reader *reader;
} row_forwarder;

static void forward_row(void *context, size_t y, const uint8_t *row) {
    (void)y;
    const row_forwarder *forwarder = context;
    forwarder->sink(forwarder->context, row,
                    png_get_channels(forwarder->reader->png, forwarder->reader->info));
}

static mc_status read_pixels(mc_png_reader *reader, void *context) {
    row_forwarder *forwarder = context;
    forwarder->reader = reader;
    png_set_expand(reader->png);   /* a palette to RGB, few bits to 8, a transparent colour to alpha */
    png_set_strip_16(reader->png); /* keeps the high byte, as Pillow does for colour */
    return mc_png_read_rows(reader, forward_row, forwarder);
}

static mc_status decode(const uint8_t *file, size_t size, mc_row_sink *sink, void *context, mc_error *error) {
    return mc_png_read(file, size, read_pixels, &(row_forwarder){.sink = sink, .context = context}, error);
}

const mc_image_decoder mc_png_decoder = {"PNG", read_header, decode};
