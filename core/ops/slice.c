#include "core/ops/strided.h"

/* As Python clamps an index: to 0..length going forwards, and to -1..length-1 going backwards. */
static int64_t bound(int64_t index, int64_t length, int64_t step) {
    int64_t low = step > 0 ? 0 : -1, high = low + length;
    if (index < 0)
        index += length;
    if (index < low)
        return low;
    return index > high ? high : index;
}

static int64_t slice_size(const mc_node *node, int64_t length) {
    int64_t step = node->as.slice.step;
    int64_t span = bound(node->as.slice.end, length, step) - bound(node->as.slice.start, length, step);
    int64_t ahead = step > 0 ? span : -span;
    return ahead > 0 ? (ahead - 1) / (step > 0 ? step : -step) + 1 : 0;
}

/* On a dynamic axis x[-1:] and x[0:1] have one size at any length. x[:5] stays dynamic: the input may be
 * shorter.
 */
static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)in, (void)error;
    int64_t *size = &out->dims[node->as.slice.axis];
    if (*size != MC_DYNAMIC)
        *size = slice_size(node, *size);
    else if (slice_size(node, MC_MAX_TENSOR_VALUES) == 1)
        *size = 1;
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    int axis = call->node->as.slice.axis;
    int64_t step = call->node->as.slice.step;
    int64_t start = bound(call->node->as.slice.start, call->in[0].shape->dims[axis], step);
    mc_copy_range(call, &call->in[0], axis, start, step, (size_t)call->shape->dims[axis], 0);
    return MC_OK;
}

const mc_op mc_op_slice = {.name = "slice", .infer = infer, .run = run};

mc_value mc_graph_slice(mc_graph *graph, mc_value x, int axis, int64_t start, int64_t end, int64_t step) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    if (step == 0 || step == INT64_MIN)
        return mc_graph_fail(graph, MC_INVALID, "a slice's step is out of range");
    int64_t length = mc_graph_shape(graph, x).dims[axis];
    if (start == 0 && step == 1 && end >= (length == MC_DYNAMIC ? (int64_t)MC_MAX_TENSOR_VALUES : length))
        return x;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_slice, .inputs = {x}, .as.slice = {axis, start, end, step}});
}
