/* Random transformers, written in each of the ways that core/passes looks for, and in some that it must
 * leave. */
#include <math.h>

#include "core/lowerings/attention.h"
#include "core/lowerings/norms.h"
#include "tests/oracle/networks.h"

typedef struct {
    test_network *network;
    mc_graph *graph;
    int64_t steps, heads, head_size, width;
    mc_value allowed; /* [1, 1, 1, steps] */
} transformer;

static int64_t choose(const transformer *own, int64_t count) {
    return random_between(&own->network->random, 0, count - 1);
}

static mc_value with_number(const transformer *own, mc_binary_kind kind, mc_value x, float number) {
    return mc_graph_binary(own->graph, kind, x, mc_graph_scalar(own->graph, number));
}

static mc_value drop(const transformer *own, mc_value x) {
    static const float rates[] = {0, 0.1F, 0.1F, 0.5F};
    unsigned shared_axes = choose(own, 12) ? 0 : 2;
    return mc_graph_dropout(own->graph, x, MC_DROPOUT_PLAIN, rates[choose(own, 4)], shared_axes);
}

static mc_value norm(const transformer *own, mc_value x) {
    mc_value scale = choose(own, 4) ? network_weights(own->network, MC_SHAPE(own->width), 1) : MC_NO_VALUE;
    mc_value offset = choose(own, 4) ? network_weights(own->network, MC_SHAPE(own->width), 1) : MC_NO_VALUE;
    return mc_graph_scale_and_offset(own->graph, mc_graph_layer_norm(own->graph, x, -1, 1e-3F), scale,
                                     offset);
}

static mc_value gelu(const transformer *own, mc_value x) {
    mc_value cdf = with_number(own, MC_DIVIDE, x, choose(own, 5) ? (float)M_SQRT2 : 1.5F);
    cdf = with_number(own, MC_ADD, mc_graph_activation(own->graph, cdf, (mc_activation){.kind = MC_ERF}), 1);
    int64_t halved = choose(own, 4);
    if (halved == 0)
        x = with_number(own, MC_MULTIPLY, x, 0.5F);
    if (halved == 1)
        cdf = with_number(own, MC_MULTIPLY, cdf, 0.5F);
    x = mc_graph_binary(own->graph, MC_MULTIPLY, x, cdf);
    return halved == 2 ? with_number(own, MC_MULTIPLY, x, 0.5F) : x;
}

/* As the ONNX reader has Where(IsNaN(weights), 0, weights). */
static mc_value without_nan(const transformer *own, mc_value weights) {
    mc_graph *graph = own->graph;
    mc_value is_nan = with_number(own, MC_EQUAL, mc_graph_binary(graph, MC_EQUAL, weights, weights), 0);
    mc_value zeros = mc_graph_binary(graph, MC_GATE, mc_graph_scalar(graph, 0), is_nan);
    mc_value rest = mc_graph_binary(graph, MC_GATE, weights, with_number(own, MC_EQUAL, is_nan, 0));
    return mc_graph_binary(graph, MC_ADD, zeros, rest);
}

static mc_value attend(const transformer *own, mc_value x) {
    mc_graph *graph = own->graph;
    mc_value operands[3];
    for (int i = 0; i < 3; i++) {
        int64_t size = own->head_size + (i == 2 ? choose(own, 2) : 0);
        operands[i] =
            mc_graph_split_heads(graph, network_dense(own->network, x, own->heads * size), own->heads);
        if (!choose(own, 3))
            operands[i] = with_number(own, MC_MULTIPLY, operands[i], 0.7F);
    }
    mc_attention options = {.scale = 0.5F * (float)choose(own, 2), .causal = !choose(own, 5)};
    int64_t fixed_steps = own->steps == MC_DYNAMIC ? 1 : own->steps, mask = choose(own, 4);
    if (mask == 0)
        options.bias = network_weights(own->network, MC_SHAPE(own->heads, fixed_steps, fixed_steps), 2);
    if (mask == 1) {
        options.allowed = own->allowed;
        options.zero_if_empty = choose(own, 2);
    }
    mc_value scores = mc_graph_attention_scores(graph, operands[0], operands[1]);
    mc_value weights = mc_graph_attention_weights(graph, scores, &options);
    if (mask == 2)
        weights = without_nan(own, weights);
    x = mc_graph_merge_heads(graph, mc_graph_matmul(graph, drop(own, weights), operands[2]));
    return network_dense(own->network, x, own->width);
}

static mc_value feed_forward(const transformer *own, mc_value x) {
    return network_dense(own->network, gelu(own, network_dense(own->network, x, 7)), own->width);
}

static mc_value add_branch(const transformer *own, mc_value x,
                           mc_value (*branch)(const transformer *, mc_value)) {
    bool norm_first = !choose(own, 3);
    mc_value y = drop(own, choose(own, 12) ? branch(own, norm_first ? norm(own, x) : x) : x);
    x = choose(own, 2) ? mc_graph_binary(own->graph, MC_ADD, x, y)
                       : mc_graph_binary(own->graph, MC_ADD, y, x);
    return norm_first ? x : norm(own, x);
}

mc_value network_random_transformer(test_network *network) {
    static const int64_t steps[] = {MC_DYNAMIC, MC_DYNAMIC, MC_DYNAMIC, 1, 3, 9, 26, 35},
                         sizes[] = {1, 4, 9, 16, 17, 33};
    mc_graph *graph = network->graph;
    transformer own = {.network = network, .graph = graph};
    own.steps = RANDOM_ITEM(&network->random, steps);
    own.heads = 1 + choose(&own, 3);
    own.head_size = RANDOM_ITEM(&network->random, sizes);
    own.width = 5 + choose(&own, 14);
    mc_value input = mc_graph_input(graph, MC_SHAPE(1, own.steps, 3));
    own.allowed = with_number(&own, MC_LESS, mc_graph_slice(graph, input, 2, 0, 1, 1), 0.5F);
    own.allowed = mc_graph_reshape(graph, own.allowed, MC_SHAPE(1, 1, 1, own.steps));
    mc_value x = mc_graph_activation(graph, input, (mc_activation){.kind = MC_TANH});
    x = drop(&own, network_dense(network, x, own.width));
    for (int64_t layers = 1 + choose(&own, 2); layers > 0; layers--)
        x = add_branch(&own, add_branch(&own, x, attend), feed_forward);
    int64_t head = choose(&own, 4);
    if (head == 0)
        x = mc_graph_gather(graph, x, mc_graph_scalar(graph, 0), 1);
    if (head == 1)
        x = mc_graph_slice(graph, x, 1, 0, 1, 1);
    if (head == 2)
        x = mc_graph_slice(graph, x, 1, -1, INT64_MAX, 1);
    return network_dense(network, x, 3);
}
