#include "core/data/element.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

bool mc_element_is_number(mc_element type) {
    return type.kind != MC_ELEMENT_BYTES && type.kind != MC_ELEMENT_UNICODE;
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? fraction * 0x1p-24
                                  : (1024 + fraction) * (1 << exponent) * 0x1p-25;
    return bits >> 15 ? -size : size;
}

/* Inlined with a constant `size`, so that the loop over bytes becomes one load. */
static inline __attribute__((always_inline)) double value_of(mc_element type, size_t size,
                                                             const unsigned char *bytes) {
    uint64_t bits = 0;
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes of `bits` come first");
    memcpy(&bits, bytes, size);
    unsigned spare_bits = 64 - 8 * (unsigned)size;
    if (type.big_endian)
        bits = __builtin_bswap64(bits) >> spare_bits;
    if (type.kind == MC_ELEMENT_UNSIGNED)
        return (double)bits;
    if (type.kind == MC_ELEMENT_SIGNED)
        return (double)((int64_t)(bits << spare_bits) >> spare_bits);
    if (size == 2 && type.kind != MC_ELEMENT_BFLOAT)
        return half_value(bits);
    if (size == 2)
        bits <<= 16;
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {bits};
    return size <= 4 ? real.narrow : real.wide;
}

double mc_element_value(mc_element type, const void *element) {
    return value_of(type, type.bytes, element);
}

static inline __attribute__((always_inline)) void convert(mc_element type, size_t size,
                                                          const unsigned char *bytes, size_t count,
                                                          size_t stride, float *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)value_of(type, size, bytes + i * stride * size);
}

static size_t first_not_finite(const float *values, size_t count) {
    int any = 0; /* no early exit, so that the loop is vectorised */
    for (size_t i = 0; i < count; i++)
        any |= !isfinite(values[i]);
    size_t first = any ? 0 : count;
    while (first < count && isfinite(values[first]))
        first++;
    return first;
}

size_t mc_elements_to_floats(mc_element type, const void *elements, size_t count, size_t stride,
                             float *values) {
    const unsigned char *bytes = elements;
    if (stride == 1 && type.kind == MC_ELEMENT_UNSIGNED && type.bytes == 1) {
        for (size_t i = 0; i < count; i++)
            values[i] = bytes[i];
    } else if (stride == 1 && type.kind == MC_ELEMENT_REAL && type.bytes == 4 && !type.big_endian) {
        memcpy(values, bytes, count * sizeof *values);
    } else if (type.bytes == 1) {
        convert(type, 1, bytes, count, stride, values);
    } else if (type.bytes == 2) {
        convert(type, 2, bytes, count, stride, values);
    } else if (type.bytes == 4) {
        convert(type, 4, bytes, count, stride, values);
    } else {
        convert(type, 8, bytes, count, stride, values);
    }
    return type.kind == MC_ELEMENT_REAL ? first_not_finite(values, count) : count;
}
