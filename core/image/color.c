#include "core/image/color.h"

#include <stdbool.h>

/* a * b / 255, rounded. */
static uint8_t multiply_levels(unsigned a, unsigned b) {
    return (uint8_t)((a * b + 127) / 255);
}

/* ITU-R 601's 0.299, 0.587 and 0.114, in 16-bit fixed point. */
static uint8_t luma(const uint8_t *rgb) {
    return (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
}

void mc_color_convert(const uint8_t *from, size_t from_channels, uint8_t *to, size_t to_channels,
                      size_t pixels) {
    bool has_color = from_channels >= 3, has_alpha = from_channels % 2 == 0;
    for (size_t i = 0; i < pixels; i++, from += from_channels, to += to_channels) {
        if (to_channels == 1) {
            to[0] = has_color ? luma(from) : from[0];
            continue;
        }
        for (size_t c = 0; c < 3; c++)
            to[c] = from[has_color ? c : 0];
        if (to_channels == 4)
            to[3] = has_alpha ? from[from_channels - 1] : 255;
    }
}

void mc_color_inverted_cmyk_to_rgb(uint8_t *row, size_t pixels) {
    for (size_t i = 0; i < pixels; i++) {
        uint8_t brightness = row[4 * i + 3];
        for (size_t c = 0; c < 3; c++)
            row[3 * i + c] = multiply_levels(row[4 * i + c], brightness);
    }
}

void mc_color_premultiply(uint8_t *row, size_t pixels) {
    for (size_t i = 0; i < pixels; i++, row += 4)
        for (size_t c = 0; c < 3; c++)
            row[c] = multiply_levels(row[c], row[3]);
}

void mc_color_unpremultiply(uint8_t *row, size_t pixels) {
    for (size_t i = 0; i < pixels; i++, row += 4) {
        unsigned alpha = row[3];
        if (alpha == 0)
            continue;
        for (size_t c = 0; c < 3; c++)
            row[c] = row[c] < alpha ? (uint8_t)(255 * row[c] / alpha) : 255;
    }
}
