/* Random networks that reach every operator, pass and kernel, at sizes around each tile's. */
#include "core/lowerings/conv_transpose.h"
#include "core/lowerings/dynamic_axes.h"
#include "core/lowerings/norms.h"
#include "tests/oracle/networks.h"

static const int64_t widths[] = {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 33, 48, 64, 65, 95, 97, 130, 200};
static const int64_t narrow[] = {1, 2, 3, 4, 5, 8, 9, 16, 17, 33};
static const float rates[] = {0, 0.001F, 0.05F, 0.1F, 0.1F, 0.25F, 0.3F, 0.5F, 0.5F, 0.75F, 0.99F};

static int64_t between(test_network *network, int64_t low, int64_t high) {
    return random_between(&network->random, low, high);
}

static bool chance(test_network *network, double share) {
    return random_chance(&network->random, share);
}

static mc_shape shape_of(const test_network *network, mc_value x) {
    return mc_graph_shape(network->graph, x);
}

static mc_value activate(test_network *network, mc_value x) {
    mc_activation activation = {MC_RELU, 0, 0};
    if (chance(network, 0.5))
        activation = (mc_activation){(mc_activation_kind)between(network, MC_IDENTITY, MC_MISH), 0.25F, 1.5F};
    /* A jump would turn a rounding error into a large one. */
    activation.beta = activation.kind == MC_THRESHOLD_RELU ? activation.alpha : activation.beta;
    return mc_graph_activation(network->graph, x, activation);
}

static mc_value drop(test_network *network, mc_value x) {
    mc_dropout_kind kind = chance(network, 0.85) ? MC_DROPOUT_PLAIN : (mc_dropout_kind)between(network, 1, 2);
    unsigned shared = chance(network, 0.7) ? 0 : (unsigned)between(network, 0, 15);
    return mc_graph_dropout(network->graph, x, kind, RANDOM_ITEM(&network->random, rates), shared);
}

/* Batch norm, or arithmetic with a constant, along `axis`. */
static mc_value rescale(test_network *network, mc_value x, int axis) {
    static const mc_binary_kind kinds[] = {MC_ADD,     MC_SUBTRACT, MC_MULTIPLY,
                                           MC_MAXIMUM, MC_MINIMUM,  MC_PRELU};
    mc_graph *graph = network->graph;
    mc_shape shape = shape_of(network, x), own = {shape.rank - axis, {shape.dims[axis], 1, 1, 1}};
    mc_value first = network_weights(network, chance(network, 0.2) ? (mc_shape){0} : own, 1);
    if (chance(network, 0.5)) {
        mc_binary_kind kind = RANDOM_ITEM(&network->random, kinds);
        return chance(network, 0.8) ? mc_graph_binary(graph, kind, x, first)
                                    : mc_graph_binary(graph, kind, first, x);
    }
    mc_value variance =
        mc_graph_activation(graph, network_weights(network, own, 1), (mc_activation){.kind = MC_EXP});
    mc_value scale = network_weights(network, own, 1.5);
    if (chance(network, 0.5))
        scale = mc_graph_activation(graph, scale, (mc_activation){.kind = MC_ABS});
    return mc_graph_batch_norm(graph, x, first, variance, scale, network_weights(network, own, 1), 1e-3F);
}

/* The layers that follow a product, in any order. */
static mc_value decorate(test_network *network, mc_value x, int channel_axis) {
    for (int64_t left = between(network, 1, 4); left > 0; left--) {
        int64_t choice = between(network, 0, 4);
        x = choice < 2   ? drop(network, x)
            : choice < 4 ? activate(network, x)
                         : rescale(network, x, channel_axis);
    }
    return x;
}

