/* A block of samples of one output, on its way from the network through the link into statistics. */
#pragma once

#include "core/heads/accumulator.h"

typedef struct {
    mc_output_layout layout;
    const mc_kernels *kernels;
    const float *rows; /* [count][positions][width], from the network */
    size_t count;
    void *scratch; /* mc_block_scratch_bytes, on a cache line */
} mc_block;

/* For up to `rows` rows. */
size_t mc_block_scratch_bytes(mc_output_layout layout, size_t rows);

/* Call it before the others. The rows are all finite. */
void mc_block_open(const mc_block *block);

/* Writes the first `entries` entries of each position of some rows, as [count][positions][entries]. */
void mc_block_copy(const mc_block *block, size_t first, size_t count, size_t entries, float *out);

/* The same for their mean, as [positions][entries]. */
void mc_block_average(const mc_block *block, size_t first, size_t count, size_t entries, float *out);

void mc_block_accumulate(const mc_block *block, size_t first, size_t count,
                         const mc_accumulator *accumulator);
