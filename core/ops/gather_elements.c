/* Picks one value for each index along an axis, as torch.gather does. */
#include "core/ops/index.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    *out = *in[1];
    bool fits = in[0]->rank == out->rank;
    for (int axis = 0; fits && axis < out->rank; axis++)
        fits = axis == node->as.along.axis || in[0]->dims[axis] == MC_DYNAMIC ||
               out->dims[axis] <= in[0]->dims[axis];
    if (!fits)
        return mc_fail(error, MC_INVALID, "indices of shape %s don't fit a tensor of shape %s",
                       mc_shape_format(out).text, mc_shape_format(in[0]).text);
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 40 * (double)call->size};
}

static mc_status run(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t i = 0; i < call->size; i++) {
            size_t source = 0;
            MC_TRY(mc_locate_element(call, row, i, &source));
            call->out[row * call->size + i] = mc_operand_row(&call->in[0], row)[source];
        }
    }
    return MC_OK;
}

const mc_op mc_op_gather_elements = {
    .name = "lookup of elements", .two_inputs = true, .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_gather_elements(mc_graph *graph, mc_value x, mc_value indices, int axis) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_gather_elements,
                                  .inputs = {x, indices},
                                  .as.along = {.axis = axis,
                                               .wraps = true,
                                               .positions = mc_indices_are_positions(graph, indices)}});
}
