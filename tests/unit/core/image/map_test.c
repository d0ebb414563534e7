#include "core/image/map.h"

#include <criterion/criterion.h>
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
