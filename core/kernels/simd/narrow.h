/* After a ReLU, most units may be 0 in all the samples of an input. A screen proves which, in small integers
 * that are rounded so as never to miss a unit. Only the others are then computed, and written as narrow rows.
 */
#pragma once

#include "core/kernels/simd/tile.h"

/* A product on a subset of another's columns. */
typedef struct {
    mc_product product;
    mc_weights weights; /* only their width is the subset's */
    float bias[MC_MAX_SUBSET];
} narrow_product;

INLINE bool may_screen(const mc_product *product) {
    return product->subset && product->low == 0 && product->high >= 0 && product->rows >= 32 &&
           product->weights->columns >= 128 && product->weights->columns <= UINT16_MAX;
}

/* Takes the first `count` units of the product's subset as those that may wake. Returns false, and leaves the
 * rows whole, if they are too many. */
bool KERNEL(narrow)(const mc_product *whole, size_t count, narrow_product *narrow);

/* Row i of `packed`, `vectors` wide, becomes the `picked` columns of the weights' row units[i], times
 * factors[i] unless that is NULL. */
void KERNEL(pick)(const mc_weights *weights, const uint32_t *units, const float *factors, size_t count,
                  const uint16_t *picked, size_t vectors, vec *packed);
