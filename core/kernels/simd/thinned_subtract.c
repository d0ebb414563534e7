/* A thinned product as the full product less each sample's dropped terms. */
#include "core/kernels/simd/thinned.h"

/* The units and the tile of the word after this one, whose weights can arrive while the samples are added. */
typedef struct {
    size_t first, count, column;
} upcoming;

INLINE upcoming find_upcoming(const batch *live, size_t word, size_t column, size_t width, size_t columns) {
    enum { CACHED_FLOATS = 64 * 1024 }; /* fewer are still in L2 from the full product */
    size_t first = (word + 1) * WORD;
    if (live->first && live->last && live->count * columns < CACHED_FLOATS)
        return (upcoming){0};
    if (first < live->count)
        return (upcoming){first, mc_size_min(WORD, live->count - first), column};
    return (upcoming){0, column + width < columns ? mc_size_min(WORD, live->count) : 0, column + width};
}

INLINE void subtract_word(size_t vectors, const mc_product *shared, const batch *live, const float *full,
                          size_t word, size_t column, vec *terms, tile_buffer *buffer) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    size_t units = word_units(live, word);
    for (size_t i = 0; i < units; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            terms[i * vectors + v] = load_term(product.weights, live, word * WORD + i, column, v);
        }
    }
    tile_route route =
        route_sums(vectors, &product, column, word, word_count(live), live->first, live->last, buffer);
    if (word == 0 && live->first) {
        route.from = full + column;
        route.from_stride = 0;
    }
    upcoming ahead = find_upcoming(live, word, column, vectors * LANES, product.weights->columns);
    const float *next = tile_weights(product.weights, ahead.count ? ahead.column : 0);
    uint64_t all = word_bits(units);
    for (size_t r = 0; r < product.rows; r++) {
        vec sums[MAX_TILE];
        if (r < ahead.count) // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a live unit
            prefetch_weights(vectors, next + (size_t)live->rows[ahead.first + r] * PANEL,
                             product.weights->panel_stride);
        begin_row(vectors, &route, r, sums);
        for (uint64_t dropped = ~live->kept[word][r] & all; dropped; dropped &= dropped - 1) {
            const vec *term = terms + (size_t)__builtin_ctzll(dropped) * vectors;
            OPAQUE(term);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] -= term[v];
            }
        }
        end_row(vectors, &route, &product, column, r, sums);
    }
}

void KERNEL(thinned_subtract)(const mc_product *product, const batch *live, const float *full) {
    _Alignas(64) vec terms[WORD * MAX_TILE];
    tile_buffer buffer;
    size_t columns = product->weights->columns;
    for (size_t column = 0, vectors; column < columns; column += vectors * LANES) {
        vectors = tile_vectors(columns - column);
        for (size_t word = 0; word < word_count(live); word++)
            WITH_TILE(vectors, subtract_word, product, live, full, word, column, terms, &buffer);
    }
}
