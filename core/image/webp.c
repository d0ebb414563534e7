#include <string.h>
#include <webp/decode.h>

#include "core/image/decoder.h"
#include "core/image/limits.h"

enum {
    RIFF_HEADER_BYTES = 12,
    CHUNK_HEADER_BYTES = 8,
    /* libwebp gives the whole image at once, and holds a lossless one, or alpha, a second time. */
    BYTES_PER_PIXEL = 10,
    TABLE_BYTES = 1 << 20,
};

static const double SECONDS_PER_PIXEL = 10e-9, SECONDS_PER_FILE_BYTE = 40e-9;

static mc_status check(VP8StatusCode code, mc_error *error) {
    if (code == VP8_STATUS_OK)
        return MC_OK;
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return mc_fail_memory(error);
    if (code == VP8_STATUS_NOT_ENOUGH_DATA)
        return mc_fail(error, MC_INVALID, "the WebP file is damaged: it is truncated");
    return mc_fail(error, MC_INVALID, "the WebP file is damaged");
}

static size_t read_length(const uint8_t *bytes) {
    return bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
}

/* A chunk is a name, a length, and data padded to an even length. The whole file is one chunk, which holds
 * the others. EXIF comes after the pixels, so a file that is cut there must not pass for upright. */
static mc_status find_orientation(const uint8_t *file, size_t size, mc_orientation *orientation,
                                  mc_error *error) {
    size_t end = CHUNK_HEADER_BYTES + read_length(file + 4);
    if (end > size)
        return check(VP8_STATUS_NOT_ENOUGH_DATA, error);
    *orientation = (mc_orientation){0};
    for (size_t at = RIFF_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= end;) {
        size_t length = read_length(file + at + 4);
        if (length > end - at - CHUNK_HEADER_BYTES)
            return check(VP8_STATUS_BITSTREAM_ERROR, error);
        if (memcmp(file + at, "EXIF", 4) == 0) {
            *orientation = mc_exif_orientation(file + at + CHUNK_HEADER_BYTES, length);
            break;
        }
        at += CHUNK_HEADER_BYTES + length + length % 2;
    }
    return MC_OK;
}

static mc_status read_header(const uint8_t *file, size_t size, mc_image_header *header, mc_error *error) {
    WebPBitstreamFeatures features;
    MC_TRY(check(WebPGetFeatures(file, size, &features), error));
    if (features.has_animation)
        return mc_fail(error, MC_UNSUPPORTED, "the WebP file is an animation; save one frame as an image");
    header->size = (mc_image_size){(size_t)features.height, (size_t)features.width};
    MC_TRY(mc_image_check_size(header->size.height, header->size.width, error));
    size_t pixels = header->size.height * header->size.width;
    header->decoder_bytes = TABLE_BYTES + BYTES_PER_PIXEL * pixels;
    header->decoder_seconds = SECONDS_PER_PIXEL * (double)pixels + SECONDS_PER_FILE_BYTE * (double)size;
    return find_orientation(file, size, &header->orientation, error);
}

static mc_status decode(const uint8_t *file, size_t size, mc_row_sink *sink, void *context, mc_error *error) {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return mc_fail(error, MC_UNSUPPORTED,
                       "the installed libwebp is not the one that mcdrop was built for");
    MC_TRY(check(WebPGetFeatures(file, size, &config.input), error));
    size_t channels = config.input.has_alpha ? 4 : 3;
    config.output.colorspace = config.input.has_alpha ? MODE_RGBA : MODE_RGB;
    mc_status status = check(WebPDecode(file, size, &config), error);
    if (status == MC_OK) {
        const WebPRGBABuffer *pixels = &config.output.u.RGBA;
        for (ptrdiff_t y = 0; y < config.output.height; y++)
            sink(context, pixels->rgba + y * pixels->stride, channels);
    }
    WebPFreeDecBuffer(&config.output);
    return status;
}

const mc_image_decoder mc_webp_decoder = {"WebP", read_header, decode};
