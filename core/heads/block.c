/* The kernels work along one long axis. For an output with few positions that is the samples: the link runs
 * once on the whole block, a position at a time. For a map it is the positions: the link runs on one tile of
 * one sample at a time, so that the scratch stays small however large the map is. For a classifier with many
 * classes it is the classes, again a sample at a time. */
#include "core/heads/block.h"

#include <assert.h>

enum {
    TILE_VALUES = 4096, /* of a map, at a time; with their statistics they stay in L2 */
    WIDEST_VECTOR = 16,
    MANY_CLASSES = 64,
};

static bool is_map(const mc_output_layout *layout) {
    return layout->positions >= MC_MAP_POSITIONS;
}

static bool is_wide(const mc_output_layout *layout) {
    return layout->positions == 1 && layout->link == MC_LINK_SOFTMAX && layout->entries >= MANY_CLASSES;
}

static bool goes_by_sample(const mc_output_layout *layout) {
    return is_map(layout) || is_wide(layout);
}

static size_t tile_positions(const mc_output_layout *layout) {
    return mc_round_up(mc_ceil_div(TILE_VALUES, layout->entries), WIDEST_VECTOR);
}

/* A column for each entry, one for the entropies and one for the classes. */
static size_t columns_floats(const mc_output_layout *layout, size_t length) {
    return mc_size_mul(layout->entries + 2, mc_round_up(length, WIDEST_VECTOR));
}

static mc_entry_columns columns_in(float *memory, const mc_output_layout *layout, size_t length) {
    size_t stride = is_wide(layout) ? 1 : mc_round_up(length, WIDEST_VECTOR);
    return (mc_entry_columns){.length = length,
                              .entries = layout->entries,
                              .stride = stride,
                              .values = memory,
                              .entropies = memory + layout->entries * stride,
                              .classes = (int32_t *)(memory + (layout->entries + 1) * stride)};
}

size_t mc_block_scratch_bytes(mc_output_layout layout, size_t rows) {
    if (is_wide(&layout))
        return (layout.entries + 2 + MC_SLACK) * sizeof(float);
    size_t floats = is_map(&layout) ? columns_floats(&layout, tile_positions(&layout))
                                    : mc_size_mul(layout.positions, columns_floats(&layout, rows));
    return mc_size_mul(floats, sizeof(float));
}

/* Where mc_block_open leaves every sample's entries for one position. */
static mc_entry_columns samples_of(const mc_block *block, size_t position) {
    float *memory = (float *)block->scratch + position * columns_floats(&block->layout, block->count);
    return columns_in(memory, &block->layout, block->count);
}

/* Runs the link on the tile of a row that starts at position `first`. */
static mc_entry_columns link_tile(const mc_block *block, size_t row, size_t first) {
    const mc_output_layout *layout = &block->layout;
    size_t length = mc_size_min(tile_positions(layout), layout->positions - first);
    mc_entry_columns tile = columns_in(block->scratch, layout, length);
    const float *x = block->rows + (row * layout->positions + first) * layout->width;
    if (is_wide(layout))
        block->kernels->link_wide(x, &tile);
    else
        block->kernels->link(layout->link, x, layout->width, &tile);
    return tile;
}

void mc_block_open(const mc_block *block) {
    const mc_output_layout *layout = &block->layout;
    if (goes_by_sample(layout))
        return;
    for (size_t position = 0; position < layout->positions; position++) {
        mc_entry_columns samples = samples_of(block, position);
        block->kernels->link(layout->link, block->rows + position * layout->width,
                             layout->positions * layout->width, &samples);
    }
}

/* Where a block's rows go: row i to values[i * row_stride], or with a stride of 0, all added up in one place.
 */
typedef struct {
    float *values;
    size_t row_stride, entries;
    float weight;
} destination;

static void put(const destination *to, size_t row, size_t position, const float *first_entry,
                size_t entry_stride) {
    float *out = to->values + row * to->row_stride + position * to->entries;
    bool adds = to->row_stride == 0 && row > 0;
    for (size_t entry = 0; entry < to->entries; entry++) {
        float value = to->weight * first_entry[entry * entry_stride];
        out[entry] = adds ? out[entry] + value : value;
    }
}

static void put_rows(const mc_block *block, size_t first, size_t count, const destination *to) {
    const mc_output_layout *layout = &block->layout;
    assert(first + count <= block->count && to->entries <= layout->entries);
    if (!goes_by_sample(layout)) {
        for (size_t position = 0; position < layout->positions; position++) {
            mc_entry_columns samples = samples_of(block, position);
            for (size_t row = 0; row < count; row++)
                put(to, row, position, samples.values + first + row, samples.stride);
        }
        return;
    }
    for (size_t row = 0; row < count; row++) {
        for (size_t position = 0; position < layout->positions; position += tile_positions(layout)) {
            mc_entry_columns tile = link_tile(block, first + row, position);
            for (size_t i = 0; i < tile.length; i++)
                put(to, row, position + i, tile.values + i, tile.stride);
        }
    }
}

