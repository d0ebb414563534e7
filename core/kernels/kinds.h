/* The kinds of activation, arithmetic, reduction and recurrent cell that graphs name and kernels compute. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    MC_IDENTITY,
    MC_RELU,
    MC_LEAKY_RELU,     /* x > 0 ? x : alpha x */
    MC_THRESHOLD_RELU, /* x > alpha ? x : beta */
    MC_CLIP,           /* min(max(x, alpha), beta); the bounds may be infinite */
    MC_ELU,            /* beta (x > 0 ? x : alpha (e^x - 1)); beta is 1 for ELU and the scale for SELU */
    MC_GELU,
    MC_GELU_TANH,
    MC_SIGMOID,
    MC_HARD_SIGMOID, /* clip(alpha x + beta, 0, 1) */
    MC_SILU,
    MC_HARD_SILU, /* x clip(x / 6 + 1 / 2, 0, 1) */
    MC_TANH,
    MC_SOFTPLUS,
    MC_SOFTSIGN,
    MC_MISH,
    MC_EXP,
    MC_LOG,
    MC_SQRT,
    MC_ERF,
    MC_ABS,
    MC_SIN,
    MC_COS,
    MC_FLOOR,
    MC_TRUNCATE,
    MC_ACTIVATION_COUNT
} mc_activation_kind;

typedef struct {
    mc_activation_kind kind;
    float alpha, beta;
} mc_activation;

/* Whether the activation is only a clamp. If so, sets its bounds. */
static inline bool mc_activation_bounds(mc_activation activation, float *low, float *high) {
    if (activation.kind != MC_RELU && activation.kind != MC_CLIP)
        return false;
    *low = activation.kind == MC_RELU ? 0 : activation.alpha;
    *high = activation.kind == MC_RELU ? INFINITY : activation.beta;
    return true;
}

typedef enum {
    MC_ADD,
    MC_SUBTRACT,
    MC_MULTIPLY,
    MC_DIVIDE,
    MC_MAXIMUM,
    MC_MINIMUM,
    MC_POWER,
    MC_REMAINDER, /* C's fmod, which has the sign of a */
    MC_PRELU,     /* a > 0 ? a : a b */
    MC_EQUAL,     /* the comparisons give 1 or 0 */
    MC_LESS,
    MC_GATE, /* b != 0 ? a : 0, even where a is infinite */
    MC_BINARY_COUNT
} mc_binary_kind;

typedef enum { MC_REDUCE_SUM, MC_REDUCE_MEAN, MC_REDUCE_MAX, MC_REDUCE_MIN } mc_reduction;

/* Gates lie side by side in Keras's order: i, f, c, o for an LSTM and z, r, h for a GRU. */
typedef enum { MC_CELL_SIMPLE, MC_CELL_GRU, MC_CELL_LSTM } mc_cell;

static inline size_t mc_gate_count(mc_cell cell) {
    static const size_t counts[] = {[MC_CELL_SIMPLE] = 1, [MC_CELL_GRU] = 3, [MC_CELL_LSTM] = 4};
    return counts[cell];
}

/* A window slides over at most this many axes. */
enum { MC_SPATIAL_AXES = 3 };