static mc_value dense_block(test_network *network, mc_value x, int64_t units) {
    mc_graph *graph = network->graph;
    mc_shape shape = shape_of(network, x);
    int last = shape.rank - 1;
    mc_value y = decorate(network, network_dense(network, x, units), last);
    switch (between(network, 0, 11)) {
    case 0:
        return mc_graph_binary(graph, MC_ADD, x, network_dense(network, y, shape.dims[last]));
    case 1:
        return mc_graph_concat(graph, (mc_value[]){y, x, y, y, y, y, y, y, x},
                               (size_t)between(network, 2, units < 9 ? 9 : 3), -1);
    case 2:
        return mc_graph_layer_norm(graph, y, -1, 1e-3F);
    case 3:
        return mc_graph_softmax(graph, y, (int)between(network, 1, last),
                                (mc_softmax_kind)between(network, 0, 1));
    case 4:
        return mc_graph_binary(graph, MC_MULTIPLY, y,
                               mc_graph_activation(graph, y, (mc_activation){.kind = MC_SIGMOID}));
    default:
        return y;
    }
}

static mc_value dense_network(test_network *network) {
    int64_t width =
        chance(network, 0.2) ? between(network, 500, 1300) : RANDOM_ITEM(&network->random, widths);
    mc_value x =
        mc_graph_input(network->graph, chance(network, 0.8) ? MC_SHAPE(1, width) : MC_SHAPE(1, 3, width));
    x = chance(network, 0.6) ? network_dropout(network, x, RANDOM_ITEM(&network->random, rates)) : x;
    for (int64_t left = between(network, 1, 3); left > 0; left--)
        x = dense_block(network, x, RANDOM_ITEM(&network->random, widths));
    return x;
}

static mc_value sparse_network(test_network *network) {
    mc_graph *graph = network->graph;
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, between(network, 100, 400)));
    for (int64_t left = between(network, 1, 3), first = left; left > 0; left--) {
        x = left == first || chance(network, 0.7) ? network_dropout(network, x, 0.1F) : x;
        int64_t units = between(network, 128, 400);
        x = network_dense(network, x, units);
        mc_value inactive = mc_graph_binary(graph, MC_LESS, network_weights(network, MC_SHAPE(units), 1),
                                            mc_graph_scalar(graph, 0.8F));
        x = mc_graph_binary(graph, MC_SUBTRACT, x,
                            mc_graph_binary(graph, MC_MULTIPLY, inactive, mc_graph_scalar(graph, 6)));
        x = mc_graph_activation(graph, x, (mc_activation){.kind = MC_RELU});
    }
    return dense_block(network, x, RANDOM_ITEM(&network->random, widths));
}

static mc_window random_window(test_network *network, mc_shape shape, bool pool) {
    mc_window window = {.padding = (mc_padding)between(network, 0, 2)};
    bool usual = chance(network, 0.4);
    for (int axis = 0; axis < shape.rank - 2; axis++) {
        window.size[axis] = usual ? 3 : between(network, 1, 3);
        if (usual && axis == 0 && shape.rank > 3 && chance(network, 0.2))
            window.size[axis] = 1;
        if (!usual && axis == shape.rank - 3 && chance(network, 0.2))
            window.size[axis] = between(network, 4, 7);
        window.stride[axis] = usual || chance(network, 0.7) ? 1 : 2;
        window.dilation[axis] = usual || pool || chance(network, 0.8) ? 1 : 2;
        window.before[axis] = between(network, 0, window.size[axis] - 1);
        window.after[axis] = between(network, 0, window.size[axis] - 1);
        if (shape.dims[axis + 1] < 2 * window.size[axis] - 1 && window.padding == MC_PAD_EXPLICIT)
            window.padding = MC_PAD_SAME_UPPER;
    }
    window.ceil_mode = chance(network, 0.3);
    window.count_padding = chance(network, 0.5);
    return window;
}

static mc_value filter_weights(test_network *network, mc_value x, const mc_window *window, int64_t groups,
                               int64_t filters) {
    mc_shape shape = shape_of(network, x), kernel = MC_SHAPE((int64_t)mc_last_size(&shape) / groups, filters);
    for (int axis = 0; axis < shape.rank - 2; axis++)
        kernel = mc_shape_with(&kernel, axis, window->size[axis]);
    return network_weights(network, kernel, 2 / sqrt((double)mc_shape_span(&kernel, 0, kernel.rank - 1)));
}

