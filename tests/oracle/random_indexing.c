/* Random networks that look up, assign, slice and pad by indices and by dynamic sizes, between dropout sites.
 */
#include "core/graph/indexing.h"
#include "core/graph/numbers.h"
#include "core/lowerings/dynamic_axes.h"
#include "tests/oracle/networks.h"

enum { STEPS = 1, CHANNELS = 2, MOST_CHANNELS = 5 };

/* Indices in the shape of x, that pick among its channels and may count from the end. */
static mc_value channel_indices(test_network *network, mc_value x) {
    int64_t channels = mc_graph_shape(network->graph, x).dims[CHANNELS];
    float picks[MOST_CHANNELS];
    for (int64_t i = 0; i < channels; i++)
        picks[i] = (float)random_between(&network->random, -channels, channels - 1);
    return mc_graph_binary(network->graph, MC_ADD, mc_graph_with_scalar(network->graph, MC_GATE, x, 0),
                           mc_graph_constant(network->graph, MC_SHAPE(channels), picks));
}

/* x is [1, steps, channels], and so is the result. */
static mc_value random_step(test_network *network, mc_value x) {
    mc_graph *graph = network->graph;
    test_random *random = &network->random;
    mc_value steps = mc_graph_size(graph, x, STEPS),
             odd = mc_graph_with_scalar(graph, MC_REMAINDER, steps, 2);
    mc_value half =
        mc_graph_with_scalar(graph, MC_DIVIDE, mc_graph_binary(graph, MC_SUBTRACT, steps, odd), 2);
    mc_value last_step = mc_graph_constant(graph, MC_SHAPE(1, 1, 2), (float[]){0, -1});
    mc_scatter_kind kind = (mc_scatter_kind)random_between(random, MC_SCATTER_REPLACE, MC_SCATTER_MIN);
    static const mc_border borders[] = {MC_BORDER_CONSTANT, MC_BORDER_EDGE, MC_BORDER_WRAP};
    switch (random_between(random, 0, 7)) {
    case 0:
        return mc_graph_pad_by(graph, x, STEPS, half, odd, RANDOM_ITEM(random, borders), 0.5F);
    case 1:
        return mc_graph_slice_between(graph, x, STEPS, half, steps, random_between(random, 1, 2));
    case 2:
        return mc_graph_tile_by(graph, x, STEPS, mc_graph_with_scalar(graph, MC_ADD, odd, 1));
    case 3:
        return mc_graph_cumulative_sum(graph, x, (int)random_between(random, STEPS, CHANNELS));
    case 4:
        return mc_graph_gather_elements(graph, x, channel_indices(network, x), CHANNELS);
    case 5:
        return mc_graph_scatter_elements(graph, x, channel_indices(network, x),
                                         network_dropout(network, x, 0.3F), CHANNELS, kind);
    case 6:
        return mc_graph_scatter_nd(graph, x, last_step,
                                   mc_graph_reduce(graph, x, MC_REDUCE_MEAN, 1U << STEPS, true), kind);
    default:
        return mc_graph_binary(graph, MC_ADD, x, mc_graph_gather_nd(graph, x, last_step, 0));
    }
}

mc_value network_random_indexing(test_network *network) {
    mc_graph *graph = network->graph;
    test_random *random = &network->random;
    int64_t steps = random_chance(random, 0.7) ? MC_DYNAMIC : random_between(random, 1, 6);
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, random_between(random, 1, MOST_CHANNELS), steps));
    x = mc_graph_move_axis(graph, x, 1, CHANNELS);
    for (int64_t left = random_between(random, 1, 4); left > 0; left--) {
        if (random_chance(random, 0.4))
            x = network_dropout(network, x, 0.25F);
        x = random_step(network, x);
        if (random_chance(random, 0.3))
            x = network_dense(network, x, random_between(random, 1, MOST_CHANNELS));
    }
    return x;
}
