#include "core/plan/masks.h"

#include <string.h>

#include "core/base/sizes.h"
#include "core/kernels/balance.h"

uint32_t mc_balanced_group_size(const mc_graph *graph) {
    for (const mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++)
        if (node->dropout.kind != MC_DROPOUT_GAUSSIAN &&
            mc_balance_quota(MC_SMALL_GROUP, node->dropout.rate).fraction)
            return MC_LARGE_GROUP;
    return MC_SMALL_GROUP;
}

size_t mc_mask_room_words(uint32_t group_size, size_t masks, size_t words, size_t samples) {
    /* The first sample may be the last of its group. */
    size_t most_groups = mc_ceil_div(group_size - 1 + samples, group_size);
    size_t plane = most_groups * words + masks * MC_SLACK;
    return group_size * plane;
}

static size_t group_count(mc_samples samples) {
    return mc_ceil_div(samples.first % samples.group_size + samples.count, samples.group_size);
}

bool mc_masks_are_shared(mc_samples a, mc_samples b) {
    return a.seed == b.seed && a.group_size == b.group_size &&
           a.first / a.group_size == b.first / b.group_size && group_count(a) == group_count(b);
}

/* A plane has the same sample of each group. */
static size_t plane_words(size_t words, mc_samples samples) {
    return group_count(samples) * words + MC_SLACK;
}

void mc_masks_locate(const uint32_t *out, size_t words, mc_samples samples, const uint8_t **masks) {
    size_t plane = plane_words(words, samples), place = samples.first % samples.group_size;
    for (size_t i = 0; i < samples.count; i++) {
        masks[i] = (const uint8_t *)(out + place * plane);
        if (++place == samples.group_size) {
            place = 0;
            out += words;
        }
    }
}

size_t mc_mask_words(const mc_dropout *dropout, size_t units) {
    return dropout->kind == MC_DROPOUT_GAUSSIAN ? units : mc_ceil_div(units, 32);
}

static void draw_line(const mc_kernels *kernels, const mc_dropout *dropout, mc_samples samples, uint64_t line,
                      size_t words, uint32_t *out) {
    mc_noise noise = {.seed = samples.seed,
                      .line = line,
                      .site = dropout->site,
                      .first_group = samples.first / samples.group_size,
                      .group_size = samples.group_size,
                      .groups = group_count(samples),
                      .words = words,
                      .plane = plane_words(words, samples),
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
                   const mc_shape *shape, mc_samples samples, uint32_t *out, uint32_t *line_masks) {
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
    size_t groups = group_count(samples);
    size_t plane = plane_words(words, samples), line_plane = plane_words(line_words, samples);
    for (size_t line = 0; line < lines; line++) {
        draw_line(kernels, dropout, samples, line_number(pattern, shape, cut, line), line_words, line_masks);
        for (size_t place = 0; place < samples.group_size; place++)
            for (size_t group = 0; group < groups; group++)
                append_bits(out + place * plane + group * words, line * line_bits,
                            line_masks + place * line_plane + group * line_words, line_bits);
    }
}
