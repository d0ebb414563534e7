/* Limits, damage and options. tests/service/test_images.py compares the pixels with Pillow's. */
#include "core/image/image.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <webp/encode.h>
#include <zlib.h>

#include <jpeglib.h>

#include "core/base/sizes.h"
#include "core/image/limits.h"
#include "core/image/map.h"

enum { SIDE = 16, PIXELS = SIDE * SIDE };

static const mc_image_options grey = {.channels = 1, .resize_to = {4, 4}, .scale = {.factor = 1, .std = {1}}};
static mc_error error;
static mc_image_info info;
static uint8_t levels[3 * PIXELS];

static void fill_levels(void) {
    for (size_t i = 0; i < sizeof levels; i++)
        levels[i] = (uint8_t)(i * i / 7);
}

TestSuite(image, .init = fill_levels);

static mc_buffer png_file(size_t height, size_t width) {
    mc_buffer file = {0};
    cr_assert_eq(mc_map_write_png(levels, height, width, NULL, 0, &file, &error), MC_OK);
    return file;
}

/* Progressive if it has more than one scan: then all but the last hold one coefficient each. */
static mc_buffer jpeg_file(int scans, bool arithmetic) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_height = jpeg.image_width = SIDE;
    jpeg.input_components = 1;
    jpeg.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg.arith_code = arithmetic;
    jpeg_scan_info script[DCTSIZE2];
    for (int i = 0; i < scans; i++)
        script[i] = (jpeg_scan_info){.comps_in_scan = 1, .Ss = i, .Se = i == scans - 1 ? DCTSIZE2 - 1 : i};
    jpeg.scan_info = script;
    jpeg.num_scans = scans;
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < SIDE; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){levels + y * SIDE}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (mc_buffer){.data = (char *)data, .size = size};
}

static mc_buffer webp_file(bool lossless) {
    uint8_t *data;
    size_t size = lossless ? WebPEncodeLosslessRGB(levels, SIDE, SIDE, 3 * SIDE, &data)
                           : WebPEncodeRGB(levels, SIDE, SIDE, 3 * SIDE, 80, &data);
    mc_buffer file = {0};
    mc_buffer_append(&file, data, size);
    WebPFree(data);
    return file;
}

static mc_status encode(const mc_buffer *file, size_t size) {
    float tensor[16];
    return mc_image_encode(file->data, size, &grey, tensor, &error);
}

static void put_big_endian(char *at, size_t bytes, size_t value) {
    for (size_t i = 0; i < bytes; i++)
        at[i] = (char)(value >> 8 * (bytes - 1 - i));
}

static mc_status probe_png_declaring(size_t height, size_t width) {
    mc_buffer file = png_file(SIDE, SIDE);
    char *header_chunk = file.data + 12;
    put_big_endian(header_chunk + 4, 4, width);
    put_big_endian(header_chunk + 8, 4, height);
    put_big_endian(header_chunk + 17, 4, crc32(0, (Bytef *)header_chunk, 17));
    mc_status status = mc_image_probe(file.data, file.size, &grey, &info, &error);
    mc_buffer_free(&file);
    return status;
}

static mc_status probe_jpeg_declaring(size_t side, bool progressive) {
    mc_buffer file = jpeg_file(progressive ? 2 : 1, false);
    char *frame = memmem(file.data, file.size, progressive ? "\xff\xc2" : "\xff\xc0", 2);
    put_big_endian(frame + 5, 2, side);
    put_big_endian(frame + 7, 2, side);
    mc_status status = mc_image_probe(file.data, file.size, &grey, &info, &error);
    mc_buffer_free(&file);
    return status;
}

Test(image, refuses_every_truncation) {
    mc_buffer files[] = {png_file(SIDE, SIDE), jpeg_file(1, false), jpeg_file(5, false), webp_file(false),
                         webp_file(true)};
    for (size_t i = 0; i < MC_COUNT(files); i++) {
        cr_assert_eq(encode(&files[i], files[i].size), MC_OK, "%s", error.message);
        for (size_t size = 0; size < files[i].size; size++)
            cr_assert_eq(encode(&files[i], size), MC_INVALID, "file %zu cut at %zu", i, size);
        mc_buffer_free(&files[i]);
    }
}

