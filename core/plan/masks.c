#include "core/plan/masks.h"

#include <string.h>

#include "core/base/sizes.h"

size_t mc_mask_room_words(size_t masks, size_t words, size_t samples) {
    return 4 * ((samples + 6) / 4 * words + masks * MC_SLACK);
}

static size_t quad_count(mc_samples samples) {
    return mc_ceil_div(samples.first % 4 + samples.count, 4);
}

static size_t mask_offset(size_t words, mc_samples samples, size_t index) {
    size_t sample = samples.first % 4 + index;
    return sample % 4 * (quad_count(samples) * words + MC_SLACK) + sample / 4 * words;
}

void mc_masks_locate(const uint32_t *out, size_t words, mc_samples samples, const uint8_t **masks) {
    for (size_t i = 0; i < samples.count; i++)
        masks[i] = i < 4 ? (const uint8_t *)(out + mask_offset(words, samples, i)) : masks[i - 4] + 4 * words;
}

size_t mc_mask_words(const mc_dropout *dropout, size_t units) {
    return dropout->kind == MC_DROPOUT_GAUSSIAN ? units : mc_ceil_div(units, 32);
}

static void draw_line(const mc_kernels *kernels, const mc_dropout *dropout, mc_samples samples, uint64_t line,
                      size_t words, uint32_t *out) {
    mc_noise noise = {.seed = samples.seed,
                      .line = line,
                      .site = dropout->site,
                      .first_quad = samples.first / 4,
                      .quads = quad_count(samples),
                      .words = words,
                      .plane = quad_count(samples) * words + MC_SLACK,
                      .rate = dropout->rate,
                      .out = out};
    (dropout->kind == MC_DROPOUT_GAUSSIAN ? kernels->gaussian : kernels->bernoulli)(&noise);
}

/* Packs the coordinates of a line, giving a dynamic axis a fixed 2^20 places. */
static uint64_t line_number(const mc_shape *pattern, const mc_shape *shape, int axes, size_t index) {
    uint64_t number = 0, place = 1;
    for (int axis = axes - 1; axis >= 0; axis--) {
        number += place * (index % (size_t)shape->dims[axis]);
        index /= (size_t)shape->dims[axis];
        place *= pattern->dims[axis] == MC_DYNAMIC ? 1 << 20 : (uint64_t)pattern->dims[axis];
    }
    return number;
}

/* Writes `count` bits after the first `at` of `to`. */
static void append_bits(uint32_t *to, size_t at, const uint32_t *from, size_t count) {
    size_t shift = at % 32, words = mc_ceil_div(count, 32), end = mc_ceil_div(shift + count, 32);
    to += at / 32;
    uint64_t pending = to[0] & (((uint64_t)1 << shift) - 1);
    for (size_t i = 0; i < end; i++, pending >>= 32) {
        pending |= i < words ? (uint64_t)from[i] << shift : 0;
        to[i] = (uint32_t)pending;
    }
}

void mc_masks_draw(const mc_kernels *kernels, const mc_dropout *dropout, const mc_shape *pattern,
                   const mc_shape *shape, mc_samples samples, uint32_t *out, uint32_t *spare) {
    int cut = 0;
    for (int axis = 0; axis < pattern->rank; axis++)
        cut = pattern->dims[axis] == MC_DYNAMIC ? axis : cut;
    size_t lines = mc_shape_span(shape, 0, cut), units = mc_shape_span(shape, cut, shape->rank);
    size_t words = mc_mask_words(dropout, lines * units), line_words = mc_mask_words(dropout, units);
    if (lines == 1) {
        draw_line(kernels, dropout, samples, 0, words, out);
        return;
    }
    size_t line_bits = dropout->kind == MC_DROPOUT_GAUSSIAN ? 32 * units : units;
    for (size_t line = 0; line < lines; line++) {
        draw_line(kernels, dropout, samples, line_number(pattern, shape, cut, line), line_words, spare);
        for (size_t i = 0; i < samples.count; i++)
            append_bits(out + mask_offset(words, samples, i), line * line_bits,
                        spare + mask_offset(line_words, samples, i), line_bits);
    }
}
