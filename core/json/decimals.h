/* Finds the shortest decimals that read back as some floats, many at a time. Thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/json/cpu.h"

enum { MC_DECIMALS = 64 };

/* A decimal has nine digits, of which the first is not 0 and the last may be. They are characters, in three
 * words, with the earliest in a word's lowest byte. */
typedef struct {
    uint32_t first[MC_DECIMALS], middle[MC_DECIMALS], last[MC_DECIMALS];
    int32_t count[MC_DECIMALS]; /* of the digits, without the zeros at their end */
    int32_t whole[MC_DECIMALS]; /* digits before the point; if not positive, minus the zeros after it */
} mc_decimals;

/* For up to MC_DECIMALS values, without their signs. What it gives for 0, infinity or NaN means nothing. */
typedef void mc_decimal_finder(const float *values, size_t count, mc_decimals *decimals);

extern mc_decimal_finder mc_find_decimals_portable, mc_find_decimals_avx2;

/* The fastest that this CPU can run. */
static inline mc_decimal_finder *mc_decimal_finder_best(void) {
    return MC_BEST_BUILD(mc_find_decimals);
}
