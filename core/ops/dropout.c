/* Dropout that no product has absorbed. A mask is bits, or for Gaussian dropout, factors. */
#include <math.h>

#include "core/base/sizes.h"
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

/* A mask that is shared along an axis becomes factors in scratch, for this many rows at a time. */
static size_t rows_at_once(const mc_call *call) {
    return mc_size_min(MC_MAX_ROWS, 1 + 4096 / (1 + call->mask_units));
}

static mc_step_cost measure(const mc_call *call) {
    size_t factors = call->node->dropout.shared_axes ? (1 + rows_at_once(call)) * call->mask_units : 0;
    return (mc_step_cost){20 + (double)call->size / 4, factors * sizeof(float)};
}

static void apply_mask(const mc_call *call, size_t row, const float *x, size_t count, float *out) {
    const mc_dropout *dropout = &call->node->dropout;
    const void *mask = call->masks[row];
    if (dropout->kind == MC_DROPOUT_GAUSSIAN)
        call->kernels->binary(MC_MULTIPLY, (mc_plane){x, 0, false}, (mc_plane){mask, 0, false}, 1, count,
                              out);
    else
        call->kernels->drop(x, (mc_row_mask){mask, 0}, 1 / (1 - dropout->rate), count, out);
}

static void drop(const mc_call *call, mc_operand x) {
    if (!call->node->dropout.shared_axes) {
        for (size_t row = 0; row < call->rows; row++)
            apply_mask(call, row, mc_operand_row(&x, row), call->size, call->out + row * call->size);
        return;
    }
    size_t units = call->mask_units;
    float *ones = call->scratch, *factors = ones + units;
    for (size_t i = 0; i < units; i++)
        ones[i] = 1;
    mc_shape shape = mc_mask_shape(&call->node->dropout, call->shape);
    for (size_t first = 0, count; first < call->rows; first += count) {
        count = mc_size_min(rows_at_once(call), call->rows - first);
        for (size_t i = 0; i < count; i++)
            apply_mask(call, first + i, ones, units, factors + i * units);
        mc_broadcast_binary(
            call->kernels, MC_MULTIPLY, &(mc_operand){mc_operand_row(&x, first), x.stride, x.shape},
            &(mc_operand){factors, units, &shape}, count, call->shape, call->out + first * call->size);
    }
}

static void apply(const mc_call *call, mc_binary_kind kind, const mc_operand *x, double operand) {
    mc_operand scalar = {&(float){(float)operand}, 0, &(mc_shape){0}};
    mc_broadcast_binary(call->kernels, kind, x, &scalar, call->rows, call->shape, call->out);
}

/* Alpha dropout sets dropped units to SELU's floor, then restores the mean and the variance. That is plain
 * dropout on the height above the floor, followed by a scale and a shift. */
static void drop_to_floor(const mc_call *call) {
    const double floor = -1.6732632423543772 * 1.0507009873554805, rate = call->node->dropout.rate;
    double scale = (1 - rate) / sqrt((1 - rate) * (1 + rate * floor * floor));
    mc_operand out = {call->out, call->size, call->shape};
    apply(call, MC_SUBTRACT, &call->in[0], floor);
    drop(call, out);
    apply(call, MC_MULTIPLY, &out, scale);
    apply(call, MC_ADD, &out, scale * floor);
}

static mc_status run(const mc_call *call) {
    if (!call->masks)
        apply(call, MC_MULTIPLY, &call->in[0], 1);
    else if (call->node->dropout.kind == MC_DROPOUT_ALPHA)
        drop_to_floor(call);
    else
        drop(call, call->in[0]);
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
    mc_node node = {.op = &mc_op_dropout,
                    .inputs = {x},
                    .dropout = {.rate = rate, .site = graph->site_count++, .kind = kind}};
    mc_shape shape = mc_graph_shape(graph, x);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != 1)
            node.dropout.shared_axes |= shared_axes & 1U << axis;
    return mc_graph_add(graph, node);
}
