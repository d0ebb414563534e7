/* One unit's mask at a time, in the plainest way. */
#include <Random123/threefry.h>
#include <math.h>

#include "core/kernels/balance.h"
#include "tests/oracle/formulas.h"

typedef struct {
    threefry4x32_ctr_t counter;
    threefry4x32_key_t key;
    size_t bit;
} unit_stream;

static uint32_t word_at(unit_stream stream, uint32_t digit, uint32_t index) {
    stream.key.v[3] = digit + index / 4;
    return threefry4x32_R(12, stream.counter, stream.key).v[index % 4];
}

static uint32_t bit_at(unit_stream stream, uint32_t digit, uint32_t index) {
    return word_at(stream, digit, index) >> stream.bit & 1;
}

/* Halves the interval that holds a uniform number until the limit is outside it. */
static bool is_below(unit_stream stream, uint32_t digit, uint32_t index, uint32_t step, double limit) {
    double low = 0, high = 1;
    for (limit = floor(limit * 0x1p32) / 0x1p32; low < limit && limit < high; index += step) {
        if (bit_at(stream, digit, index))
            low = (low + high) / 2;
        else
            high = (low + high) / 2;
    }
    return low < limit;
}

static double normal_at(unit_stream stream, uint32_t digit, uint32_t index) {
    double radius = ((word_at(stream, digit, index) >> 9) + 0.5) / (1 << 23);
    double angle = ((word_at(stream, digit + 1, index) >> 9) + 0.5) / (1 << 23);
    return sqrt(-2 * log(radius)) * sin(M_PI * (angle - 0.5));
}

static double balanced_normal(unit_stream stream, uint32_t size, uint32_t place) {
    double own = 0, mean = 0;
    for (uint32_t i = 0; i < size; i++) {
        double normal = normal_at(stream, MC_NORMAL_DIGITS + i / 4 * 2, i % 4);
        mean += normal / size;
        own = i == place ? normal : own;
    }
    return (own - mean) * sqrt(size / (size - 1.0));
}

static bool balanced_is_dropped(unit_stream stream, uint32_t size, uint32_t place, float rate) {
    uint32_t choices[6];
    for (uint32_t i = 0; i < 6; i++)
        choices[i] = bit_at(stream, MC_CHOICE_DIGITS, i);
    uint32_t fifth = is_below(stream, MC_LAST_FIFTH_DIGITS, 0, 1, 0.2) ? 4 : choices[4] + 2 * choices[5];
    uint32_t shift = fifth * size / 5 + (choices[2] + 2 * choices[3]) % (size / 5);
    mc_quota quota = mc_balance_quota(size, rate);
    uint32_t count = quota.whole + is_below(stream, MC_FRACTION_DIGITS, 0, 1, quota.fraction / 0x1p32);
    bool is_rarer = false;
    for (uint32_t i = 0; i < count; i++)
        is_rarer |= (mc_balance_order(size, (int)(choices[0] + 2 * choices[1]))[i] + shift) % size == place;
    return is_rarer != quota.keeps;
}

double oracle_dropout_factor(const mc_dropout *dropout, uint64_t seed, uint32_t balanced_group,
                             uint32_t sample, uint64_t line, size_t unit) {
    bool gaussian = dropout->kind == MC_DROPOUT_GAUSSIAN;
    uint32_t size = balanced_group ? balanced_group : 4, place = sample % size;
    unit_stream stream = {
        {{(uint32_t)(gaussian ? unit : unit / 32), sample / size, (uint32_t)line, (uint32_t)(line >> 32)}},
        {{(uint32_t)seed, (uint32_t)(seed >> 32), dropout->site, 0}},
        unit % 32};
    double rate = dropout->rate;
    if (gaussian)
        return 1 + sqrt(rate / (1 - rate)) *
                       (balanced_group ? balanced_normal(stream, size, place) : normal_at(stream, 0, place));
    bool is_dropped = balanced_group ? balanced_is_dropped(stream, size, place, dropout->rate)
                                     : is_below(stream, 0, place, 4, rate);
    return is_dropped ? 0 : 1 / (1 - rate);
}
