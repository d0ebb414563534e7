/* Writes values by index into a copy of a tensor, as x[indices] = updates does. */
#include <math.h>
#include <string.h>

#include "core/ops/index.h"

enum { X, INDICES, UPDATES };

/* The updates must have the shape that a lookup by the same indices would give. */
static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)out;
    const mc_op *lookup = node->op == &mc_op_scatter_nd ? &mc_op_gather_nd : &mc_op_gather_elements;
    mc_shape picked;
    MC_TRY(lookup->infer(node, in, &picked, error));
    bool fits = in[UPDATES]->rank == picked.rank;
    for (int axis = 0; fits && axis < picked.rank; axis++) {
        int64_t size = in[UPDATES]->dims[axis];
        fits = size == picked.dims[axis] || size == MC_DYNAMIC || picked.dims[axis] == MC_DYNAMIC;
    }
    if (!fits)
        return mc_fail(error, MC_INVALID, "values of shape %s are written to places of shape %s",
                       mc_shape_format(in[UPDATES]).text, mc_shape_format(&picked).text);
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles =
                              (double)call->size + 20 * (double)mc_shape_count(call->in[UPDATES].shape)};
}

static float combine(mc_scatter_kind kind, float held, float update) {
    switch (kind) {
    case MC_SCATTER_ADD:
        return held + update;
    case MC_SCATTER_MULTIPLY:
        return held * update;
    case MC_SCATTER_MAX:
        return update > held || isnan(update) ? update : held;
    case MC_SCATTER_MIN:
        return update < held || isnan(update) ? update : held;
    default:
        return update;
    }
}

static mc_status run(const mc_call *call) {
    bool by_coordinates = call->node->op == &mc_op_scatter_nd;
    size_t count = mc_shape_count(call->in[UPDATES].shape);
    size_t slice = by_coordinates ? mc_slice_size(call) : 1;
    for (size_t row = 0; row < call->rows; row++) {
        float *out = call->out + row * call->size;
        const float *updates = mc_operand_row(&call->in[UPDATES], row);
        memcpy(out, mc_operand_row(&call->in[X], row), call->size * sizeof(float));
        for (size_t pick = 0; pick < count / slice; pick++) {
            size_t offset = 0;
            MC_TRY(by_coordinates ? mc_locate_slice(call, row, pick, &offset)
                                  : mc_locate_element(call, row, pick, &offset));
            for (size_t i = 0; i < slice; i++)
                out[offset + i] =
                    combine(call->node->as.along.scatter, out[offset + i], updates[pick * slice + i]);
        }
    }
    return MC_OK;
}

const mc_op mc_op_scatter_elements = {
    .name = "assignment of elements", .two_inputs = true, .infer = infer, .measure = measure, .run = run};
const mc_op mc_op_scatter_nd = {
    .name = "assignment by coordinates", .two_inputs = true, .infer = infer, .measure = measure, .run = run};

static mc_value add_scatter(mc_graph *graph, mc_node node) {
    if (!node.inputs[UPDATES])
        return mc_graph_fail(graph, MC_INVALID, "an assignment lacks its values");
    node.as.along.wraps = true;
    return mc_shape_count(&graph->nodes[node.inputs[UPDATES]].shape) ? mc_graph_add(graph, node)
                                                                     : node.inputs[X];
}

mc_value mc_graph_scatter_elements(mc_graph *graph, mc_value x, mc_value indices, mc_value updates, int axis,
                                   mc_scatter_kind kind) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    return add_scatter(graph, (mc_node){.op = &mc_op_scatter_elements,
                                        .inputs = {x, indices, updates},
                                        .as.along = {.axis = axis, .scatter = kind}});
}

mc_value mc_graph_scatter_nd(mc_graph *graph, mc_value x, mc_value coordinates, mc_value updates,
                             mc_scatter_kind kind) {
    return add_scatter(
        graph,
        (mc_node){.op = &mc_op_scatter_nd, .inputs = {x, coordinates, updates}, .as.along.scatter = kind});
}
