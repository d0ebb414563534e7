/* Operators that look up values by index. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

static void check_indexed_axes(const mc_onnx_node *node, mc_onnx_value table, int first, int end) {
    mc_shape shape = mc_graph_shape(node->graph, table.id);
    for (int axis = first; axis < end && axis < shape.rank; axis++)
        if (shape.dims[axis] > MC_ONNX_MAX_EXACT)
            mc_graph_fail(node->graph, MC_TOO_LARGE, "a table may have at most %d rows", MC_ONNX_MAX_EXACT);
}

/* The ids pick from a flattened axis that holds the batch, and each input's pick from its own part. */
static mc_onnx_value gather_own_part(const mc_onnx_node *node, mc_onnx_value table, mc_onnx_value ids) {
    mc_graph *graph = node->graph;
    mc_onnx_batch place = table.batch;
    mc_onnx_row_step step = {.size = place.inner, .column = MC_ONNX_ALL_COLUMNS};
    ids = mc_onnx_own_indices(node, ids, step);
    bool batch_is_outermost = mc_graph_shape(graph, table.id).dims[place.axis] == place.inner;
    if (!batch_is_outermost && place.inner != 1)
        return mc_onnx_fail_mixing(node);
    if (!batch_is_outermost)
        ids.id = mc_graph_with_scalar(graph, MC_DIVIDE, ids.id, (float)node->reader->batch_size);
    table.batch = ids.batch;
    table.batch.axis += place.axis;
    return mc_onnx_like(table, mc_graph_gather(graph, table.id, ids.id, place.axis));
}

mc_onnx_value mc_onnx_gather(const mc_onnx_node *node, mc_onnx_value table, mc_onnx_value ids,
                             int64_t given_axis) {
    int axis = mc_onnx_axis(node, given_axis, mc_onnx_rank(node, table));
    check_indexed_axes(node, table, axis, axis + 1);
    if (table.batch.present && table.batch.axis == axis)
        return gather_own_part(node, table, ids);
    if (ids.row_step.size || (table.batch.present && ids.batch.present))
        return mc_onnx_fail_mixing(node);
    if (ids.batch.present) {
        table.batch = ids.batch;
        table.batch.axis += axis;
    } else if (table.batch.axis > axis) {
        table.batch.axis += mc_onnx_rank(node, ids) - 1;
    }
    return mc_onnx_like(table, mc_graph_gather(node->graph, table.id, ids.id, axis));
}

mc_onnx_value mc_onnx_op_gather(mc_onnx_node *node) {
    return mc_onnx_gather(node, node->inputs[0], node->inputs[1], mc_onnx_int(node, "axis", 0));
}

mc_onnx_value mc_onnx_op_gather_elements(mc_onnx_node *node) {
    mc_onnx_value pair[] = {node->inputs[0], node->inputs[1]};
    int axis = mc_onnx_working_axis(node, pair[0], mc_onnx_int(node, "axis", 0));
    check_indexed_axes(node, pair[0], axis, axis + 1);
    mc_onnx_batch batch = pair[1].batch;
    if (pair[0].batch.present || batch.axis != axis)
        batch = mc_onnx_align(node, pair, 2);
    pair[0].batch = batch;
    return mc_onnx_like(pair[0], mc_graph_gather_elements(node->graph, pair[0].id, pair[1].id, axis));
}

mc_onnx_value mc_onnx_op_gather_nd(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0], coordinates = node->inputs[1];
    int shared = mc_onnx_axis(node, mc_onnx_int(node, "batch_dims", 0), mc_onnx_rank(node, x));
    int last = mc_onnx_working_axis(node, coordinates, -1);
    int64_t depth = mc_onnx_shape(node, coordinates).dims[last];
    if (depth < 1 || depth > MC_MAX_RANK)
        return mc_onnx_fail(node, MC_INVALID, "the indices of GatherND don't fit its input");
    int end = shared + (int)depth;
    check_indexed_axes(node, x, shared, end);

    if (x.batch.present && x.batch.axis >= shared && x.batch.axis < end) { /* x[arange(n), steps] */
        if (mc_graph_shape(node->graph, x.id).dims[x.batch.axis] != 1)
            return mc_onnx_fail_mixing(node);
        coordinates = mc_onnx_own_indices(node, coordinates, (mc_onnx_row_step){1, x.batch.axis - shared});
        x.batch = coordinates.batch;
    } else if (coordinates.row_step.size ||
               (x.batch.present && x.batch.axis >= end && coordinates.batch.present)) {
        return mc_onnx_fail_mixing(node);
    } else if (!x.batch.present) {
        if (coordinates.batch.present && coordinates.batch.axis < shared)
            return mc_onnx_fail_mixing(node);
        x.batch = coordinates.batch;
    } else if (x.batch.axis < shared) {
        if (!coordinates.batch.present)
            coordinates = mc_onnx_narrow(node, coordinates, x.batch, (mc_onnx_row_step){0});
        if (coordinates.batch.axis != x.batch.axis || coordinates.batch.inner != x.batch.inner)
            return mc_onnx_fail_mixing(node);
    } else {
        x.batch.axis += last - end;
    }
    return mc_onnx_like(x, mc_graph_gather_nd(node->graph, x.id, coordinates.id, shared));
}
