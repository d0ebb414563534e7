/* Picks slices by their coordinates on several axes, as x[rows, columns] does. */
#include <string.h>

#include "core/ops/index.h"

/* x is [shared..., indexed..., rest...] and the coordinates are [shared..., picks..., indexed axes]. The
 * result is [shared..., picks..., rest...]. */
static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    int shared = node->as.along.axis;
    int64_t depth = in[1]->rank > shared ? in[1]->dims[in[1]->rank - 1] : 0;
    bool fits = depth >= 1 && shared + depth <= in[0]->rank;
    for (int axis = 0; fits && axis < shared; axis++)
        fits = in[0]->dims[axis] == in[1]->dims[axis] || in[0]->dims[axis] == MC_DYNAMIC ||
               in[1]->dims[axis] == MC_DYNAMIC;
    if (!fits)
        return mc_fail(error, MC_INVALID, "coordinates of shape %s don't fit a tensor of shape %s",
                       mc_shape_format(in[1]).text, mc_shape_format(in[0]).text);
    *out = *in[1];
    out->rank--;
    for (int axis = shared + (int)depth; axis < in[0]->rank; axis++) {
        if (out->rank == MC_MAX_RANK)
            return mc_fail(error, MC_UNSUPPORTED, "a tensor has more than %d axes", MC_MAX_RANK);
        out->dims[out->rank++] = in[0]->dims[axis];
    }
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    size_t slice = mc_slice_size(call);
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t pick = 0; pick < call->size / slice; pick++) {
            size_t source = 0;
            MC_TRY(mc_locate_slice(call, row, pick, &source));
            memcpy(call->out + row * call->size + pick * slice, mc_operand_row(&call->in[0], row) + source,
                   slice * sizeof(float));
        }
    }
    return MC_OK;
}

const mc_op mc_op_gather_nd = {
    .name = "lookup by coordinates", .two_inputs = true, .infer = infer, .run = run};

mc_value mc_graph_gather_nd(mc_graph *graph, mc_value x, mc_value coordinates, int shared_axes) {
    if (!mc_graph_axis(graph, x, &shared_axes))
        return MC_NO_VALUE;
    return mc_graph_add(graph, (mc_node){.op = &mc_op_gather_nd,
                                         .inputs = {x, coordinates},
                                         .as.along = {.axis = shared_axes, .wraps = true}});
}
