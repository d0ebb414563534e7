/* The trigonometric and hyperbolic functions that are too rare in networks to have a kernel. */
#include <math.h>

#include "core/ops/op.h"

static double (*const functions[])(double) = {
    [MC_TAN] = tan,   [MC_ASIN] = asin,   [MC_ACOS] = acos,   [MC_ATAN] = atan,   [MC_SINH] = sinh,
    [MC_COSH] = cosh, [MC_ASINH] = asinh, [MC_ACOSH] = acosh, [MC_ATANH] = atanh,
};

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 60 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    double (*function)(double) = functions[call->node->as.trigonometric];
    for (size_t row = 0; row < call->rows; row++) {
        const float *x = mc_operand_row(&call->in[0], row);
        for (size_t i = 0; i < call->size; i++)
            call->out[row * call->size + i] = (float)function(x[i]);
    }
    return MC_OK;
}

static const mc_op trigonometry = {.name = "trigonometry", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_trigonometric(mc_graph *graph, mc_value x, mc_trigonometric kind) {
    return mc_graph_add(graph, (mc_node){.op = &trigonometry, .inputs = {x}, .as.trigonometric = kind});
}
