/* Picks slices of a table by id, as an embedding does. */
#include <math.h>
#include <string.h>

#include "core/ops/index.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    if (in[0]->rank - 1 + in[1]->rank > MC_MAX_RANK)
        return mc_fail(error, MC_UNSUPPORTED, "a tensor has more than %d axes", MC_MAX_RANK);
    out->rank = node->as.along.axis;
    for (int axis = 0; axis < in[1]->rank; axis++)
        out->dims[out->rank++] = in[1]->dims[axis];
    for (int axis = node->as.along.axis + 1; axis < in[0]->rank; axis++)
        out->dims[out->rank++] = in[0]->dims[axis];
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    const mc_shape *table = call->in[0].shape;
    int axis = call->node->as.along.axis;
    size_t outer = mc_shape_span(table, 0, axis), length = (size_t)table->dims[axis];
    size_t inner = mc_shape_span(table, axis + 1, table->rank), count = mc_shape_count(call->in[1].shape);
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t i = 0; i < count; i++) {
            size_t id = 0;
            MC_TRY(mc_read_index(call, row, i, length, &id));
            for (size_t o = 0; o < outer; o++)
                memcpy(call->out + row * call->size + (o * count + i) * inner,
                       mc_operand_row(&call->in[0], row) + (o * length + id) * inner, inner * sizeof(float));
        }
    }
    return MC_OK;
}

const mc_op mc_op_gather = {.name = "lookup", .two_inputs = true, .infer = infer, .run = run};

mc_value mc_graph_gather(mc_graph *graph, mc_value table, mc_value ids, int axis) {
    if (!mc_graph_axis(graph, table, &axis))
        return MC_NO_VALUE;
    /* Constant ids are the file's, so a bad one fails the load and not every request. */
    const float *known = mc_graph_data(graph, ids);
    int64_t length = graph->nodes[table].shape.dims[axis];
    for (size_t i = 0; known && length != MC_DYNAMIC && i < mc_shape_count(&graph->nodes[ids].shape); i++)
        if (!(known[i] >= (double)-length && known[i] < (double)length && known[i] == truncf(known[i])))
            return mc_graph_fail(graph, MC_INVALID, "the index %g is outside an axis of size %lld", known[i],
                                 (long long)length);
    bool wraps = known || !mc_graph_data(graph, table);
    return mc_graph_add(graph, (mc_node){.op = &mc_op_gather,
                                         .inputs = {table, ids},
                                         .as.along = {.axis = axis,
                                                      .wraps = wraps,
                                                      .positions = mc_indices_are_positions(graph, ids)}});
}