Test(image, limits_the_declared_size) {
    cr_assert_eq(probe_png_declaring(8192, 8192), MC_OK);
    cr_assert_eq(probe_png_declaring(8192, 8193), MC_TOO_LARGE);
    cr_assert_eq(probe_png_declaring(1, MC_IMAGE_MAX_SIDE), MC_OK);
    cr_assert_eq(probe_png_declaring(1, MC_IMAGE_MAX_SIDE + 1), MC_TOO_LARGE);
    cr_assert_eq(probe_png_declaring(INT32_MAX, INT32_MAX), MC_TOO_LARGE);
    cr_assert_eq(probe_jpeg_declaring(8193, false), MC_TOO_LARGE);

    /* A lossless WebP's height and width, less one, are the 28 bits from byte 21 on. */
    mc_buffer file = webp_file(true);
    memset(file.data + 21, 0xff, 3);
    file.data[24] = 0x0f;
    cr_assert_eq(mc_image_probe(file.data, file.size, &grey, &info, &error), MC_TOO_LARGE);
    mc_buffer_free(&file);
}

Test(image, charges_a_progressive_jpeg_for_its_coefficients) {
    const size_t side = 8000;
    cr_assert_eq(probe_jpeg_declaring(side, false), MC_OK);
    cr_assert_lt(info.working_bytes, 1 << 20);
    cr_assert_eq(probe_jpeg_declaring(side, true), MC_OK);
    cr_assert_gt(info.working_bytes, side * side * sizeof(JCOEF));
}

Test(image, limits_scans_and_refuses_arithmetic_coding) {
    mc_buffer files[] = {jpeg_file(MC_IMAGE_MAX_SCANS, false), jpeg_file(MC_IMAGE_MAX_SCANS + 1, false),
                         jpeg_file(1, true)};
    const mc_status expected[] = {MC_OK, MC_TOO_LARGE, MC_UNSUPPORTED};
    for (size_t i = 0; i < MC_COUNT(files); i++) {
        cr_assert_eq(encode(&files[i], files[i].size), expected[i], "file %zu", i);
        mc_buffer_free(&files[i]);
    }
}

Test(image, refuses_a_shape_that_the_options_cannot_take) {
    mc_buffer file = png_file(1, 700);
    mc_image_options options = {.channels = 1, .shorter_side = 224, .scale = grey.scale};
    cr_assert_eq(mc_image_probe(file.data, file.size, &options, &info, &error), MC_TOO_LARGE);
    options = (mc_image_options){.channels = 1, .crop = {2, 2}, .scale = grey.scale};
    cr_assert_eq(mc_image_probe(file.data, file.size, &options, &info, &error), MC_INVALID);
    mc_buffer_free(&file);
}

Test(image, names_other_formats) {
    const char *starts[][2] = {{"....ftypheic", "HEIC"}, {"<?xml version='1.0'?>\n<svg>", "SVG"}};
    for (size_t i = 0; i < MC_COUNT(starts); i++) {
        cr_assert_eq(mc_image_probe(starts[i][0], strlen(starts[i][0]), &grey, &info, &error),
                     MC_UNSUPPORTED);
        cr_assert(strstr(error.message, starts[i][1]));
    }
}

Test(image, checks_options) {
    mc_pixel_scale imagenet;
    cr_assert_eq(mc_pixel_scale_parse("0-100", &imagenet, &error), MC_INVALID);
    cr_assert_eq(mc_pixel_scale_parse("imagenet", &imagenet, &error), MC_OK);
    cr_assert_eq(mc_image_options_check(&grey, &error), MC_OK);
    const mc_image_options wrong[] = {
        {.channels = 2, .scale = imagenet},
        {.channels = 1, .scale = imagenet},
        {.channels = 1, .scale = {.factor = 1}},
        {.channels = 1, .scale = {.std = {1}}},
        {.channels = 3, .scale = imagenet, .resize_to = {8, 0}},
        {.channels = 3, .scale = imagenet, .resize_to = {8, 8}, .shorter_side = 8},
        {.channels = 3, .scale = imagenet, .shorter_side = 8, .crop = {8, 9}},
        {.channels = 3, .scale = imagenet, .shorter_side = SIZE_MAX},
    };
    for (size_t i = 0; i < MC_COUNT(wrong); i++)
        cr_assert_neq(mc_image_options_check(&wrong[i], &error), MC_OK, "options %zu", i);
}
