/* The inner loops of antialiased resizing: fixed-point weighted sums of bytes. Private to core/image. */
#pragma once

#include "core/image/filter.h"

/* row[pixels][channels] to out[filter->outputs][channels]. */
void mc_convolve_x(const mc_filter *filter, const uint8_t *row, size_t channels, uint8_t *out);

/* rows[count][bytes] and weights[count] to out[bytes]. */
void mc_convolve_y(const uint8_t *const *rows, const int32_t *weights, size_t count, size_t bytes,
                   uint8_t *out);
