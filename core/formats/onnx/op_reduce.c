/* Sums, means and extremes over axes, and running sums. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"

#include <math.h>

static mc_value log_sum_exp(mc_graph *graph, mc_value x, unsigned axes, bool keep) {
    mc_value shifted =
        mc_graph_binary(graph, MC_SUBTRACT, x, mc_graph_reduce(graph, x, MC_REDUCE_MAX, axes, true));
    mc_value sum = mc_graph_reduce(graph, mc_onnx_apply(graph, MC_EXP, shifted), MC_REDUCE_SUM, axes, keep);
    return mc_graph_binary(graph, MC_ADD, mc_onnx_apply(graph, MC_LOG, sum),
                           mc_graph_reduce(graph, x, MC_REDUCE_MAX, axes, keep));
}

static mc_value reduce_values(mc_graph *graph, mc_value x, int kind, unsigned axes, bool keep) {
    if (kind == MC_ONNX_LOG_SUM_EXP)
        return axes ? log_sum_exp(graph, x, axes, keep) : x;
    if (kind == MC_ONNX_L1)
        x = mc_onnx_apply(graph, MC_ABS, x);
    if (kind == MC_ONNX_L2 || kind == MC_ONNX_SUM_SQUARE)
        x = mc_graph_binary(graph, MC_MULTIPLY, x, x);
    if (axes)
        x = mc_graph_reduce(graph, x, kind >= MC_ONNX_L1 ? MC_REDUCE_SUM : kind, axes, keep);
    return kind == MC_ONNX_L2 ? mc_onnx_apply(graph, MC_SQRT, x) : x;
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
    return mc_onnx_apply(graph, MC_TRUNCATE, mc_graph_binary(graph, MC_DIVIDE, sum, count));
}

static mc_onnx_value reduce(const mc_onnx_node *node, unsigned axes, bool keep) {
    mc_onnx_value x = node->inputs[0];
    mc_onnx_work_along(node, x, axes);
    if (!keep)
        x.batch.axis -= __builtin_popcount(axes & mc_onnx_axes_from(0, x.batch.axis));
    if (x.type == MC_ONNX_INTEGER)
        return mc_onnx_like(x, reduce_integers(node->graph, x.id, node->row->variant, axes, keep));
    return mc_onnx_like(x, reduce_values(node->graph, x.id, node->row->variant, axes, keep));
}

static unsigned reduced_axes(const mc_onnx_node *node) {
    int rank = mc_onnx_rank(node, node->inputs[0]);
    mc_onnx_list list = mc_onnx_integers(node, "axes", 1);
    if (list.count == 0 && !mc_onnx_int(node, "noop_with_empty_axes", 0))
        return mc_onnx_axes_from(0, rank);
    return mc_onnx_axes(node, &list, rank);
}

mc_onnx_value mc_onnx_op_reduce(mc_onnx_node *node) {
    return reduce(node, reduced_axes(node), mc_onnx_int(node, "keepdims", 1));
}

mc_onnx_value mc_onnx_op_global_pool(mc_onnx_node *node) {
    return reduce(node, mc_onnx_axes_from(2, mc_onnx_rank(node, node->inputs[0])), true);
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

/* Exporters use it to multiply the sizes of a shape. */
mc_onnx_value mc_onnx_op_reduce_prod(mc_onnx_node *node) {
    if (mc_onnx_rank(node, node->inputs[0]) != 1 || reduced_axes(node) != 1)
        return mc_onnx_fail(node, MC_UNSUPPORTED,
                            "ReduceProd is supported only over a shape or a constant vector");
    mc_value product = mc_graph_scalar(node->graph, 1);
    for (size_t i = 0; i < mc_onnx_entry_count(node, 0) && !mc_onnx_failed(node); i++)
        product = mc_graph_binary(node->graph, MC_MULTIPLY, product, mc_onnx_size_entry(node, 0, i));
    mc_shape shape = mc_onnx_int(node, "keepdims", 1) ? MC_SHAPE(1) : (mc_shape){0};
    return mc_onnx_like(node->inputs[0], mc_graph_reshape(node->graph, product, shape));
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
