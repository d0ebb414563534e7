/* Dropout that no product has absorbed. A mask is bits, or for Gaussian dropout, factors. */
#include <math.h>
#include <string.h>

#include "core/ops/strided.h"

mc_shape mc_mask_shape(const mc_dropout *dropout, const mc_shape *tensor) {
    mc_shape shape = *tensor;
    for (int axis = 0; axis < shape.rank; axis++)
        if (dropout->shared_axes >> axis & 1)
            shape.dims[axis] = 1;
    return shape;
}

bool mc_mask_is_periodic(const mc_dropout *dropout, const mc_shape *tensor) {
    bool varies = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        bool shared = dropout->shared_axes >> axis & 1;
        if (shared && (varies || axis == tensor->rank - 1))
            return false;
        varies |= !shared && tensor->dims[axis] != 1;
    }
    return true;
}

static mc_work measure(const mc_call *call) {
    size_t factors = call->node->dropout.shared_axes ? call->mask_units : 0;
    return (mc_work){20 + (double)call->size / 4, factors * sizeof(float)};
}

static void drop_row(const mc_call *call, const float *x, const uint8_t *mask, float *out) {
    const mc_dropout *dropout = &call->node->dropout;
    float scale = 1 / (1 - dropout->rate);
    if (dropout->kind != MC_DROPOUT_GAUSSIAN && !dropout->shared_axes) {
        call->kernels->drop(x, (mc_row_mask){mask, 0}, scale, call->size, out);
        return;
    }
    const void *factors = mask;
    if (dropout->kind != MC_DROPOUT_GAUSSIAN) {
        float *expanded = call->scratch;
        for (size_t i = 0; i < call->mask_units; i++)
            expanded[i] = scale * (float)(mask[i / 8] >> i % 8 & 1);
        factors = expanded;
    }
    mc_shape shape = mc_mask_shape(dropout, call->shape);
    mc_broadcast_binary(call->kernels, MC_MULTIPLY, &(mc_operand){x, 0, call->shape},
                        &(mc_operand){factors, 0, &shape}, 1, call->shape, out);
}

static void apply(const mc_call *call, mc_binary_kind kind, const float *x, double operand, float *out) {
    mc_plane scalar = {&(float){(float)operand}, 0, true};
    call->kernels->binary(kind, (mc_plane){x, 0, false}, scalar, 1, call->size, out);
}

/* Alpha dropout sets dropped units to SELU's floor, then restores the mean and the variance. That is plain
 * dropout on the height above the floor, followed by a scale and a shift. */
static void drop_row_to_floor(const mc_call *call, const float *x, const uint8_t *mask, float *out) {
    const double floor = -1.6732632423543772 * 1.0507009873554805, rate = call->node->dropout.rate;
    double scale = (1 - rate) / sqrt((1 - rate) * (1 + rate * floor * floor));
    apply(call, MC_SUBTRACT, x, floor, out);
    drop_row(call, out, mask, out);
    apply(call, MC_MULTIPLY, out, scale, out);
    apply(call, MC_ADD, out, scale * floor, out);
}

static mc_status run(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        const float *x = mc_operand_row(&call->in[0], row);
        float *out = call->out + row * call->size;
        if (call->masks && call->node->dropout.kind == MC_DROPOUT_ALPHA)
            drop_row_to_floor(call, x, call->masks[row], out);
        else if (call->masks)
            drop_row(call, x, call->masks[row], out);
        else if (x != out)
            memcpy(out, x, call->size * sizeof(float));
    }
    return MC_OK;
}

const mc_op mc_op_dropout = {.name = "dropout", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_dropout(mc_graph *graph, mc_value x, mc_dropout_kind kind, float rate,
                          unsigned shared_axes) {
    if (!(rate >= 0 && rate < 1))
        return mc_graph_fail(graph, MC_INVALID, "a dropout rate must be at least 0 and below 1, not %g",
                             rate);
    if (rate == 0)
        return graph->status == MC_OK ? x : MC_NO_VALUE;
    mc_node node = {.op = &mc_op_dropout, .inputs = {x}, .dropout = {rate, graph->site_count++, kind, 0}};
    mc_shape shape = mc_graph_shape(graph, x);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != 1)
            node.dropout.shared_axes |= shared_axes & 1U << axis;
    return mc_graph_add(graph, node);
}
