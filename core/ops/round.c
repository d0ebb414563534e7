/* Rounds each value to a coarser type, or simulates the error of having done so. */
#include <math.h>

#include "core/ops/op.h"

/* To a binary format with `fraction_bits`, whose normal numbers have exponents up to `max_exponent`. */
static float round_to_format(float x, int fraction_bits, int max_exponent) {
    if (x == 0 || !isfinite(x))
        return x;
    int exponent = ilogbf(x), min_exponent = 1 - max_exponent;
    int last_bit = (exponent > min_exponent ? exponent : min_exponent) - fraction_bits;
    float rounded = ldexpf(nearbyintf(ldexpf(x, -last_bit)), last_bit);
    return fabsf(rounded) < ldexpf(2, max_exponent) ? rounded : copysignf(INFINITY, x);
}

static float perturb(float x, size_t position) {
    if (fabsf(x) < 65536 && 16 * x == truncf(16 * x))
        return x;
    /* Multiples of the golden ratio spread evenly, so no two nearby positions move alike. */
    double share = 0.5 + fmod((double)position * 0.6180339887498949, 1) / 2;
    return (float)(x * (1 + (position % 2 ? share : -share) * 0x1p-20));
}

static float round_value(mc_rounding kind, float x, size_t position) {
    switch (kind) {
    case MC_ROUND_TO_INTEGER:
        return nearbyintf(x);
    case MC_ROUND_TO_FLOAT16:
        return round_to_format(x, 10, 15);
    case MC_ROUND_TO_BFLOAT16:
        return round_to_format(x, 7, 127);
    default:
        return perturb(x, position);
    }
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 30 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        const float *x = mc_operand_row(&call->in[0], row);
        for (size_t i = 0; i < call->size; i++)
            call->out[row * call->size + i] = round_value(call->node->as.rounding, x[i], i);
    }
    return MC_OK;
}

const mc_op mc_op_round = {.name = "rounding", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_round(mc_graph *graph, mc_value x, mc_rounding kind) {
    return mc_graph_add(graph, (mc_node){.op = &mc_op_round, .inputs = {x}, .as.rounding = kind});
}
