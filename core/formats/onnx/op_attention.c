/* The Attention operator, which PyTorch writes from opset 23. It is computed on [n, heads, steps, features].
 */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK };
static const int swap_heads_and_steps[] = {0, 2, 1, 3};

static mc_onnx_value read_heads(const mc_onnx_node *node, size_t input, const char *count_name) {
    mc_onnx_value x = node->inputs[input];
    mc_shape shape = mc_onnx_shape(node, x);
    if (shape.rank == 4 && shape.dims[1] > 0 && shape.dims[3] > 0)
        return x;
    int64_t heads = mc_onnx_int(node, count_name, 0);
    if (shape.rank != 3 || heads < 1 || shape.dims[2] < 1 || shape.dims[2] % heads)
        return mc_onnx_fail(node, MC_INVALID, "Attention can't find its heads in the shape %s",
                            mc_shape_format(&shape).text);
    x = mc_onnx_reshape(node, x, MC_SHAPE(shape.dims[0], shape.dims[1], heads, shape.dims[2] / heads));
    return mc_onnx_transpose(node, x, swap_heads_and_steps);
}

/* The keys or the values, with each head repeated for its group of query heads. */
static mc_onnx_value read_shared_heads(const mc_onnx_node *node, size_t input, int64_t query_heads) {
    mc_onnx_value x = read_heads(node, input, "kv_num_heads");
    int64_t heads = mc_onnx_shape(node, x).dims[1];
    if (mc_onnx_failed(node) || heads == query_heads)
        return x;
    if (query_heads % heads)
        return mc_onnx_fail(node, MC_INVALID, "the heads of the keys must divide those of the queries");
    int64_t group_size = query_heads / heads;
    mc_value ids = mc_graph_range(node->graph, mc_graph_scalar(node->graph, (float)query_heads));
    ids = mc_graph_apply(node->graph, MC_FLOOR,
                         mc_graph_with_scalar(node->graph, MC_DIVIDE, ids, (float)group_size));
    return mc_onnx_like(x, mc_graph_gather(node->graph, x.id, ids, mc_onnx_working_axis(node, x, 1)));
}

static mc_onnx_value add_mask(const mc_onnx_node *node, mc_onnx_value scores, mc_onnx_value mask) {
    int64_t keys = mc_onnx_shape(node, scores).dims[3];
    if (mc_onnx_shape(node, mask).dims[mc_onnx_axis(node, -1, mc_onnx_rank(node, mask))] != keys)
        return mc_onnx_fail(node, MC_UNSUPPORTED, "the mask of Attention must cover all the keys");
    if (mask.type == MC_ONNX_BOOLEAN) /* the logarithm turns 1 and 0 into 0 and minus infinity */
        mask = mc_onnx_like(mask, mc_graph_apply(node->graph, MC_LOG, mask.id));
    return mc_onnx_combine(node, MC_ADD, scores, mask);
}

mc_onnx_value mc_onnx_op_attention(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value query = read_heads(node, QUERY, "q_num_heads"), mask = mc_onnx_input(node, MASK);
    mc_shape shape = mc_onnx_shape(node, query);
    mc_onnx_value key = read_shared_heads(node, KEY, shape.dims[1]);
    mc_onnx_value value = read_shared_heads(node, VALUE, shape.dims[1]);
    if (mc_onnx_failed(node))
        return MC_ONNX_NONE;

    mc_onnx_value scores = mc_onnx_matmul(node, query, mc_onnx_transpose(node, key, (int[]){0, 1, 3, 2}));
    float scale = mc_onnx_float(node, "scale", 1 / sqrtf((float)shape.dims[3]));
    scores = mc_onnx_like(scores, mc_graph_with_scalar(graph, MC_MULTIPLY, scores.id, scale));
    if (mask.id)
        scores = add_mask(node, scores, mask);
    mc_onnx_work_along(node, scores, mc_onnx_axes_from(2, 4));
    mc_softmax_kind kind = mc_onnx_int(node, "is_causal", 0) ? MC_CAUSAL_SOFTMAX : MC_SOFTMAX;
    mc_value weights = mc_graph_softmax(graph, scores.id, -1, kind);
    if (mask.id) /* a query that sees no key has NaN for weights, and must give zeros */
        weights =
            mc_graph_binary(graph, MC_GATE, weights, mc_graph_binary(graph, MC_EQUAL, weights, weights));
    weights = mc_graph_dropout(graph, weights, MC_DROPOUT_PLAIN, node->lost_dropout_rate, 0);

    mc_onnx_value y = mc_onnx_matmul(node, mc_onnx_like(scores, weights), value);
    if (mc_onnx_rank(node, node->inputs[QUERY]) == 4 || mc_onnx_failed(node))
        return y;
    int64_t width = shape.dims[1] * mc_onnx_shape(node, y).dims[3];
    return mc_onnx_reshape(node, mc_onnx_transpose(node, y, swap_heads_and_steps),
                           MC_SHAPE(shape.dims[0], shape.dims[2], width));
}