void mc_block_copy(const mc_block *block, size_t first, size_t count, size_t entries, float *out) {
    put_rows(block, first, count, &(destination){out, block->layout.positions * entries, entries, 1});
}

void mc_block_average(const mc_block *block, size_t first, size_t count, size_t entries, float *out) {
    put_rows(block, first, count, &(destination){out, 0, entries, 1 / (float)count});
}

/* Samples mostly agree, so a run of equal votes is added at once. */
static void add_votes(const int32_t *classes, size_t count, uint32_t *votes, size_t class_stride) {
    for (size_t start = 0, end; start < count; start = end) {
        end = start + 1;
        while (end < count && classes[end] == classes[start])
            end++;
        votes[(size_t)classes[start] * class_stride] += (uint32_t)(end - start);
    }
}

/* Closes each group that these further samples of one entry complete. */
static void close_groups(const mc_accumulator *accumulator, size_t index, const float *values, size_t count) {
    size_t size = *accumulator->group_size, before = (size_t)*accumulator->samples, groups = before / size;
    double total = accumulator->mean[index] * (double)before;
    for (size_t start = 0, end = size - before % size; end <= count; start = end, end += size) {
        double sum = 0;
        for (size_t i = start; i < end; i++)
            sum += values[i];
        total += sum;
        mc_accumulator_close_group(accumulator, index, (double)++groups, total / (double)(before + end));
    }
}

static void accumulate_position(const mc_block *block, size_t position, size_t first, size_t count,
                                const mc_accumulator *accumulator) {
    mc_entry_columns samples = samples_of(block, position);
    size_t positions = block->layout.positions;
    double mean, squares;
    for (size_t entry = 0; entry < samples.entries; entry++) {
        const float *values = samples.values + entry * samples.stride + first;
        if (*accumulator->group_size)
            close_groups(accumulator, entry * positions + position, values, count);
        block->kernels->moments(values, count, &mean, &squares);
        mc_accumulator_fold(accumulator, entry * positions + position, (double)count, mean, squares);
    }
    if (accumulator->entropy) {
        double share = (double)count / (*accumulator->samples + (double)count);
        block->kernels->moments(samples.entropies + first, count, &mean, &squares);
        accumulator->entropy[position] += (mean - accumulator->entropy[position]) * share;
    }
    if (accumulator->votes)
        add_votes(samples.classes + first, count, accumulator->votes + position, positions);
}

static void accumulate_tile(const mc_block *block, size_t position, size_t first, size_t count,
                            const mc_accumulator *accumulator) {
    size_t positions = block->layout.positions;
    for (size_t row = 0; row < count; row++) {
        mc_entry_columns tile = link_tile(block, first + row, position);
        size_t samples = (size_t)*accumulator->samples + row + 1, size = *accumulator->group_size;
        size_t closed_groups = size && samples % size == 0 ? samples / size : 0;
        double share = 1 / (double)samples;
        /* A run of values is contiguous here and in the accumulator: an entry's, or a lone position's. */
        size_t run = positions == 1 ? tile.entries : tile.length, runs = tile.entries * tile.length / run;
        for (size_t entry = 0; entry < runs; entry++) {
            size_t at = entry * positions + position;
            block->kernels->welford(tile.values + entry * tile.stride, run, share, accumulator->mean + at,
                                    accumulator->squares + at);
            for (size_t i = at; closed_groups && i < at + run; i++)
                mc_accumulator_close_group(accumulator, i, (double)closed_groups, accumulator->mean[i]);
        }
        if (accumulator->entropy)
            block->kernels->welford(tile.entropies, tile.length, share, accumulator->entropy + position,
                                    NULL);
        if (accumulator->votes)
            for (size_t i = 0; i < tile.length; i++)
                accumulator->votes[(size_t)tile.classes[i] * positions + position + i]++;
    }
}

void mc_block_accumulate(const mc_block *block, size_t first, size_t count,
                         const mc_accumulator *accumulator) {
    const mc_output_layout *layout = &block->layout;
    assert(first + count <= block->count && layout->positions == accumulator->layout.positions);
    if (goes_by_sample(layout)) {
        for (size_t position = 0; position < layout->positions; position += tile_positions(layout))
            accumulate_tile(block, position, first, count, accumulator);
    } else {
        for (size_t position = 0; position < layout->positions; position++)
            accumulate_position(block, position, first, count, accumulator);
    }
    *accumulator->samples += (double)count;
}
