#include "core/heads/accumulator.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static size_t value_count(const mc_output_layout *layout) {
    return mc_size_mul(layout->positions, layout->entries);
}

mc_accumulator mc_accumulator_place(mc_output_layout layout, mc_arena *arena) {
    mc_accumulator accumulator = {.layout = layout, .samples = MC_ARENA_NEW(arena, double, 1)};
    accumulator.mean = MC_ARENA_NEW(arena, double, value_count(&layout));
    accumulator.squares = MC_ARENA_NEW(arena, double, value_count(&layout));
    if (layout.link != MC_LINK_IDENTITY)
        accumulator.entropy = MC_ARENA_NEW(arena, double, layout.positions);
    if (mc_link_has_classes(layout.link))
        accumulator.votes = MC_ARENA_NEW(arena, uint32_t, value_count(&layout));
    accumulator.group_size = MC_ARENA_NEW(arena, uint32_t, 1);
    accumulator.group_mean = MC_ARENA_NEW(arena, float, value_count(&layout));
    accumulator.group_squares = MC_ARENA_NEW(arena, float, value_count(&layout));
    return accumulator;
}

void mc_accumulator_clear(const mc_accumulator *accumulator, uint32_t group_size) {
    mc_arena measured = {0};
    mc_accumulator_place(accumulator->layout, &measured);
    memset(accumulator->samples, 0, measured.bytes); /* the arrays follow it */
    *accumulator->group_size = group_size;
}

static void merge_groups(const mc_accumulator *accumulator, const mc_accumulator *later) {
    double groups = *accumulator->samples / *accumulator->group_size;
    double more = floor(*later->samples / *later->group_size);
    assert(groups == floor(groups));
    for (size_t i = 0; more > 0 && i < value_count(&accumulator->layout); i++) {
        double share = more / (groups + more),
               gap = (double)later->group_mean[i] - accumulator->group_mean[i];
        accumulator->group_mean[i] += (float)(gap * share);
        accumulator->group_squares[i] += later->group_squares[i] + (float)(gap * gap * share * groups);
    }
}

void mc_accumulator_merge(const mc_accumulator *accumulator, const mc_accumulator *later) {
    size_t values = value_count(&accumulator->layout);
    assert(values == value_count(&later->layout) && *later->samples > 0);
    for (size_t i = 0; i < values; i++)
        mc_accumulator_fold(accumulator, i, *later->samples, later->mean[i], later->squares[i]);
    if (accumulator->entropy) {
        double share = *later->samples / (*accumulator->samples + *later->samples);
        for (size_t i = 0; i < accumulator->layout.positions; i++)
            accumulator->entropy[i] += (later->entropy[i] - accumulator->entropy[i]) * share;
    }
    if (accumulator->votes)
        for (size_t i = 0; i < values; i++)
            accumulator->votes[i] += later->votes[i];
    if (*accumulator->group_size)
        merge_groups(accumulator, later);
    *accumulator->samples += *later->samples;
}

bool mc_accumulator_moments(const mc_accumulator *accumulator, size_t entries, float *mean, float *std) {
    size_t positions = accumulator->layout.positions;
    bool finite = true;
    for (size_t position = 0; position < positions; position++) {
        for (size_t entry = 0; entry < entries; entry++) {
            size_t from = entry * positions + position;
            *mean++ = (float)accumulator->mean[from];
            *std = (float)sqrt(accumulator->squares[from] / *accumulator->samples);
            finite &= isfinite(*std++) != 0;
        }
    }
    return finite;
}
