/* Running totals along one axis. */
#include "core/ops/op.h"

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 4 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    int axis = call->node->as.along.axis;
    size_t length = (size_t)call->shape->dims[axis];
    size_t inner = mc_shape_span(call->shape, axis + 1, call->shape->rank);
    for (size_t block = 0; block < call->rows * call->size; block += length * inner) {
        for (size_t first = block; first < block + inner; first++) {
            double total = 0;
            for (size_t at = first; at < first + length * inner; at += inner) {
                total += call->in[0].data[at];
                call->out[at] = (float)total;
            }
        }
    }
    return MC_OK;
}

const mc_op mc_op_cumulative_sum = {
    .name = "cumulative sum", .in_place = true, .measure = measure, .run = run};

mc_value mc_graph_cumulative_sum(mc_graph *graph, mc_value x, int axis) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    return mc_graph_add(graph, (mc_node){.op = &mc_op_cumulative_sum, .inputs = {x}, .as.along.axis = axis});
}
