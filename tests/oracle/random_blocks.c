/* Random blocks of image networks, which the passes fuse. */
#include "tests/oracle/networks.h"

static bool chance(test_network *network, double share) {
    return random_chance(&network->random, share);
}

static mc_value activate(test_network *network, mc_value x) {
    static const mc_activation kinds[] = {
        {MC_CLIP, 0, 1.5F}, {MC_SILU, 0, 0}, {MC_HARD_SILU, 0, 0}, {MC_IDENTITY, 0, 0}};
    mc_shape shape = mc_graph_shape(network->graph, x);
    mc_value scale = network_weights(network, MC_SHAPE((int64_t)mc_last_size(&shape)), 2);
    x = chance(network, 0.5) ? mc_graph_binary(network->graph, MC_MULTIPLY, x, scale) : x;
    x = mc_graph_activation(network->graph, x, RANDOM_ITEM(&network->random, kinds));
    return chance(network, 0.15) ? network_dropout(network, x, 0.2F) : x;
}

static mc_value depthwise(test_network *network, mc_value x, int64_t channels) {
    static const int64_t sizes[] = {3, 3, 3, 5, 5, 7, 2};
    int64_t size = RANDOM_ITEM(&network->random, sizes), stride = random_between(&network->random, 1, 2);
    int64_t dilation = chance(network, 0.15) ? 2 : 1;
    mc_window window = {
        .stride = {stride, stride}, .dilation = {dilation, dilation}, .padding = MC_PAD_SAME_UPPER};
    mc_value weights = network_weights(network, MC_SHAPE(size, size, 1, channels), 2.0 / (double)size);
    x = mc_graph_conv(network->graph, x, weights, window, channels);
    return mc_graph_binary(network->graph, MC_ADD, x, network_weights(network, MC_SHAPE(channels), 1));
}

static mc_value squeeze_and_excite(test_network *network, mc_value x, int64_t channels) {
    mc_graph *graph = network->graph;
    mc_value gate = network_dense(network, mc_graph_reduce(graph, x, MC_REDUCE_MEAN, 2 | 4, true), 3);
    gate = network_dense(network, activate(network, gate), channels);
    gate = mc_graph_activation(graph, gate, (mc_activation){.kind = MC_SIGMOID});
    return chance(network, 0.5) ? mc_graph_binary(graph, MC_MULTIPLY, x, gate)
                                : mc_graph_binary(graph, MC_MULTIPLY, gate, x);
}

/* MobileNet's and EfficientNet's: an expansion, a depthwise window, squeeze-and-excite and a projection, with
 * any of them left out. */
mc_value network_random_blocks(test_network *network) {
    static const int64_t widths[] = {6, 16, 17, 32, 40, 72};
    mc_graph *graph = network->graph;
    /* A tall or a wide image has several tiles. An input may have several images, as a video does. */
    int64_t height = chance(network, 0.2) ? random_between(&network->random, 48, 101)
                                          : random_between(&network->random, 1, 9);
    mc_shape shape = MC_SHAPE(random_between(&network->random, 1, 2), height,
                              random_between(&network->random, 1, height > 9 ? 3 : 17), 3);
    if (chance(network, 0.15))
        shape = MC_SHAPE(1, random_between(&network->random, 1, 2),
                         random_between(&network->random, 257, 600), 3);
    else if (chance(network, 0.2))
        shape.dims[1] = shape.dims[2] = MC_DYNAMIC;
    mc_value x = mc_graph_reshape(graph, mc_graph_input(graph, mc_shape_with(&shape, 0, 1)), shape);
    for (int64_t left = random_between(&network->random, 1, 2); left > 0; left--) {
        int64_t channels = chance(network, 0.8) ? RANDOM_ITEM(&network->random, widths) : 3;
        mc_value y = channels > 3 ? activate(network, network_dense(network, x, channels)) : x;
        y = activate(network, depthwise(network, y, channels));
        y = chance(network, 0.5) ? squeeze_and_excite(network, y, channels) : y;
        y = network_dense(network, y, 3);
        mc_shape before = mc_graph_shape(graph, x), after = mc_graph_shape(graph, y);
        bool fits = !mc_shape_is_dynamic(&after) && mc_shape_equal(&before, &after);
        x = fits ? mc_graph_binary(graph, MC_ADD, x, y) : y;
    }
    shape = mc_graph_shape(graph, x);
    return mc_graph_reshape(graph, x, mc_shape_with(&shape, 0, 1));
}

static mc_value double_size(test_network *network, mc_value x) {
    for (int axis = mc_graph_shape(network->graph, x).rank - 2; axis > 0; axis--)
        x = mc_graph_resize(network->graph, x, axis,
                            (mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_ASYMMETRIC, .scale = 2});
    return x;
}

/* A U-Net's: the upsampled image, perhaps beside a skip connection, goes into a convolution. Now and then the
 * image is large enough to be cut into tiles. */
mc_value network_random_decoder(test_network *network) {
    static const int64_t widths[] = {8, 9, 16, 33}, longest[] = {30, 7, 3};
    mc_graph *graph = network->graph;
    int64_t axes = random_between(&network->random, 1, 3), channels = RANDOM_ITEM(&network->random, widths);
    int64_t filters = RANDOM_ITEM(&network->random, widths);
    bool dynamic = chance(network, 0.2), large = !dynamic && axes == 2 && chance(network, 0.2);
    channels += large ? 70 : 0;
    mc_shape shape = MC_SHAPE(1, 2), kernel = MC_SHAPE(channels, large ? 2 : filters);
    for (int64_t axis = 0; axis < axes; axis++) {
        int64_t length = large ? random_between(&network->random, 17, 19)
                               : random_between(&network->random, 1, longest[axes - 1]);
        shape = mc_shape_with(&shape, 1, dynamic ? MC_DYNAMIC : length);
        kernel = mc_shape_with(&kernel, 0, 3);
    }
    mc_value input = mc_graph_input(graph, shape), x = network_dense(network, input, channels);
    x = double_size(network, chance(network, 0.7) ? network_dropout(network, x, 0.3F) : x);
    if (chance(network, 0.7)) {
        mc_value skip = activate(network, network_dense(network, double_size(network, input), 8));
        x = mc_graph_concat(graph, (mc_value[]){skip, x}, 2, -1);
        kernel.dims[axes] += 8;
    }
    mc_window same = {.stride = {1, 1, 1}, .dilation = {1, 1, 1}, .padding = MC_PAD_SAME_UPPER};
    return activate(network, mc_graph_conv(graph, x, network_weights(network, kernel, 0.2), same, 1));
}
