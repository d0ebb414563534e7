/* What the ways of computing a sparse product share. */
#pragma once

#include "core/kernels/simd/narrow.h"

enum { WORD = 32, MAX_WORDS = MC_MAX_LIST / WORD };

/* Which of each row's values first..first+count-1 are live: kept, and not zero. */
typedef struct {
    const mc_sparse *input;
    size_t first, count, words;
    bool last;          /* among the stretches of this product */
    size_t used, usual; /* how many are live in any row, and in a row on average */
    uint32_t bits[MC_MAX_ROWS * MAX_WORDS], in_any[MAX_WORDS];
} live_bits;

enum { BLOCK = 64, MAX_BLOCKS = MAX_WORDS / 2 };

/* Units that are live in some row. Bit i of bits[r] says whether unit i is in row r. */
typedef struct {
    size_t count;
    uint32_t places[BLOCK], units[BLOCK]; /* in an input row, and among the weights' rows */
    uint64_t bits[MC_MAX_ROWS];
} unit_block;

/* Each adds the stretch's share to the product. */
void KERNEL(sparse_by_words)(const mc_product *product, const live_bits *live);
void KERNEL(sparse_by_lists)(const mc_product *product, const live_bits *live, void *scratch);
/* The dense loop on the units that any row uses, for whole rows that are one stretch and share a mask. */
void KERNEL(sparse_as_dense)(const mc_product *product, const live_bits *live);

/* Lists the columns that may wake in the product's subset, and returns their number, or MC_MAX_SUBSET if it
 * gives up. */
size_t KERNEL(sparse_screen)(const mc_product *product, const live_bits *live, const unit_block *blocks,
                             size_t block_count);
