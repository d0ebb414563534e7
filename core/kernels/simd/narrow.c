#include "core/kernels/simd/narrow.h"

bool KERNEL(narrow)(const mc_product *whole, size_t count, narrow_product *narrow) {
    mc_subset *subset = whole->subset;
    if (count == MC_MAX_SUBSET || 4 * count > 3 * whole->weights->columns)
        return false;
    if (count == 0)
        subset->units[count++] = 0;
    subset->count = count;
    subset->stride = mc_round_up(count, PANEL);
    for (size_t i = count; i < subset->stride; i++)
        subset->units[i] = subset->units[count - 1];
    for (size_t i = 0; i < subset->stride; i++)
        narrow->bias[i] = whole->bias ? whole->bias[subset->units[i]] : 0;
    narrow->weights = *whole->weights;
    narrow->weights.columns = subset->stride;
    narrow->product = *whole;
    narrow->product.weights = &narrow->weights;
    narrow->product.bias = narrow->bias;
    narrow->product.out_stride = subset->stride;
    return true;
}

void KERNEL(pick)(const mc_weights *weights, const uint32_t *units, const float *factors, size_t count,
                  const uint16_t *picked, size_t vectors, vec *packed) {
    for (size_t v = 0; v < vectors; v++, picked += LANES) {
        const float *columns[LANES];
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
            columns[lane] = tile_weights(weights, picked[lane]) + picked[lane] % PANEL;
        }
        const uint16_t *next = v + 1 < vectors ? picked + LANES : picked;
        const float *ahead[2] = {tile_weights(weights, next[LANES / 2]),
                                 tile_weights(weights, next[LANES - 1])};
        for (size_t i = 0; i < count; i++) {
            size_t row = (size_t)units[i] * PANEL;
            __builtin_prefetch(ahead[0] + row);
            __builtin_prefetch(ahead[1] + row);
            vec weight = {0};
            UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
                weight[lane] = columns[lane][row];
            }
            packed[i * vectors + v] = factors ? factors[i] * weight : weight;
        }
    }
}
