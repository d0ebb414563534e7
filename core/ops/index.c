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

mc_status mc_locate_element(const mc_call *call, size_t row, size_t entry, size_t *offset) {
    const mc_shape *x = call->in[0].shape, *indices = call->in[1].shape;
    size_t stride = 1, rest = entry;
    *offset = 0;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        size_t place = rest % (size_t)indices->dims[axis];
        if (axis == call->node->as.along.axis)
            MC_TRY(mc_read_index(call, row, entry, (size_t)x->dims[axis], &place));
        *offset += place * stride;
        stride *= (size_t)x->dims[axis];
        rest /= (size_t)indices->dims[axis];
    }
    return MC_OK;
}

size_t mc_slice_size(const mc_call *call) {
    const mc_shape *x = call->in[0].shape;
    return mc_shape_span(x, call->node->as.along.axis + (int)mc_last_size(call->in[1].shape), x->rank);
}

mc_status mc_locate_slice(const mc_call *call, size_t row, size_t pick, size_t *offset) {
    const mc_shape *x = call->in[0].shape, *coordinates = call->in[1].shape;
    int shared = call->node->as.along.axis;
    size_t depth = mc_last_size(coordinates);
    size_t slice = pick / mc_shape_span(coordinates, shared, coordinates->rank - 1);
    for (size_t i = 0; i < depth; i++) {
        size_t length = (size_t)x->dims[(size_t)shared + i], place = 0;
        MC_TRY(mc_read_index(call, row, pick * depth + i, length, &place));
        slice = slice * length + place;
    }
    *offset = slice * mc_slice_size(call);
    return MC_OK;
}
