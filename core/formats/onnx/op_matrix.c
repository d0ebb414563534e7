/* Matrix products, and attention. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <math.h>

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
    return mc_onnx_like(a, mc_graph_matmul(node->graph, pair[0].id, pair[1].id));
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
    return factor == 1 ? x : mc_onnx_like(x, mc_onnx_with_scalar(node->graph, MC_MULTIPLY, x.id, factor));
}

mc_onnx_value mc_onnx_op_gemm(mc_onnx_node *node) {
    mc_onnx_value a = gemm_operand(node, 0, "transA"), b = gemm_operand(node, 1, "transB");
    mc_onnx_value product = scaled_by(node, mc_onnx_matmul(node, a, b), "alpha");
    mc_onnx_value bias = mc_onnx_input(node, 2);
    return bias.id ? mc_onnx_combine(node, MC_ADD, product, scaled_by(node, bias, "beta")) : product;
}

/* On [n, heads, steps, features], as PyTorch writes it from opset 23 for attention without dropout. */
mc_onnx_value mc_onnx_op_attention(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value query = node->inputs[0], key = node->inputs[1], mask = mc_onnx_input(node, 3);
    mc_shape query_shape = mc_onnx_shape(node, query), key_shape = mc_onnx_shape(node, key);
    bool cached = false;
    for (size_t i = 4; i < node->proto->n_input; i++)
        cached |= node->inputs[i].id != MC_NO_VALUE;
    if (cached || query_shape.rank != 4 || key_shape.rank != 4 || query_shape.dims[3] == MC_OPEN)
        return mc_onnx_fail(
            node, MC_UNSUPPORTED,
            "Attention is supported on 4 axes, without a cache; export with opset_version=20");
    mc_onnx_value scores = mc_onnx_matmul(node, query, mc_onnx_transpose(node, key, (int[]){0, 1, 3, 2}));
    float scale = mc_onnx_float(node, "scale", 1 / sqrtf((float)query_shape.dims[3]));
    scores = mc_onnx_like(scores, mc_onnx_with_scalar(graph, MC_MULTIPLY, scores.id, scale));
    if (mask.id) {
        if (mc_onnx_shape(node, mask).dims[mc_onnx_axis(node, -1, mc_onnx_rank(node, mask))] !=
            key_shape.dims[2])
            return mc_onnx_fail(node, MC_UNSUPPORTED, "the mask of Attention must cover all the keys");
        if (mask.type == MC_ONNX_BOOLEAN) /* the logarithm turns 1 and 0 into 0 and minus infinity */
            mask = mc_onnx_like(mask, mc_onnx_apply(graph, MC_LOG, mask.id));
        scores = mc_onnx_combine(node, MC_ADD, scores, mask);
    }
    mc_onnx_work_along(node, scores, mc_onnx_axes_from(2, 4));
    mc_softmax_kind kind = mc_onnx_int(node, "is_causal", 0) ? MC_CAUSAL_SOFTMAX : MC_SOFTMAX;
    return mc_onnx_matmul(node, mc_onnx_like(scores, mc_graph_softmax(graph, scores.id, -1, kind)),
                          node->inputs[2]);
}
