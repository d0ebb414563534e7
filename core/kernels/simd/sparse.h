/* What the ways of computing a sparse product share. */
#pragma once

#include "core/kernels/simd/tile.h"

enum { WORD = 32, MAX_WORDS = MC_MAX_LIST / WORD };

/* Which of each row's values first..first+count-1 are live: kept, and not zero. */
typedef struct {
    const mc_sparse *input;
    size_t first, count, words;
    bool last;                              /* among the stretches of this product */
    size_t in_union, per_row;               /* how many are live in any row, and in a row on average */
    uint32_t bits[MC_MAX_ROWS * MAX_WORDS]; /* [row][word] */
    uint32_t in_any[MAX_WORDS];             /* their union */
} live_bits;

/* Each adds the stretch's share to the product. */
void KERNEL(sparse_by_words)(const mc_product *product, const live_bits *live);
void KERNEL(sparse_by_lists)(const mc_product *product, const live_bits *live, void *scratch);
/* The dense loop on the units that any row uses, for whole rows that are one stretch and share a mask. */
void KERNEL(sparse_as_dense)(const mc_product *product, const live_bits *live);
