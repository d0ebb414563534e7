/* Reads a JSON number as the nearest float. It is inline because tensors are made of little else. */
#pragma once

#include <endian.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MC_MAX_POWER_OF_TEN = 64 };
extern const double mc_powers_of_ten[2 * MC_MAX_POWER_OF_TEN + 1];

static inline double mc_power_of_ten(int64_t exponent) {
    return mc_powers_of_ten[exponent + MC_MAX_POWER_OF_TEN];
}

static inline bool mc_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* Eight bytes, the first in the lowest bits. */
static inline uint64_t mc_load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The number whose eight digits are the word's bytes. */
static inline uint64_t mc_word_value(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* Turns a word of text into digits' values, and returns the top bit of each byte that was not a digit. Bytes
 * after the first such byte may be marked falsely. */
static inline uint64_t mc_word_digits(const char *at, uint64_t *word) {
    const uint64_t each_byte = 0x0101010101010101;
    *word = mc_load_word(at) ^ '0' * each_byte;
    return (*word | (*word + (0x80 - 10) * each_byte)) & (0x80 * each_byte);
}

/* Appends a run of digits to `digits`, and returns the run's end. It goes a word at a time, with no branch on
 * where in a word the run ends. */
__attribute__((always_inline)) static inline const char *mc_scan_digits(const char *at, const char *end,
                                                                        uint64_t *digits) {
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    for (; end - at >= 8; at += 8) {
        uint64_t word, others = mc_word_digits(at, &word);
        if (others) {
            unsigned count = (unsigned)__builtin_ctzll(others) / 8;
            *digits = *digits * scales[count] + mc_word_value(word << (56 - 8 * count) << 8);
            return at + count;
        }
        *digits = *digits * 100000000 + mc_word_value(word);
    }
    for (; mc_is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

/* Whether every double within `margin` units in the last place rounds to the same normal float as this. */
static inline bool mc_rounds_surely(double near, uint64_t margin) {
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    const uint64_t middle = 1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    return (bits & (2 * middle - 1)) - (middle - margin) > 2 * margin;
}

/* digits * 10^exponent in double precision is off by under 4 units in the last place. */
static inline bool mc_round_decimal(uint64_t digits, int64_t exponent, float *value) {
    if (exponent < -MC_MAX_POWER_OF_TEN || exponent > MC_MAX_POWER_OF_TEN)
        return false;
    double near = (double)digits * mc_power_of_ten(exponent);
    if (!mc_rounds_surely(near, 4) || near > FLT_MAX || (near < FLT_MIN && digits))
        return false;
    *value = (float)near;
    return true;
}

/* Returns the number's end, or NULL if `text` does not begin with one. The value is infinite when it is too
 * large for a float. *end must be readable, and no part of a number. */
__attribute__((always_inline)) static inline const char *mc_json_scan_float(const char *text, const char *end,
                                                                            float *value) {
    bool negative = *text == '-';
    const char *first = text + negative, *at = first;
    if (!mc_is_digit(*at))
        return NULL;
    uint64_t digits = (uint64_t)(*at++ - '0');
    if (mc_is_digit(*at) && digits)
        at = mc_scan_digits(at, end, &digits);
    int64_t count = at - first, exponent = 0;

    if (*at == '.') {
        const char *fraction = ++at;
        at = mc_scan_digits(at, end, &digits);
        if (at == fraction)
            return NULL;
        exponent = fraction - at;
        count -= exponent;
    }
    if ((*at | 0x20) == 'e') {
        int64_t sign = at[1] == '-' ? -1 : 1, power = 0;
        at += 1 + (at[1] == '-' || at[1] == '+');
        if (!mc_is_digit(*at))
            return NULL;
        for (; mc_is_digit(*at); at++)
            power = power < INT64_MAX / 100 ? power * 10 + (*at - '0') : power;
        exponent += sign * power;
    }

    const int64_t exact_digits = 19; /* what 64 bits hold; leading zeros take no room */
    for (; count > exact_digits && (*first == '0' || *first == '.'); first++)
        count -= *first == '0';
    float size;
    if (exponent == 0 && count < exact_digits)
        size = (float)(int64_t)digits;
    else if (count > exact_digits || !mc_round_decimal(digits, exponent, &size))
        size = strtof(text + negative, NULL);
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits |= (uint32_t)negative << 31; /* a branch here would be a coin toss */
    memcpy(value, &bits, sizeof bits);
    return at;
}
