/* Each step is a loop with no branches, which the compiler vectorises. They are separate loops because a
 * processor overlaps short chains of operations far better than long ones. */
#include "core/json/decimals.h"

#include <assert.h>

#include "core/base/sizes.h"
#include "core/json/number.h"

enum { GROUP = 8, FRACTION_BITS = 23, BIAS = 127, DIGITS = 9 };

/* A float is significand * 2^(exponent - BIAS - FRACTION_BITS). Its decimal is digits * 10^power. */
typedef struct {
    int32_t significand[MC_DECIMALS], power[MC_DECIMALS], digits[MC_DECIMALS];
    union {
        uint32_t bits[MC_DECIMALS];
        float values[MC_DECIMALS];
    } above, below;            /* the distances to its neighbours, times 2^FRACTION_BITS */
    double scale[MC_DECIMALS]; /* 10^-power */
} work;

/* The power is that which makes the distance to the nearer neighbour from 1 to 10 units of the digits. */
static void choose_powers(const uint32_t *bits, size_t count, work *own) {
    const int32_t log10_of_2 = 78913; /* in units of 2^-18 */
    for (size_t i = 0; i < count; i++) {
        int32_t field = (int32_t)(bits[i] >> FRACTION_BITS & 0xff);
        int32_t fraction = (int32_t)(bits[i] & ((1U << FRACTION_BITS) - 1));
        int32_t exponent = field + (field == 0) - (field == 0xff);
        int32_t exponent_below = exponent - ((fraction == 0) & (exponent > 1));
        own->significand[i] = fraction + (field ? 1 << FRACTION_BITS : 0);
        own->above.bits[i] = (uint32_t)exponent << FRACTION_BITS;
        own->below.bits[i] = (uint32_t)exponent_below << FRACTION_BITS;
        own->power[i] = (exponent_below - BIAS - FRACTION_BITS) * log10_of_2 >> 18;
    }
    for (size_t i = 0; i < count; i++)
        own->scale[i] = mc_power_of_ten(-own->power[i]);
}

/* As in Giulietti's Schubfach: if a multiple of ten is among the numbers that round to the float, it has the
 * fewest digits, and otherwise the nearest whole number has. Their interval is narrowed by far more than the
 * doubles' error, so the result is right also for a reader that rounds to a double first. */
static void choose_digits(size_t count, work *own) {
    const double margin = 1e-6;
    for (size_t i = 0; i < count; i++) {
        double scale = own->scale[i] / (1 << FRACTION_BITS);
        double above = own->above.values[i] * scale, below = own->below.values[i] * scale;
        double scaled = own->significand[i] * above;
        int32_t too_low = (int32_t)(scaled - below / 2 + margin);
        int32_t ten = (int32_t)((scaled + above / 2 - margin) * 0.1) * 10;
        int32_t nearest = (int32_t)(scaled + 0.5); // NOLINT(*-incorrect-roundings): it is not negative
        own->digits[i] = nearest + ((ten - nearest) & -(ten > too_low));
    }
}

/* Appends `zeros` zeros, which are `factor`, if the digits are then still no more than nine. */
static inline void lengthen(int32_t zeros, uint32_t factor, uint32_t *digits, int32_t *length) {
    bool fits = (int32_t)*digits < (int32_t)(1000000000 / factor);
    *digits *= fits ? factor : 1;
    *length -= fits ? zeros : 0;
}

/* The digits of a number below 10,000, a byte each. The second step divides both halves at once. */
static inline uint32_t four_digits(uint32_t number) {
    uint32_t hundreds = number * 5243 >> 19, pairs = hundreds | (number - 100 * hundreds) << 16;
    uint32_t tens = pairs * 103 >> 10 & 0x000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

static inline int32_t digits_before_zeros(uint32_t word) {
    int32_t bytes = (int32_t)word;
    return (bytes > 0) + (bytes > 0xff) + (bytes > 0xffff) + (bytes > 0xffffff);
}

static void spell(const work *own, size_t count, mc_decimals *restrict out) {
    for (size_t i = 0; i < count; i++) {
        uint32_t digits = (uint32_t)own->digits[i];
        int32_t length = DIGITS;
        lengthen(8, 100000000, &digits, &length);
        lengthen(4, 10000, &digits, &length);
        lengthen(2, 100, &digits, &length);
        lengthen(1, 10, &digits, &length);
        out->last[i] = digits;
        out->whole[i] = length + own->power[i];
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t digits = out->last[i], first = digits / 100000000, leading = digits / 10000;
        out->first[i] = '0' + first;
        out->middle[i] = leading - first * 10000;
        out->last[i] = digits - leading * 10000;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t middle = four_digits(out->middle[i]), last = four_digits(out->last[i]);
        int32_t in_middle = digits_before_zeros(middle), in_last = digits_before_zeros(last);
        out->count[i] = 1 + (last ? 4 + in_last : in_middle);
        out->middle[i] = middle + 0x30303030;
        out->last[i] = last + 0x30303030;
    }
}

#ifdef MC_WIDE
#define FIND_DECIMALS mc_find_decimals_avx2
#else
#define FIND_DECIMALS mc_find_decimals_portable
#endif

void FIND_DECIMALS(const float *values, size_t count, mc_decimals *decimals) {
    assert(count <= MC_DECIMALS);
    uint32_t bits[MC_DECIMALS + GROUP];
    memcpy(bits, values, count * sizeof *bits);
    memset(bits + count, 0, GROUP * sizeof *bits);
    count = mc_round_up(count, GROUP); /* so that no loop has a remainder */
    work own;
    choose_powers(bits, count, &own);
    choose_digits(count, &own);
    spell(&own, count, decimals);
}
