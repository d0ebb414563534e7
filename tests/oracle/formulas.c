#include "tests/oracle/formulas.h"

#include <Random123/threefry.h>
#include <math.h>

static double clip(double x, double low, double high) {
    return fmin(fmax(x, low), high);
}

static double softplus(double x) {
    return x > 40 ? x : log1p(exp(x));
}

double oracle_activate(mc_activation activation, double x) {
    double alpha = activation.alpha, beta = activation.beta;
    switch (activation.kind) {
    case MC_RELU:
        return fmax(x, 0);
    case MC_LEAKY_RELU:
        return x > 0 ? x : alpha * x;
    case MC_THRESHOLD_RELU:
        return x > alpha ? x : beta;
    case MC_CLIP:
        return clip(x, alpha, beta);
    case MC_ELU:
        return beta * (x > 0 ? x : alpha * expm1(x));
    case MC_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case MC_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case MC_SIGMOID:
        return 1 / (1 + exp(-x));
    case MC_HARD_SIGMOID:
        return clip(alpha * x + beta, 0, 1);
    case MC_SILU:
        return x / (1 + exp(-x));
    case MC_HARD_SILU:
        return x * clip(x / 6 + 0.5, 0, 1);
    case MC_TANH:
        return tanh(x);
    case MC_SOFTPLUS:
        return softplus(x);
    case MC_SOFTSIGN:
        return x / (1 + fabs(x));
    case MC_MISH:
        return x * tanh(softplus(x));
    case MC_EXP:
        return exp(x);
    case MC_LOG:
        return log(x);
    case MC_SQRT:
        return sqrt(x);
    case MC_ERF:
        return erf(x);
    case MC_ABS:
        return fabs(x);
    case MC_SIN:
        return sin(x);
    case MC_COS:
        return cos(x);
    case MC_FLOOR:
        return floor(x);
    case MC_TRUNCATE:
        return trunc(x);
    default:
        return x;
    }
}

double oracle_combine(mc_binary_kind kind, double a, double b) {
    switch (kind) {
    case MC_ADD:
        return a + b;
    case MC_SUBTRACT:
        return a - b;
    case MC_MULTIPLY:
        return a * b;
    case MC_DIVIDE:
        return a / b;
    case MC_MAXIMUM:
        return fmax(a, b);
    case MC_MINIMUM:
        return fmin(a, b);
    case MC_POWER:
        return pow(a, b);
    case MC_REMAINDER:
        return a - trunc(a / b) * b;
    case MC_PRELU:
        return a > 0 ? a : a * b;
    case MC_EQUAL:
        return a == b;
    case MC_LESS:
        return a < b;
    default:
        return b != 0 ? a : 0;
    }
}

double oracle_dropout_factor(const mc_dropout *dropout, uint64_t seed, uint32_t sample, uint64_t line,
                             size_t unit) {
    bool gaussian = dropout->kind == MC_DROPOUT_GAUSSIAN;
    threefry4x32_ctr_t counter = {
        {(uint32_t)(gaussian ? unit : unit / 32), sample / 4, (uint32_t)line, (uint32_t)(line >> 32)}};
    threefry4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32), dropout->site, 0}};
    double rate = dropout->rate;
    if (gaussian) {
        double uniform[2];
        for (; key.v[3] < 2; key.v[3]++)
            uniform[key.v[3]] = ((threefry4x32_R(12, counter, key).v[sample % 4] >> 9) + 0.5) / (1 << 23);
        return 1 + sqrt(rate / (1 - rate)) * sqrt(-2 * log(uniform[0])) * sin(M_PI * (uniform[1] - 0.5));
    }
    /* Halve the interval that holds the unit's uniform number until the rate is outside it. */
    double low = 0, high = 1, limit = floor(rate * 0x1p32) / 0x1p32;
    for (; low < limit && limit < high; key.v[3]++) {
        if (threefry4x32_R(12, counter, key).v[sample % 4] >> unit % 32 & 1)
            low = (low + high) / 2;
        else
            high = (low + high) / 2;
    }
    return low < limit ? 0 : 1 / (1 - rate);
}
