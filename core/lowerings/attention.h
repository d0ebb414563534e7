/* Scaled dot-product attention, up to its weights. Each reader adds its own dropout, and multiplies by
 * the values. */
#pragma once

#include "core/graph/graph.h"

/* Everything is optional. `allowed` and `bias` broadcast against the scores, [..., queries, keys]. */
typedef struct {
    float scale;        /* of the scores; 0 for none */
    mc_value bias;      /* added to the scaled scores */
    mc_value allowed;   /* 0 where a query may not see a key */
    bool causal;        /* query i sees keys 0..i alone */
    bool zero_if_empty; /* a query that is allowed no key gets weights of 0, and not even ones */
} mc_attention;

/* [n, steps, heads * size] to [n, heads, steps, size], and back. */
mc_value mc_graph_split_heads(mc_graph *graph, mc_value x, int64_t heads);
mc_value mc_graph_merge_heads(mc_graph *graph, mc_value x);

/* [..., queries, size] and [..., keys, size] to [..., queries, keys]. */
mc_value mc_graph_attention_scores(mc_graph *graph, mc_value queries, mc_value keys);
/* The softmax of the scores over the keys, before dropout. */
mc_value mc_graph_attention_weights(mc_graph *graph, mc_value scores, const mc_attention *attention);

/* A softmax that gives no weight where the optional `allowed` is 0. */
mc_value mc_graph_masked_softmax(mc_graph *graph, mc_value x, int axis, mc_value allowed, bool zero_if_empty);
