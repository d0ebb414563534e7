#include "tests/oracle/formulas.h"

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
