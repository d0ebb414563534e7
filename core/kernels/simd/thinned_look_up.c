/* A thinned product from tables of the sums of four terms. */
#include "core/kernels/simd/thinned.h"

enum { GROUP = 4 };

/* table[bits] becomes the sum of those of the four terms from `unit` on that `bits` selects. */
INLINE void tabulate(size_t vectors, const mc_weights *weights, const batch *live, size_t unit, size_t column,
                     vec table[16][2]) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        vec terms[4];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            terms[i] = load_term(weights, live, unit + i, column, v);
        }
        vec low[4] = {vsplat(0), terms[0], terms[1], terms[0] + terms[1]};
        vec high[4] = {vsplat(0), terms[2], terms[3], terms[2] + terms[3]};
        UNROLLED for (size_t bits = 0; bits < 16; bits++) {
            if (bits < 4)
                table[bits][v] = low[bits];
            else if (bits % 4 == 0)
                table[bits][v] = high[bits / 4];
            else
                table[bits][v] = low[bits % 4] + high[bits / 4];
        }
    }
}

/* Several samples at once hide the latency of the additions. */
INLINE void look_up_rows(size_t vectors, size_t count, const mc_product *product, const tile_route *route,
                         const uint64_t *masks, const char *tables, size_t nibbles, size_t column,
                         size_t row) {
    enum { ENTRY = 2 * sizeof(vec), TABLE = 16 * ENTRY };
    vec sums[GROUP][2];
    uint64_t kept[GROUP];
    UNROLLED for (size_t r = 0; r < count; r++) {
        kept[r] = masks[row + r];
        __builtin_prefetch(route->to + (row + r + GROUP) * route->to_stride + PANEL - 1, 1);
        begin_row(vectors, route, row + r, sums[r]);
    }
    for (const char *end = tables + nibbles * TABLE; tables < end; tables += (size_t)2 * TABLE) {
        UNROLLED for (size_t i = 0; i < 2 * count; i++) {
            size_t r = i % count, nibble = i / count;
            /* The nibble's value times ENTRY, with its shift folded into the factor. */
            size_t offset = (kept[r] & 15 << 4 * nibble) * (ENTRY >> 4 * nibble);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] += ((const vec *)(tables + nibble * TABLE + offset))[v];
            }
            kept[r] >>= 8 * nibble;
        }
    }
    UNROLLED for (size_t r = 0; r < count; r++) {
        end_row(vectors, route, product, column, row + r, sums[r]);
    }
}

INLINE void look_up_word(size_t vectors, size_t nibbles, const mc_product *shared, const batch *live,
                         size_t word, size_t column, const char *tables, tile_buffer *buffer) {
    const mc_product product = *shared; /* a copy that the stores can't alias */
    const tile_route route =
        route_sums(vectors, &product, column, word, word_count(live), live->first, live->last, buffer);
    size_t r = 0;
    for (; r + GROUP <= product.rows; r += GROUP)
        look_up_rows(vectors, GROUP, &product, &route, live->kept[word], tables, nibbles, column, r);
    for (; r < product.rows; r++)
        look_up_rows(vectors, 1, &product, &route, live->kept[word], tables, nibbles, column, r);
}

INLINE void look_up_panel(size_t vectors, const mc_product *product, const batch *live, size_t padded,
                          size_t column, tile_buffer *buffer) {
    _Alignas(64) vec tables[WORD / 4][16][2];
    for (size_t word = 0; word * WORD < padded; word++) {
        size_t nibbles = mc_size_min(WORD, padded - word * WORD) / 4;
        for (size_t i = 0; i < nibbles; i++)
            tabulate(vectors, product->weights, live, word * WORD + 4 * i, column, tables[i]);
        look_up_word(vectors, nibbles, product, live, word, column, (const char *)tables, buffer);
    }
}

void KERNEL(thinned_look_up)(const mc_product *product, batch *live) {
    size_t padded = mc_size_max(8, mc_round_up(live->count, 8)), columns = product->weights->columns;
    for (size_t unit = live->count; unit < padded; unit++) {
        live->values[unit] = 0;
        live->rows[unit] = 0;
    }
    tile_buffer buffer;
    for (size_t column = 0; column < columns; column += PANEL) {
        if (columns - column > LANES)
            look_up_panel(2, product, live, padded, column, &buffer);
        else
            look_up_panel(1, product, live, padded, column, &buffer);
    }
}