/* x is channels-last. */
static mc_value convolve(test_network *network, mc_value x, mc_window window, int64_t groups,
                         int64_t filters) {
    return mc_graph_conv(network->graph, x, filter_weights(network, x, &window, groups, filters), window,
                         groups);
}

static mc_value window_layer(test_network *network, mc_value x) {
    mc_shape shape = shape_of(network, x);
    bool pool = chance(network, 0.25);
    mc_window window = random_window(network, shape, pool);
    if (pool)
        return mc_graph_pool(network->graph, x, chance(network, 0.5) ? MC_REDUCE_MAX : MC_REDUCE_MEAN,
                             window);
    int64_t channels = (int64_t)mc_last_size(&shape), groups = 1,
            filters = RANDOM_ITEM(&network->random, narrow);
    if (chance(network, 0.15)) {
        filters = 96; /* enough for skipping zeros to pay */
    } else if (chance(network, 0.25)) {
        groups = channels % 2 || chance(network, 0.5) ? channels : 2;
        filters = groups * between(network, 1, 2);
    }
    return convolve(network, x, window, groups, filters);
}

/* The usual end of a convolutional block. x is channels-last. */
static mc_value pool_pairs(test_network *network, mc_value x) {
    mc_shape shape = shape_of(network, x);
    if (shape.dims[1] < 2 || shape.dims[shape.rank / 2] < 2 || shape.dims[shape.rank - 2] < 2 ||
        chance(network, 0.5))
        return x;
    x = chance(network, 0.5) ? mc_graph_activation(network->graph, x, (mc_activation){.kind = MC_RELU}) : x;
    x = chance(network, 0.4) ? rescale(network, x, shape.rank - 1) : x;
    return mc_graph_pool(network->graph, x, MC_REDUCE_MAX,
                         (mc_window){{2, 2, 2}, {2, 2, 2}, {1, 1, 1}, .ceil_mode = false});
}

static mc_value rearrange(test_network *network, mc_value x, int channel_axis) {
    mc_graph *graph = network->graph;
    int axis = channel_axis == 1 ? 2 : 1;
    mc_shape shape = shape_of(network, x);
    unsigned spatial = ((1U << shape.rank) - 2) & ~(1U << channel_axis);
    int64_t channels = shape.dims[channel_axis];
    switch (between(network, 0, 11)) {
    case 0:
        return mc_graph_pad(graph, x, axis, between(network, 0, 2), 1, chance(network, 0.5) ? 0.5F : 0);
    case 5:
        return mc_graph_group_norm(graph, x, channel_axis,
                                   channels % 2 || chance(network, 0.5) ? channels : 2, 1e-3F);
    case 6:
        return mc_graph_resize(graph, x, axis,
                               (mc_resize){(mc_interpolation)between(network, 0, 4),
                                           (mc_resize_coordinates)between(network, 0, 3), .scale = 2});
    case 1:
        return mc_graph_slice(graph, x, axis, INT64_MAX, INT64_MIN, -between(network, 1, 2));
    case 2:
        return mc_graph_concat(graph, (mc_value[]){x, activate(network, x)}, 2, channel_axis);
    case 3:
        return mc_graph_binary(graph, MC_ADD, x, drop(network, x));
    case 4:
        return mc_graph_binary(graph, MC_MULTIPLY, x,
                               mc_graph_reduce(graph, x, MC_REDUCE_MEAN, spatial, true));
    default:
        return x;
    }
}

