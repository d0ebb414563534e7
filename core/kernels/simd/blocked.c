/* The product of many rows and weights too large for the caches, as in a transformer.
 *
 * The depth is cut into stretches. For each, the rows are copied into scratch memory, which stays in L2, and
 * every panel of weights then passes over them once, while the next panel arrives from memory. Between
 * stretches the sums wait in the output, so each is added up in the same order as in `dense`. */
#include "core/kernels/simd/tile.h"

enum {
    GROUP = LANES == 16 ? 12 : 6, /* the rows of a tile, which is one panel wide */
    LINE = 16,                    /* floats in a cache line */
};

/* One stretch of one panel. */
typedef struct {
    const float *weights;
    size_t column, length;
    bool first, last;
    const float *upcoming; /* the weights to fetch next, ... */
    size_t fetches;        /* ... this many cache lines for each LINE units */
} panel_pass;

/* Copies units first..first+length-1 of the rows to staged[group][line][GROUP][LINE], so that a tile reads
 * consecutive memory. Rows past the last are zeros. */
static void stage(const mc_sparse *input, size_t rows, size_t first, size_t length, float *staged) {
    size_t lines = mc_ceil_div(length, LINE);
    for (size_t row = 0; row < mc_round_up(rows, GROUP); row++) {
        float *to = staged + (row / GROUP * lines * GROUP + row % GROUP) * LINE;
        for (size_t unit = first; unit < first + length; unit += LINE, to += (size_t)GROUP * LINE) {
            if (row >= rows) {
                memset(to, 0, LINE * sizeof(float));
                continue;
            }
            mc_row_mask mask = input->masks[row];
            if (!mask.bits) {
                memcpy(to, input->rows[row] + unit, LINE * sizeof(float));
                continue;
            }
            uint32_t bits = (uint32_t)load_bits(mask.bits, mask.first + unit);
            UNROLLED for (size_t i = 0; i < LINE; i += LANES) {
                vstore(to + i, vkeep(vload(input->rows[row] + unit + i), bits >> i));
            }
        }
    }
}

INLINE void add_units(size_t height, size_t units, const float *staged, const float *weights, vec *sums) {
    for (size_t k = 0; k < units; k++, weights += PANEL) {
        vec left = vload(weights), right = vload(weights + LANES);
        UNROLLED for (size_t r = 0; r < height; r++) {
            vec value = vsplat(staged[r * LINE + k]);
            sums[2 * r] = vfma(value, left, sums[2 * r]);
            sums[2 * r + 1] = vfma(value, right, sums[2 * r + 1]);
        }
    }
}

/* Computes `height` rows from `row` on, and stores those that exist. */
INLINE void multiply_tile(size_t height, const mc_product *product, panel_pass *pass, const float *staged,
                          size_t row) {
    size_t rows = product->rows - row, stride = product->out_stride;
    float *out = product->out + row * stride + pass->column;
    vec sums[2 * GROUP];
    clear_tile(2 * height, sums);
    UNROLLED for (size_t r = 0; r < height; r++) {
        if (!pass->first && r < rows)
            load_tile(2, out + r * stride, sums + 2 * r);
    }
    const float *weights = pass->weights, *upcoming = pass->upcoming;
    for (size_t done = 0; done < pass->length; done += LINE) {
        for (size_t i = 0; i < pass->fetches; i++, upcoming += LINE)
            __builtin_prefetch(upcoming, 0, 2);
        add_units(height, mc_size_min(LINE, pass->length - done), staged, weights, sums);
        staged += (size_t)GROUP * LINE;
        weights += (size_t)LINE * PANEL;
    }
    pass->upcoming = upcoming;
    const mc_product own = *product; /* a copy that the stores can't alias */
    size_t columns = own.weights->columns - pass->column;
    UNROLLED for (size_t r = 0; r < height; r++) {
        if (r >= rows)
            break;
        if (pass->last)
            finish_tile(2, &own, pass->column, sums + 2 * r);
        store_tile(2, sums + 2 * r, columns, out + r * stride);
    }
}

static void multiply_panel(const mc_product *product, panel_pass pass, const float *staged) {
    size_t group_floats = GROUP * mc_round_up(pass.length, LINE);
    for (size_t row = 0; row < product->rows; row += GROUP, staged += group_floats) {
        size_t left = product->rows - row;
        if (left > 2 * GROUP / 3)
            multiply_tile(GROUP, product, &pass, staged, row);
        else if (left > GROUP / 3)
            multiply_tile(2 * GROUP / 3, product, &pass, staged, row);
        else
            multiply_tile(GROUP / 3, product, &pass, staged, row);
    }
}

void KERNEL(blocked)(const mc_product *product, const mc_sparse *input, float *scratch) {
    const mc_weights *weights = product->weights;
    size_t depth = weights->depth, stretch = mc_blocked_stretch(depth);
    /* The groups share the fetching of the next panel, which has PANEL cache lines for each LINE units. */
    size_t fetches = mc_ceil_div(PANEL, mc_ceil_div(product->rows, GROUP));
    for (size_t first = 0; first < depth; first += stretch) {
        size_t length = mc_size_min(stretch, depth - first);
        stage(input, product->rows, first, length, scratch);
        for (size_t column = 0; column < weights->columns; column += PANEL) {
            panel_pass pass = {.weights = tile_weights(weights, column) + first * PANEL,
                               .column = column,
                               .length = length,
                               .first = first == 0,
                               .last = first + length == depth,
                               .fetches = fetches};
            if (column + PANEL < weights->columns)
                pass.upcoming = pass.weights + weights->panel_stride;
            else
                pass.upcoming = weights->panels + (pass.last ? 0 : (first + length) * PANEL);
            multiply_panel(product, pass, scratch);
        }
    }
}
