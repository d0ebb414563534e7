#include "core/image/map.h"

#include <stdlib.h>

#include "core/image/png_reader.h"

typedef struct {
    mc_label_map *map;
    size_t sample_bytes, pixel_bytes;
    bool is_rgb, has_color;
} label_reader;

static void take_row(void *context, size_t y, const uint8_t *row) {
    label_reader *reader = context;
    size_t width = reader->map->width, sample_bytes = reader->sample_bytes;
    uint16_t *labels = reader->map->labels + y * width;
    for (size_t x = 0; x < width; x++) {
        const uint8_t *pixel = row + x * reader->pixel_bytes;
        labels[x] = sample_bytes == 2 ? (uint16_t)(pixel[0] << 8 | pixel[1]) : pixel[0];
        /* In a grey pixel, (red, green) equals (green, blue). */
        if (reader->is_rgb && memcmp(pixel, pixel + sample_bytes, 2 * sample_bytes) != 0)
            reader->has_color = true;
    }
}

static mc_status read_labels(mc_png_reader *png, void *context) {
    mc_label_map *map = context;
    map->height = png->height;
    map->width = png->width;
    map->bits = png_get_bit_depth(png->png, png->info);
    map->labels = malloc(map->height * map->width * sizeof *map->labels);
    if (!map->labels)
        return mc_fail_memory(png->error);

    size_t channels = png_get_channels(png->png, png->info);
    label_reader reader = {.map = map, .sample_bytes = map->bits == 16 ? 2 : 1, .is_rgb = channels >= 3};
    reader.pixel_bytes = channels * reader.sample_bytes;
    png_set_packing(png->png);
    MC_TRY(mc_png_read_rows(png, take_row, &reader));
    if (reader.has_color)
        return mc_fail(
            png->error, MC_INVALID,
            "the mask holds RGB colours, which don't say what class they stand for; save it as a grey "
            "or palette PNG of class numbers");
    return MC_OK;
}

mc_status mc_map_read_png(const void *file, size_t size, mc_label_map *map, mc_error *error) {
    *map = (mc_label_map){0};
    mc_status status = mc_png_read(file, size, read_labels, map, error);
    if (status != MC_OK) {
        free(map->labels);
        *map = (mc_label_map){0};
    }
    return status;
}
