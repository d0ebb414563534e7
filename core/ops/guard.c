/* Passes on its first input, and fails if a value of its second is out of range. */
#include <string.h>

#include "core/ops/op.h"

static mc_status run(const mc_call *call) {
    float low = call->node->as.guard.low, high = call->node->as.guard.high;
    size_t count = mc_shape_count(call->in[1].shape);
    for (size_t row = 0; row < call->rows; row++) {
        const float *checked = mc_operand_row(&call->in[1], row);
        for (size_t i = 0; i < count; i++) {
            if (checked[i] >= low && checked[i] <= high)
                continue;
            *call->failed_row = row;
            return mc_fail(call->error, MC_INVALID, "%.9g is out of range: %s", checked[i],
                           call->node->as.guard.reason);
        }
        memcpy(call->out + row * call->size, mc_operand_row(&call->in[0], row), call->size * sizeof(float));
    }
    return MC_OK;
}

const mc_op mc_op_guard = {.name = "range check", .two_inputs = true, .run = run};

mc_value mc_graph_require_range(mc_graph *graph, mc_value x, mc_value checked, float low, float high,
                                const char *reason) {
    const mc_node *last = &graph->nodes[checked];
    bool is_checked = last->op == &mc_op_guard && last->inputs[0] == last->inputs[1] &&
                      last->as.guard.low >= low && last->as.guard.high <= high;
    /* A size tensor is exact, and must stay one to serve as a shape. */
    bool is_size =
        last->op == &mc_op_sizes && low <= 1 - MC_EXACT_INTEGER_LIMIT && high >= MC_EXACT_INTEGER_LIMIT - 1;
    if ((is_checked && x == checked) || is_size)
        return x;
    mc_node node = {.op = &mc_op_guard, .inputs = {x, checked}, .as.guard = {low, high, reason}};
    if (!mc_graph_data(graph, checked))
        return mc_graph_add(graph, node);
    node.inputs[0] = checked; /* so that it is folded, which checks it now */
    return mc_graph_add(graph, node) ? x : MC_NO_VALUE;
}
