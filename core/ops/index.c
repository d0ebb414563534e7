#include "core/ops/index.h"

bool mc_indices_are_positions(const mc_graph *graph, mc_value indices) {
    enum { MAX_STEPS = 24 }; /* of casts, shifts and reshapes after the count */
    for (int step = 0; step < MAX_STEPS && indices; step++) {
        const mc_node *node = &graph->nodes[indices];
        if (node->op == &mc_op_range || node->op == &mc_op_cumulative_sum)
            return true;
        indices = node->inputs[0];
    }
    return false;
}

mc_status mc_read_index(const mc_call *call, size_t row, size_t entry, size_t length, size_t *place) {
    double given = mc_operand_row(&call->in[1], row)[entry];
    double index = given < 0 && call->node->as.along.wraps ? given + (double)length : given;
    if (index >= 0 && index < (double)length && index == (double)(int64_t)index) {
        *place = (size_t)index;
        return MC_OK;
    }
    *call->failed_row = row;
    if (call->node->as.along.positions && index >= (double)length)
        return mc_fail(call->error, MC_INVALID,
                       "the sequence is too long: the model has %zu positions; send a shorter one", length);
    return mc_fail(call->error, MC_INVALID,
                   "the id %.9g at position %zu is out of range: ids are whole numbers from 0 to %zu", given,
                   entry, length - 1);
}
