#include "core/image/map.h"

#include <criterion/criterion.h>
#include <png.h>
#include <stdlib.h>

enum { HEIGHT = 13, WIDTH = 19, PIXELS = HEIGHT * WIDTH };

static mc_buffer write_stripes(size_t levels, const mc_color *palette) {
    uint8_t values[PIXELS];
    for (size_t i = 0; i < PIXELS; i++)
        values[i] = (uint8_t)(i * 7 % levels);
    mc_buffer file = {0};
    mc_error error;
    cr_assert_eq(mc_map_write_png(values, HEIGHT, WIDTH, palette, levels, &file, &error), MC_OK);
    return file;
}

static void check_round_trip(size_t levels, const mc_color *palette, unsigned bits) {
    mc_buffer file = write_stripes(levels, palette);
    mc_label_map map;
    mc_error error;
    cr_assert_eq(mc_map_read_png(file.data, file.size, &map, &error), MC_OK, "%s", error.message);
    cr_assert(map.height == HEIGHT && map.width == WIDTH && map.bits == bits);
    for (size_t i = 0; i < PIXELS; i++)
        cr_assert_eq(map.labels[i], i * 7 % levels);
    free(map.labels);
    mc_buffer_free(&file);
}

Test(image_map, keeps_levels_and_indices) {
    const mc_color palette[21] = {{9, 8, 7}, {200, 0, 0}};
    check_round_trip(256, NULL, 8);
    check_round_trip(2, palette, 1);
    check_round_trip(4, palette, 2);
    check_round_trip(16, palette, 4);
    check_round_trip(21, palette, 8);
}

Test(image_map, refuses_every_truncation_and_changed_byte) {
    mc_buffer file = write_stripes(256, NULL);
    mc_label_map map;
    mc_error error;
    for (size_t i = 0; i < file.size; i++) {
        cr_assert_eq(mc_map_read_png(file.data, i, &map, &error), MC_INVALID, "cut at %zu", i);
        file.data[i] ^= 1;
        cr_assert_eq(mc_map_read_png(file.data, file.size, &map, &error), MC_INVALID, "byte %zu", i);
        file.data[i] ^= 1;
    }
    mc_buffer_free(&file);
}

static mc_status read_two_pixels(png_uint_32 format, const void *pixels, uint16_t labels[2]) {
    png_image image = {.version = PNG_IMAGE_VERSION, .width = 2, .height = 1, .format = format};
    char file[512];
    png_alloc_size_t size = sizeof file;
    cr_assert(png_image_write_to_memory(&image, file, &size, 0, pixels, 0, NULL));
    mc_label_map map;
    mc_error error;
    MC_TRY(mc_map_read_png(file, size, &map, &error));
    memcpy(labels, map.labels, 2 * sizeof *labels);
    free(map.labels);
    return MC_OK;
}

Test(image_map, reads_16_bits_and_grey_rgb_but_not_colours) {
    uint16_t labels[2] = {0};
    cr_assert_eq(read_two_pixels(PNG_FORMAT_LINEAR_Y, (uint16_t[]){3, 1000}, labels), MC_OK);
    cr_assert(labels[0] == 3 && labels[1] == 1000);
    cr_assert_eq(read_two_pixels(PNG_FORMAT_RGBA, (uint8_t[]){1, 1, 1, 255, 7, 7, 7, 9}, labels), MC_OK);
    cr_assert(labels[0] == 1 && labels[1] == 7);
    cr_assert_eq(read_two_pixels(PNG_FORMAT_RGB, (uint8_t[]){1, 1, 1, 7, 7, 8}, labels), MC_INVALID);
}