static mc_value image_network(test_network *network, bool channels_first) {
    static const int64_t longest[] = {20, 9, 4};
    mc_graph *graph = network->graph;
    mc_shape shape = {.rank = (int)between(network, 3, 5), .dims = {1}};
    int channel_axis = channels_first ? 1 : shape.rank - 1;
    bool dynamic = chance(network, 0.25);
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = axis == channel_axis ? RANDOM_ITEM(&network->random, narrow)
                           : dynamic            ? MC_DYNAMIC
                                                : between(network, 1, longest[shape.rank - 3]);
    mc_value x = mc_graph_input(graph, shape);
    x = chance(network, 0.5) ? drop(network, x) : x;
    for (int64_t left = between(network, 1, 3); left > 0; left--) {
        x = mc_graph_move_axis(graph, x, channel_axis, -1);
        x = pool_pairs(network, window_layer(network, x));
        x = mc_graph_move_axis(graph, x, -1, channel_axis);
        x = rearrange(network, decorate(network, x, channel_axis), channel_axis);
    }
    if (chance(network, 0.3))
        return x;
    if (dynamic || chance(network, 0.3))
        x = mc_graph_reduce(graph, x, (mc_reduction)between(network, 0, 3),
                            ((1U << shape.rank) - 2) & ~(1U << channel_axis), false);
    return network_dense(network, mc_graph_reshape(graph, x, MC_SHAPE(1, MC_DYNAMIC)),
                         RANDOM_ITEM(&network->random, narrow));
}

static const mc_window three_taps = {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}, .padding = MC_PAD_SAME_UPPER};

/* A convolution and what may follow it, with a residual now and then. */
static mc_value conv_block(test_network *network, mc_value x, int64_t filters) {
    mc_shape shape = shape_of(network, x);
    mc_value y = convolve(network, x, three_taps, 1, filters);
    if (chance(network, 0.2))
        y = mc_graph_group_norm(network->graph, y, -1, filters, 1e-3F);
    y = chance(network, 0.5) ? rescale(network, y, shape.rank - 1) : y;
    if (filters == (int64_t)mc_last_size(&shape) && chance(network, 0.7))
        y = mc_graph_binary(network->graph, MC_ADD, x, y);
    return activate(network, y);
}

/* Enlarges x to the size of `skip`, in one of the ways that U-Nets do. */
static mc_value enlarge(test_network *network, mc_value x, mc_value skip) {
    mc_graph *graph = network->graph;
    int rank = shape_of(network, x).rank;
    int64_t way = between(network, 0, 2), size = between(network, 2, 3);
    if (way == 0) {
        mc_window window = {{size, size, size}, {2, 2, 2}, {1, 1, 1}, .before = {size - 2}};
        x = mc_graph_conv_transpose(graph, x, filter_weights(network, x, &window, 1, 5), window, 1);
        x = activate(network, rescale(network, x, rank - 1));
    }
    for (int axis = rank - 2; axis > 0; axis--) {
        mc_value length = mc_graph_size(graph, skip, axis);
        if (way == 1)
            x = mc_graph_resize(graph, x, axis,
                                (mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_ASYMMETRIC, .scale = 2});
        if (way == 2)
            x = mc_graph_resize(graph, x, axis,
                                (mc_resize){MC_RESIZE_LINEAR, (mc_resize_coordinates)between(network, 0, 4),
                                            .length = length});
        mc_value lack = mc_graph_binary(graph, MC_SUBTRACT, length, mc_graph_size(graph, x, axis));
        const float *known = mc_graph_data(graph, lack);
        mc_value none = mc_graph_scalar(graph, 0);
        if (!known || *known != 0)
            x = mc_graph_pad_by(graph, x, axis, axis % 2 ? lack : none, axis % 2 ? none : lack,
                                MC_BORDER_CONSTANT, 0);
    }
    return x;
}

static mc_value u_network(test_network *network) {
    static const mc_window halves = {{2, 2, 2}, {2, 2, 2}, {1, 1, 1}, .padding = MC_PAD_SAME_UPPER};
    static const int64_t channel_counts[] = {3, 8, 16, 17};
    mc_graph *graph = network->graph;
    mc_shape shape = MC_SHAPE(1, 2);
    bool dynamic = chance(network, 0.4);
    for (int64_t axes = between(network, 1, 3), left = axes; left > 0; left--)
        shape = mc_shape_with(&shape, 1, dynamic ? MC_DYNAMIC : between(network, 2, 14 / axes));
    int64_t channels = RANDOM_ITEM(&network->random, channel_counts);
    mc_value skip = conv_block(network, mc_graph_input(graph, shape), channels);
    mc_value x = conv_block(network, mc_graph_pool(graph, skip, MC_REDUCE_MAX, halves), channels);
    x = conv_block(network, drop(network, x), channels);
    mc_value parts[] = {skip, enlarge(network, x, skip), skip};
    x = mc_graph_concat(graph, parts + between(network, 0, 1), 2, -1);
    return network_dense(network, conv_block(network, x, channels), 3);
}

