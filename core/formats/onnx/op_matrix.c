/* Matrix products. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

mc_onnx_value mc_onnx_matmul(const mc_onnx_node *node, mc_onnx_value a, mc_onnx_value b) {
    int a_rank = mc_onnx_rank(node, a), b_rank = mc_onnx_rank(node, b);
    if (a_rank == 0 || b_rank == 0)
        return mc_onnx_fail(node, MC_INVALID, "a matrix product can't take a scalar");
    mc_onnx_working_axis(node, a, -1);
    mc_onnx_working_axis(node, b, b_rank > 1 ? -2 : -1);
    bool in_rows = a.batch.present && a.batch.axis == a_rank - 2;
    bool in_columns = b.batch.present && b.batch.axis == b_rank - 1;
    if ((in_rows && b.batch.present) || (in_columns && a.batch.present))
        return mc_onnx_fail_mixing(node);

    mc_onnx_value pair[] = {a, b};
    int rank = a_rank > b_rank ? a_rank : b_rank;
    if (in_rows) {
        a.batch.axis = rank - 2;
    } else if (in_columns) {
        a.batch = b.batch;
        a.batch.axis = rank - 1 - (a_rank == 1);
    } else {
        a.batch = mc_onnx_align(node, pair, 2);
    }
    mc_graph *graph = node->graph;
    mc_value product = mc_graph_matmul(graph, pair[0].id, pair[1].id);
    if (a.type == MC_ONNX_INTEGER) /* no partial sum is larger than the product of the magnitudes */
        product = mc_graph_require_exact(graph, product,
                                         mc_graph_matmul(graph, mc_graph_apply(graph, MC_ABS, pair[0].id),
                                                         mc_graph_apply(graph, MC_ABS, pair[1].id)));
    return mc_onnx_like(a, product);
}

mc_onnx_value mc_onnx_op_matmul(mc_onnx_node *node) {
    return mc_onnx_matmul(node, node->inputs[0], node->inputs[1]);
}

static mc_onnx_value gemm_operand(const mc_onnx_node *node, size_t input, const char *transposed) {
    mc_onnx_value x = node->inputs[input];
    if (mc_onnx_rank(node, x) != 2)
        return mc_onnx_fail(node, MC_INVALID, "Gemm needs matrices, but input %zu has %d axes", input + 1,
                            mc_onnx_rank(node, x));
    return mc_onnx_int(node, transposed, 0) ? mc_onnx_transpose(node, x, (int[]){1, 0}) : x;
}

static mc_onnx_value scaled_by(const mc_onnx_node *node, mc_onnx_value x, const char *attribute) {
    float factor = mc_onnx_float(node, attribute, 1);
    return factor == 1 ? x : mc_onnx_like(x, mc_graph_with_scalar(node->graph, MC_MULTIPLY, x.id, factor));
}

mc_onnx_value mc_onnx_op_gemm(mc_onnx_node *node) {
    mc_onnx_value a = gemm_operand(node, 0, "transA"), b = gemm_operand(node, 1, "transB");
    mc_onnx_value product = scaled_by(node, mc_onnx_matmul(node, a, b), "alpha");
    mc_onnx_value bias = mc_onnx_input(node, 2);
    return bias.id ? mc_onnx_combine(node, MC_ADD, product, scaled_by(node, bias, "beta")) : product;
}
