/* The product of rows that are mostly zeros: find each row's live units, and add only their weight rows. */
#include "core/kernels/simd/sparse.h"

static void find_bits(live_bits *live, size_t rows) {
    const mc_sparse *input = live->input;
    size_t first = live->first, words = live->words, total = 0;
    uint32_t *bits = live->bits, in_any[MAX_WORDS] = {0};
    uint32_t last_word = UINT32_MAX >> (words * WORD - live->count);
    for (size_t r = 0; r < rows; r++, bits += words) {
        const float *x = input->rows[r] + first;
        mc_row_mask mask = input->masks[r];
        for (size_t word = 0; word < words; word++) {
            uint32_t found = nonzero_word(x + word * WORD);
            if (mask.bits)
                found &= (uint32_t)load_bits(mask.bits, mask.first + first + word * WORD);
            in_any[word] |= bits[word] = word + 1 < words ? found : found & last_word;
            total += (size_t)__builtin_popcount(bits[word]);
        }
    }
    memcpy(live->in_any, in_any, sizeof in_any);
    live->per_row = total / mc_size_max(1, rows);
    live->in_union = 0;
    for (size_t word = 0; word < words; word++)
        live->in_union += (size_t)__builtin_popcount(in_any[word]);
}

/* Rows with one mask, such as the positions of an image under channel dropout, skip the same units. If two
 * thirds of the rest are live too, the dense loop over those is fastest. */
static bool suits_dense(const live_bits *live, size_t rows) {
    const mc_row_mask *masks = live->input->masks;
    if (live->first > 0 || !live->last || rows < 4 || 3 * live->per_row < 2 * live->in_union)
        return false;
    for (size_t r = 1; r < rows; r++)
        if (masks[r].bits != masks[0].bits || masks[r].first != masks[0].first)
            return false;
    return true;
}

/* Packing pays if each unit is used a few times, and a word if it is well filled. */
static bool suits_words(const live_bits *live, size_t rows) {
    return rows * live->per_row >= 6 * live->in_union &&
           (live->in_union <= 64 || 8 * live->per_row >= live->in_union);
}

void KERNEL(sparse)(const mc_product *product, const mc_sparse *input, void *scratch) {
    size_t depth = product->weights->depth, rows = product->rows;
    live_bits live;
    live.input = input;
    for (live.first = 0; live.first < depth; live.first += MC_MAX_LIST) {
        live.count = mc_size_min(MC_MAX_LIST, depth - live.first);
        live.words = mc_ceil_div(live.count, WORD);
        live.last = live.first + live.count == depth;
        find_bits(&live, rows);
        if (suits_dense(&live, rows))
            KERNEL(sparse_as_dense)(product, &live);
        else if (suits_words(&live, rows))
            KERNEL(sparse_by_words)(product, &live);
        else
            KERNEL(sparse_by_lists)(product, &live, scratch);
    }
}

size_t KERNEL(count_nonzero)(const float *x, size_t count) {
    size_t found = 0, i = 0;
    for (; i + WORD < count; i += WORD)
        found += (size_t)__builtin_popcount(nonzero_word(x + i));
    return found + (size_t)__builtin_popcountll(nonzero_word(x + i) & (((uint64_t)1 << (count - i)) - 1));
}
