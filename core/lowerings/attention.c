#include "core/lowerings/attention.h"

/* Finite, so that the softmax of a row with nothing allowed is even, and not NaN. */
#define MASKED_SCORE (-1e9F)

static const int swap_steps_and_heads[] = {0, 2, 1, 3};

mc_value mc_graph_split_heads(mc_graph *graph, mc_value x, int64_t heads) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (shape.rank != 3 || heads < 1 || shape.dims[2] < 1 || shape.dims[2] % heads)
        return mc_graph_fail(graph, MC_INVALID, "the shape %s can't be split into %jd heads",
                             mc_shape_format(&shape).text, (intmax_t)heads);
    x = mc_graph_reshape(graph, x, MC_SHAPE(shape.dims[0], shape.dims[1], heads, shape.dims[2] / heads));
    return mc_graph_transpose(graph, x, swap_steps_and_heads);
}

mc_value mc_graph_merge_heads(mc_graph *graph, mc_value x) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (shape.rank != 4 || shape.dims[1] < 1 || shape.dims[3] < 1)
        return mc_graph_fail(graph, MC_INVALID, "the shape %s has no heads to merge",
                             mc_shape_format(&shape).text);
    x = mc_graph_transpose(graph, x, swap_steps_and_heads);
    return mc_graph_reshape(graph, x, MC_SHAPE(shape.dims[0], shape.dims[2], shape.dims[1] * shape.dims[3]));
}

mc_value mc_graph_attention_scores(mc_graph *graph, mc_value queries, mc_value keys) {
    return mc_graph_matmul(graph, queries, mc_graph_move_axis(graph, keys, -1, -2));
}

mc_value mc_graph_masked_softmax(mc_graph *graph, mc_value x, int axis, mc_value allowed,
                                 bool zero_if_empty) {
    if (!allowed)
        return mc_graph_softmax(graph, x, axis, MC_SOFTMAX);
    mc_value hidden = mc_graph_with_scalar(graph, MC_MULTIPLY,
                                           mc_graph_with_scalar(graph, MC_EQUAL, allowed, 0), MASKED_SCORE);
    x = mc_graph_binary(graph, MC_ADD, mc_graph_binary(graph, MC_GATE, x, allowed), hidden);
    mc_value weights = mc_graph_softmax(graph, x, axis, MC_SOFTMAX);
    return zero_if_empty ? mc_graph_binary(graph, MC_GATE, weights, allowed) : weights;
}

mc_value mc_graph_attention_weights(mc_graph *graph, mc_value scores, const mc_attention *attention) {
    mc_value allowed = attention->allowed;
    if (attention->scale != 0)
        scores = mc_graph_with_scalar(graph, MC_MULTIPLY, scores, attention->scale);
    if (attention->bias)
        scores = mc_graph_binary(graph, MC_ADD, scores, attention->bias);
    if (attention->causal && !allowed)
        return mc_graph_softmax(graph, scores, -1, MC_CAUSAL_SOFTMAX);
    if (attention->causal) {
        /* The causal softmax of zeros is 0 above the diagonal and positive elsewhere, at any length. */
        mc_value zeros = mc_graph_with_scalar(graph, MC_GATE, scores, 0);
        allowed =
            mc_graph_binary(graph, MC_GATE, allowed, mc_graph_softmax(graph, zeros, -1, MC_CAUSAL_SOFTMAX));
    }
    return mc_graph_masked_softmax(graph, scores, -1, allowed, attention->zero_if_empty);
}
