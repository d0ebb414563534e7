/* Softmax over the last axis. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/ops/op.h"

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 40 + 1.5 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    mc_softmax_kind kind = call->node->as.softmax;
    size_t width = mc_last_size(call->shape);
    for (size_t line = 0; line < call->rows * call->size / width; line++) {
        float *out = call->out + line * width;
        size_t seen = width;
        if (kind == MC_CAUSAL_SOFTMAX) {
            seen = mc_size_min(width, line % (size_t)call->shape->dims[call->shape->rank - 2] + 1);
            memset(out + seen, 0, (width - seen) * sizeof(float));
        }
        call->kernels->softmax(call->in[0].data + line * width, seen, kind == MC_LOG_SOFTMAX, out);
    }
    return MC_OK;
}

const mc_op mc_op_softmax = {.name = "softmax", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_softmax(mc_graph *graph, mc_value x, int axis, mc_softmax_kind kind) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    int last = mc_graph_shape(graph, x).rank - 1, swap[MC_MAX_RANK];
    if (kind == MC_CAUSAL_SOFTMAX && (axis != last || last == 0))
        return mc_graph_fail(graph, MC_INVALID, "a causal softmax goes over the last axis of a matrix");
    if (axis == last)
        return mc_graph_add(graph, (mc_node){.op = &mc_op_softmax, .inputs = {x}, .as.softmax = kind});
    for (int i = 0; i < MC_MAX_RANK; i++)
        swap[i] = i;
    swap[axis] = last;
    swap[last] = axis;
    return mc_graph_transpose(graph, mc_graph_softmax(graph, mc_graph_transpose(graph, x, swap), last, kind),
                              swap);
}
