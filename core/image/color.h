/* Conversions between colour modes, to the same bytes as Pillow's. Private to core/image. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From 1 (grey), 2 (grey and alpha), 3 (RGB) or 4 (RGBA) channels to 1, 3 or 4. Alpha that has no place is
 * dropped, not blended. */
void mc_color_convert(const uint8_t *from, size_t from_channels, uint8_t *to, size_t to_channels,
                      size_t pixels);

/* In place. JPEG files store CMYK inverted, with 255 for no ink. */
void mc_color_inverted_cmyk_to_rgb(uint8_t *row, size_t pixels);

/* In place, on RGBA. */
void mc_color_premultiply(uint8_t *row, size_t pixels);
void mc_color_unpremultiply(uint8_t *row, size_t pixels);
