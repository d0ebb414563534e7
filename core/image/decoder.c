#include "core/image/decoder.h"

#include <string.h>

#include "core/base/sizes.h"

#define SIGNATURE(at, text) .offset = (at), .bytes = (text), .length = sizeof(text) - 1

/* The formats without a decoder are here so that a refusal can name them. */
static const struct {
    size_t offset, length;
    const char *bytes;
    const mc_image_decoder *decoder;
    const char *refused;
} signatures[] = {
    {SIGNATURE(0, "\x89PNG"), .decoder = &mc_png_decoder},
    {SIGNATURE(0, "\xff\xd8\xff"), .decoder = &mc_jpeg_decoder},
    {SIGNATURE(8, "WEBP"), .decoder = &mc_webp_decoder},
    {SIGNATURE(0, "GIF8"), .refused = "GIF"},
    {SIGNATURE(0, "BM"), .refused = "BMP"},
    {SIGNATURE(0, "II*\0"), .refused = "TIFF"},
    {SIGNATURE(0, "MM\0*"), .refused = "TIFF"},
    {SIGNATURE(0, "II+\0"), .refused = "TIFF"},
    {SIGNATURE(0, "MM\0+"), .refused = "TIFF"},
    {SIGNATURE(4, "ftyphei"), .refused = "HEIC"},
    {SIGNATURE(4, "ftyphev"), .refused = "HEIC"},
    {SIGNATURE(4, "ftypavi"), .refused = "AVIF"},
    {SIGNATURE(4, "ftypmif1"), .refused = "HEIC or AVIF"},
    {SIGNATURE(4, "jP  "), .refused = "JPEG 2000"},
    {SIGNATURE(4, "JXL "), .refused = "JPEG XL"},
    {SIGNATURE(0, "\xff\x0a"), .refused = "JPEG XL"},
    {SIGNATURE(0, "%PDF"), .refused = "PDF"},
    {SIGNATURE(128, "DICM"), .refused = "DICOM"},
};

static mc_status refuse(const char *format, mc_error *error) {
    return mc_fail(error, MC_UNSUPPORTED,
                   "%s files are not supported; convert the image to PNG, JPEG or WebP", format);
}

mc_status mc_image_find_decoder(const uint8_t *file, size_t size, const mc_image_decoder **decoder,
                                mc_error *error) {
    if (size == 0)
        return mc_fail(error, MC_INVALID, "the image file is empty");
    for (size_t i = 0; i < MC_COUNT(signatures); i++) {
        size_t offset = signatures[i].offset, length = signatures[i].length;
        if (size < offset + length || memcmp(file + offset, signatures[i].bytes, length) != 0)
            continue;
        if (!signatures[i].decoder)
            return refuse(signatures[i].refused, error);
        *decoder = signatures[i].decoder;
        return MC_OK;
    }
    /* An XML declaration and comments may come first. */
    if (memmem(file, mc_size_min(size, 1024), "<svg", 4))
        return refuse("SVG", error);
    return mc_fail(error, MC_INVALID, "the data is not a PNG, JPEG or WebP file");
}

bool mc_image_is_file(const void *bytes, size_t size) {
    const mc_image_decoder *decoder;
    mc_error error;
    return mc_image_find_decoder(bytes, size, &decoder, &error) != MC_INVALID;
}
