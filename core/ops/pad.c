/* Padding along one axis: by fixed amounts, or to a range of positions that each request decides. */
#include <math.h>

#include "core/graph/dynamic_sizes.h"
#include "core/ops/strided.h"

enum { INPUT, POSITIONS, START }; /* the last two for a range: a vector as long as the result, and a scalar */

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)error;
    int64_t *length = &out->dims[node->as.pad.axis];
    if (in[POSITIONS])
        *length = in[POSITIONS]->dims[0];
    else if (*length != MC_DYNAMIC)
        *length += node->as.pad.before + node->as.pad.after;
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    int axis = call->node->as.pad.axis;
    double from = (double)call->in[INPUT].shape->dims[axis], to = (double)call->shape->dims[axis];
    /* Position i of the result is position start + i of the input. Every row has the same shapes. */
    double start = call->in[START].data ? truncf(*call->in[START].data) : (double)-call->node->as.pad.before;
    double first = fmax(start, 0), count = fmin(start + to, from) - first;
    if (!(count == to) || isnan(start)) {
        mc_plane fill = {&call->node->as.pad.value, 0, true};
        call->kernels->binary(MC_MAXIMUM, fill, fill, 1, call->rows * call->size, call->out);
    }
    if (count > 0 && !isnan(start))
        mc_copy_range(call, &call->in[INPUT], axis, (int64_t)first, 1, (size_t)count,
                      (size_t)(first - start));
    return MC_OK;
}

const mc_op mc_op_pad = {.name = "padding", .infer = infer, .run = run};

mc_value mc_graph_pad(mc_graph *graph, mc_value x, int axis, int64_t before, int64_t after, float value) {
    const int64_t limit = MC_MAX_TENSOR_VALUES;
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    if (before < 0 || after < 0 || before > limit || after > limit)
        return mc_graph_fail(graph, MC_INVALID, "its padding is negative or too large");
    if (before + after == 0)
        return x;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_pad, .inputs = {x}, .as.pad = {axis, before, after, value}});
}

mc_value mc_graph_crop_or_pad(mc_graph *graph, mc_value x, int axis, mc_value start, mc_value length,
                              float value) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    if (!(mc_graph_data(graph, start) || mc_graph_is_size_tensor(graph, start)) ||
        mc_shape_count(&graph->nodes[start].shape) != 1)
        return mc_graph_fail(graph, MC_UNSUPPORTED,
                             "a position depends on the input's values, and not only on its shape");
    return mc_graph_add(graph, (mc_node){.op = &mc_op_pad,
                                         .inputs = {x, mc_graph_range(graph, length), start},
                                         .as.pad = {.axis = axis, .value = value}});
}
