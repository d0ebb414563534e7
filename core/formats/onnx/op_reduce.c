/* Sums, products, means and extremes over axes, and running sums. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <math.h>

static mc_value log_sum_exp(mc_graph *graph, mc_value x, unsigned axes, bool keep) {
    mc_value shifted =
        mc_graph_binary(graph, MC_SUBTRACT, x, mc_graph_reduce(graph, x, MC_REDUCE_MAX, axes, true));
    mc_value sum = mc_graph_reduce(graph, mc_graph_apply(graph, MC_EXP, shifted), MC_REDUCE_SUM, axes, keep);
    return mc_graph_binary(graph, MC_ADD, mc_graph_apply(graph, MC_LOG, sum),
                           mc_graph_reduce(graph, x, MC_REDUCE_MAX, axes, keep));
}

/* Multiplies the two halves of each axis until one value is left. Size tensors stay such. */
static mc_value product(mc_graph *graph, mc_value x, unsigned axes, bool keep) {
    mc_shape shape = mc_graph_shape(graph, x), kept = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t left = shape.dims[axis];
        if (!(axes >> axis & 1)) {
            kept.dims[kept.rank++] = left;
            continue;
        }
        if (left == MC_DYNAMIC)
            return mc_graph_fail(graph, MC_UNSUPPORTED, "ReduceProd is not supported along a dynamic axis");
        if (left == 0) { /* the shape of a scalar, say */
            mc_shape ones = mc_graph_shape(graph, x);
            ones.dims[axis] = 1;
            x = mc_graph_fill(graph, ones, 1);
        }
        for (; left > 1; left -= left / 2) {
            int64_t half = left / 2;
            mc_value parts[] = {mc_graph_binary(graph, MC_MULTIPLY,
                                                mc_graph_slice(graph, x, axis, 0, half, 1),
                                                mc_graph_slice(graph, x, axis, half, 2 * half, 1)),
                                left % 2 ? mc_graph_slice(graph, x, axis, -1, INT64_MAX, 1) : MC_NO_VALUE};
            x = mc_graph_concat(graph, parts, 1 + (size_t)left % 2, axis);
        }
    }
    return keep ? x : mc_graph_reshape(graph, x, kept);
}

static mc_value reduce_values(mc_graph *graph, mc_value x, int kind, unsigned axes, bool keep) {
    if (kind == MC_ONNX_PRODUCT)
        return product(graph, x, axes, keep);
    if (kind == MC_ONNX_LOG_SUM_EXP)
        return axes ? log_sum_exp(graph, x, axes, keep) : x;
    if (kind == MC_ONNX_L1)
        x = mc_graph_apply(graph, MC_ABS, x);
    if (kind == MC_ONNX_L2 || kind == MC_ONNX_SUM_SQUARE)
        x = mc_graph_binary(graph, MC_MULTIPLY, x, x);
    if (axes)
        x = mc_graph_reduce(graph, x, kind >= MC_ONNX_L1 ? MC_REDUCE_SUM : kind, axes, keep);
    return kind == MC_ONNX_L2 ? mc_graph_apply(graph, MC_SQRT, x) : x;
}

/* A sum of integers is exact if that of their magnitudes is. Their mean drops its fraction. */
static mc_value reduce_integers(mc_graph *graph, mc_value x, int kind, unsigned axes, bool keep) {
    if (kind != MC_REDUCE_SUM && kind != MC_REDUCE_MEAN)
        return reduce_values(graph, x, kind, axes, keep);
    mc_value sum = mc_graph_require_exact(graph, reduce_values(graph, x, MC_REDUCE_SUM, axes, keep),
                                          reduce_values(graph, x, MC_ONNX_L1, axes, keep));
    if (kind == MC_REDUCE_SUM)
        return sum;
    mc_value count = reduce_values(graph, mc_graph_binary(graph, MC_EQUAL, x, x), MC_REDUCE_SUM, axes, keep);
    return mc_graph_apply(graph, MC_TRUNCATE, mc_graph_binary(graph, MC_DIVIDE, sum, count));
}

mc_onnx_value mc_onnx_reduce(const mc_onnx_node *node, mc_onnx_value x, int kind, unsigned axes, bool keep) {
    mc_onnx_work_along(node, x, axes);
    if (!keep)
        x.batch.axis -= __builtin_popcount(axes & mc_onnx_axes_from(0, x.batch.axis));
    if (x.type == MC_ONNX_INTEGER)
        return mc_onnx_like(x, reduce_integers(node->graph, x.id, kind, axes, keep));
    return mc_onnx_like(x, reduce_values(node->graph, x.id, kind, axes, keep));
}

static unsigned reduced_axes(const mc_onnx_node *node) {
    int rank = mc_onnx_rank(node, node->inputs[0]);
    mc_onnx_list list = mc_onnx_integers(node, "axes", 1);
    if (list.count == 0 && !mc_onnx_int(node, "noop_with_empty_axes", 0))
        return mc_onnx_axes_from(0, rank);
    return mc_onnx_axes(node, &list, rank);
}

mc_onnx_value mc_onnx_op_reduce(mc_onnx_node *node) {
    return mc_onnx_reduce(node, node->inputs[0], node->row->variant, reduced_axes(node),
                          mc_onnx_int(node, "keepdims", 1));
}

mc_onnx_value mc_onnx_op_global_pool(mc_onnx_node *node) {
    return mc_onnx_reduce(node, node->inputs[0], node->row->variant,
                          mc_onnx_axes_from(2, mc_onnx_rank(node, node->inputs[0])), true);
}

mc_onnx_value mc_onnx_op_lp_norm(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    unsigned axes = 1U << mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", -1));
    mc_value norm =
        reduce_values(graph, x.id, mc_onnx_int(node, "p", 2) == 1 ? MC_ONNX_L1 : MC_ONNX_L2, axes, true);
    return mc_onnx_like(x,
                        mc_graph_binary(graph, MC_GATE, mc_graph_binary(graph, MC_DIVIDE, x.id, norm), norm));
}

static mc_value flip(mc_graph *graph, mc_value x, int axis) {
    return mc_graph_slice(graph, x, axis, -1, INT64_MIN, -1);
}

mc_onnx_value mc_onnx_op_cumulative_sum(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int axis = mc_onnx_working_axis(node, x, mc_onnx_to_integer(node, mc_onnx_number(node, "axis", 1, 0)));
    bool reverse = mc_onnx_int(node, "reverse", 0);
    mc_value y = mc_graph_cumulative_sum(graph, reverse ? flip(graph, x.id, axis) : x.id, axis);
    if (mc_onnx_int(node, "exclusive", 0))
        y = mc_graph_slice(graph, mc_graph_pad(graph, y, axis, 1, 0, 0), axis, 0, -1, 1);
    return mc_onnx_like(x, reverse ? flip(graph, y, axis) : y);
}
