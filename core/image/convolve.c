#include "core/image/convolve.h"

#include "core/base/sizes.h"

enum { HALF = 1 << (MC_WEIGHT_BITS - 1), STRIP_BYTES = 1024 };

/* `sum` started from HALF, so this rounds. */
static inline uint8_t to_byte(int32_t sum) {
    int32_t level = sum >> MC_WEIGHT_BITS;
    if (level < 0)
        return 0;
    return level > 255 ? 255 : (uint8_t)level;
}

/* Inlined with a constant `channels`, so that the sums stay in registers. */
__attribute__((always_inline)) static inline void convolve_x(const mc_filter *filter, const uint8_t *row,
                                                             size_t channels, uint8_t *restrict out) {
    for (size_t i = 0; i < filter->outputs; i++) {
        const uint8_t *pixels = row + filter->windows[i].first * channels;
        const int32_t *weights = filter->weights + i * filter->taps;
        int32_t sums[MC_IMAGE_MAX_CHANNELS] = {HALF, HALF, HALF, HALF};
        for (size_t k = 0; k < filter->windows[i].count; k++)
            for (size_t c = 0; c < channels; c++)
                sums[c] += pixels[k * channels + c] * weights[k];
        for (size_t c = 0; c < channels; c++)
            out[i * channels + c] = to_byte(sums[c]);
    }
}

void mc_convolve_x(const mc_filter *filter, const uint8_t *row, size_t channels, uint8_t *out) {
    if (channels == 1)
        convolve_x(filter, row, 1, out);
    else if (channels == 3)
        convolve_x(filter, row, 3, out);
    else
        convolve_x(filter, row, 4, out);
}

void mc_convolve_y(const uint8_t *const *rows, const int32_t *weights, size_t count, size_t bytes,
                   uint8_t *out) {
    for (size_t start = 0; start < bytes; start += STRIP_BYTES) {
        size_t length = mc_size_min(STRIP_BYTES, bytes - start);
        int32_t sums[STRIP_BYTES];
        for (size_t i = 0; i < length; i++)
            sums[i] = HALF;
        for (size_t k = 0; k < count; k++)
            for (size_t i = 0; i < length; i++)
                sums[i] += rows[k][start + i] * weights[k];
        for (size_t i = 0; i < length; i++)
            out[start + i] = to_byte(sums[i]);
    }
}