/* Images and volumes that a convolution cuts into tiles. */
static mc_value large_network(test_network *network) {
    mc_shape shape = MC_SHAPE(1, between(network, 33, 60), between(network, 33, 60), 1);
    if (chance(network, 0.5))
        shape = MC_SHAPE(1, between(network, 3, 9), between(network, 15, 20), between(network, 19, 22), 1);
    mc_value x = network_dense(network, mc_graph_input(network->graph, shape), 40);
    x = chance(network, 0.5) ? drop(network, x) : x;
    mc_window window = chance(network, 0.5) ? three_taps : random_window(network, shape, false);
    mc_value y = convolve(network, x, window, 1, 2);
    y = chance(network, 0.5) ? mc_graph_binary(network->graph, MC_ADD, y, convolve(network, x, window, 1, 2))
                             : y;
    return activate(network, pool_pairs(network, y));
}

/* A convolution whose weights, as Winograd's method transforms them, are too many for L2. With twice the
 * channels, they are too many to be stored. */
static mc_value wide_network(test_network *network, int64_t times) {
    static const int64_t channel_counts[] = {260, 130, 65}, shortest[] = {24, 6, 4};
    int64_t axes = between(network, 1, 3);
    mc_shape shape = MC_SHAPE(1, 1);
    for (int axis = 0; axis < axes; axis++)
        shape = mc_shape_with(&shape, 1, shortest[axes - 1] + between(network, 0, 1));
    int64_t channels = channel_counts[axes - 1] * times + between(network, 0, 15);
    mc_value x = network_dense(network, mc_graph_input(network->graph, shape), channels);
    return pool_pairs(network, convolve(network, x, three_taps, 1, channels + 1));
}

static mc_value recurrent_layer(test_network *network, mc_value x, mc_value step_mask, bool sequences) {
    static const int64_t gate_counts[] = {1, 3, 4};
    mc_recurrent layer = {
        .cell = (mc_cell)between(network, 0, 2), .step_mask = step_mask, .sequences = sequences};
    mc_shape shape = shape_of(network, x);
    int64_t units = RANDOM_ITEM(&network->random, narrow), width = gate_counts[layer.cell] * units;
    layer.activation.kind = chance(network, 0.7) ? MC_TANH : MC_RELU;
    layer.gate_activation = (mc_activation){chance(network, 0.7) ? MC_SIGMOID : MC_HARD_SIGMOID, 0.2F, 0.5F};
    layer.weights = network_weights(network, MC_SHAPE(shape.dims[2], width), 1 / sqrt((double)shape.dims[2]));
    layer.recurrent_weights = network_weights(network, MC_SHAPE(units, width), 1 / sqrt((double)units));
    layer.bias = chance(network, 0.8) ? network_weights(network, MC_SHAPE(width), 0.5) : MC_NO_VALUE;
    layer.recurrent_bias =
        chance(network, 0.5) ? network_weights(network, MC_SHAPE(width), 0.5) : MC_NO_VALUE;
    layer.initial_state =
        chance(network, 0.3) ? network_weights(network, MC_SHAPE(1, units), 1) : MC_NO_VALUE;
    if (chance(network, 0.3))
        layer.initial_cell =
            network_dense(network, mc_graph_reduce(network->graph, x, MC_REDUCE_MEAN, 2, false), units);
    layer.final_cell = layer.cell == MC_CELL_LSTM && chance(network, 0.3);
    layer.reset_after = chance(network, 0.5);
    layer.reverse = chance(network, 0.4);
    layer.zero_masked_output = chance(network, 0.5);
    layer.input_rate = chance(network, 0.5) ? 0.2F : 0;
    layer.state_rate = chance(network, 0.5) ? 0.3F : 0;
    layer.input_mask_per_gate = chance(network, 0.5);
    layer.state_mask_per_gate = chance(network, 0.5);
    return mc_graph_recurrent(network->graph, x, &layer);
}

static mc_value sequence_network(test_network *network) {
    mc_graph *graph = network->graph;
    int64_t steps = chance(network, 0.5) ? MC_DYNAMIC : between(network, 1, 6),
            width = RANDOM_ITEM(&network->random, narrow);
    mc_value x, step_mask = MC_NO_VALUE;
    if (chance(network, 0.5)) {
        mc_value ids = mc_graph_input(graph, MC_SHAPE(1, steps));
        x = mc_graph_gather(graph, network_weights(network, MC_SHAPE(NETWORK_TOKENS, width), 1), ids, 0);
        step_mask = mc_graph_binary(graph, MC_LESS, mc_graph_scalar(graph, 2), ids);
    } else { /* several sequences an input, as under TimeDistributed */
        int64_t sequences = chance(network, 0.3) ? MC_DYNAMIC : between(network, 1, 3);
        x = mc_graph_input(graph, MC_SHAPE(1, sequences, steps, width));
        x = mc_graph_reshape(graph, x, MC_SHAPE(sequences, steps, width));
    }
    if (chance(network, 0.5))
        x = recurrent_layer(network, x, step_mask, true);
    x = recurrent_layer(network, chance(network, 0.6) ? drop(network, x) : x, step_mask,
                        chance(network, 0.4));
    if (shape_of(network, x).rank == 3 && chance(network, 0.5))
        x = mc_graph_gather(graph, x, mc_graph_scalar(graph, -1), 1);
    return x;
}

static mc_value attention_network(test_network *network) {
    static const int by_head[] = {0, 2, 1, 3}, keys[] = {0, 2, 3, 1};
    if (chance(network, 0.75))
        return network_random_transformer(network);
    mc_graph *graph = network->graph;
    int64_t steps = chance(network, 0.5) ? MC_DYNAMIC : between(network, 2, 9),
            heads = between(network, 1, 3);
    int64_t width = RANDOM_ITEM(&network->random, narrow);
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, steps, 5)), projected[3];
    x = chance(network, 0.5) ? drop(network, x) : x;
    for (int i = 0; i < 3; i++) {
        mc_value split = mc_graph_reshape(graph, network_dense(network, x, heads * width),
                                          MC_SHAPE(1, steps, heads, width));
        projected[i] = mc_graph_transpose(graph, split, i == 1 ? keys : by_head);
    }
    mc_value scores = mc_graph_matmul(graph, projected[0], projected[1]);
    scores = mc_graph_softmax(graph, scores, -1, chance(network, 0.5) ? MC_SOFTMAX : MC_CAUSAL_SOFTMAX);
    x = mc_graph_transpose(graph, mc_graph_matmul(graph, drop(network, scores), projected[2]), by_head);
    return dense_block(network, mc_graph_reshape(graph, x, MC_SHAPE(1, steps, heads * width)), 4);
}

static mc_value family_network(test_network *network, network_family family) {
    switch (family) {
    case FAMILY_DENSE:
        return dense_network(network);
    case FAMILY_SPARSE:
        return sparse_network(network);
    case FAMILY_SEQUENCES:
        return sequence_network(network);
    case FAMILY_INDEXING:
        return network_random_indexing(network);
    case FAMILY_MOBILE_BLOCKS:
        return network_random_blocks(network);
    case FAMILY_ATTENTION:
        return attention_network(network);
    case FAMILY_U_NETS:
        return u_network(network);
    case FAMILY_WIDE_LAYERS:
        return wide_network(network, 1);
    case FAMILY_HUGE_LAYERS:
        return wide_network(network, 2);
    case FAMILY_DECODERS:
        return network_random_decoder(network);
    case FAMILY_LARGE_IMAGES:
        return large_network(network);
    default:
        return image_network(network, family == FAMILY_CHANNELS_FIRST);
    }
}

mc_value network_random(test_network *network, network_family family) {
    mc_value x = family_network(network, family);
    return network->graph->site_count && chance(network, 0.9) ? x : network_dropout(network, x, 0.5F);
}
