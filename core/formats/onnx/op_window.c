/* Convolution and pooling. ONNX has the channels first, and the graph has them last. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <string.h>

/* `count` entries of an attribute, from `first` on; it has `total`, or is absent. */
static void read_entries(const mc_onnx_node *node, const char *name, int total, int first, int count,
                         int64_t *entries) {
    mc_onnx_list list = mc_onnx_integers(node, name, MC_ONNX_NO_INPUT);
    for (int i = 0; i < list.count; i++)
        if (list.at[i] < 0 || list.at[i] >= MC_ONNX_MAX_EXACT)
            mc_graph_fail(node->graph, MC_INVALID, "'%s' must be from 0 to %d", name, MC_ONNX_MAX_EXACT - 1);
    if (list.count == total)
        memcpy(entries, list.at + first, (size_t)count * sizeof *entries);
    else if (list.count)
        mc_graph_fail(node->graph, MC_INVALID, "'%s' has %d entries, not %d", name, list.count, total);
}

static mc_window read_window(const mc_onnx_node *node, int axes) {
    mc_window window = {.stride = {1, 1}, .dilation = {1, 1}};
    read_entries(node, "kernel_shape", axes, 0, axes, window.size);
    read_entries(node, "strides", axes, 0, axes, window.stride);
    read_entries(node, "dilations", axes, 0, axes, window.dilation);
    const char *padding = mc_onnx_text(node, "auto_pad", "NOTSET");
    if (strcmp(padding, "NOTSET") == 0) {
        read_entries(node, "pads", 2 * axes, 0, axes, window.before);
        read_entries(node, "pads", 2 * axes, axes, axes, window.after);
        window.ceil_mode = mc_onnx_int(node, "ceil_mode", 0);
    } else if (strcmp(padding, "VALID") != 0) {
        window.padding = strcmp(padding, "SAME_UPPER") == 0 ? MC_PAD_SAME_UPPER : MC_PAD_SAME_LOWER;
    }
    window.count_padding = mc_onnx_int(node, "count_include_pad", 0);
    return window;
}

/* The rank of the node's input, or 0 after a failure. */
static int image_rank(const mc_onnx_node *node) {
    int rank = mc_onnx_rank(node, node->inputs[0]);
    if (rank != 3 && rank != 4)
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "%s over %d axes is not supported, only over 1 or 2",
                      node->row->name, rank - 2);
    mc_onnx_work_along(node, node->inputs[0], mc_onnx_axes_from(1, rank));
    return mc_onnx_failed(node) ? 0 : rank;
}

/* image_rank, for a node that also has weights and a bias. */
static int convolution_rank(const mc_onnx_node *node) {
    mc_onnx_value bias = mc_onnx_input(node, 2);
    int rank = image_rank(node);
    size_t count;
    mc_onnx_constant_input(node, 1, &count);
    if (!count || mc_onnx_rank(node, node->inputs[1]) != rank || (bias.id && mc_onnx_rank(node, bias) != 1) ||
        bias.batch.present)
        mc_graph_fail(node->graph, MC_INVALID, "the weights or the bias of %s don't fit its input",
                      node->row->name);
    return mc_onnx_failed(node) ? 0 : rank;
}

/* Takes x and the weights in the graph's order, and gives the result in ONNX's. */
static mc_onnx_value convolve(const mc_onnx_node *node, mc_value x, mc_value weights, mc_window window) {
    mc_graph *graph = node->graph;
    mc_value y = mc_graph_conv(graph, x, weights, window, mc_onnx_int(node, "group", 1));
    if (mc_onnx_input(node, 2).id)
        y = mc_graph_binary(graph, MC_ADD, y, node->inputs[2].id);
    return mc_onnx_like(node->inputs[0],
                        mc_onnx_move_axis(graph, y, mc_onnx_rank(node, node->inputs[0]) - 1, 1));
}

mc_onnx_value mc_onnx_op_conv(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    int rank = convolution_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    /* [filters, channels / groups, window...] to [window..., channels / groups, filters] */
    mc_value weights =
        mc_graph_transpose(graph, node->inputs[1].id, rank == 3 ? (int[]){2, 1, 0} : (int[]){2, 3, 1, 0});
    return convolve(node, mc_onnx_move_axis(graph, node->inputs[0].id, 1, rank - 1), weights,
                    read_window(node, rank - 2));
}

/* [channels, filters / groups, window...] to [window, reversed..., channels / groups, filters] */
static mc_value turn_weights(mc_graph *graph, mc_value weights, int64_t groups) {
    mc_shape from = mc_graph_shape(graph, weights), to = {.rank = from.rank};
    if (groups < 1 || from.dims[0] % groups)
        return mc_graph_fail(graph, MC_INVALID, "'group' must divide the channels");
    int64_t taps = (int64_t)mc_shape_span(&from, 2, from.rank);
    weights = mc_graph_reshape(graph, weights, MC_SHAPE(groups, from.dims[0] / groups, from.dims[1], taps));
    weights =
        mc_graph_slice(graph, mc_graph_transpose(graph, weights, (int[]){3, 1, 0, 2}), 0, -1, INT64_MIN, -1);
    memcpy(to.dims, from.dims + 2, (size_t)(from.rank - 2) * sizeof *to.dims);
    to.dims[to.rank - 2] = from.dims[0] / groups;
    to.dims[to.rank - 1] = from.dims[1] * groups;
    return mc_graph_reshape(graph, weights, to);
}

/* Puts stride - 1 zeros after each position of an axis. */
static mc_value spread(mc_graph *graph, mc_value x, int axis, int64_t stride) {
    mc_shape shape = mc_graph_shape(graph, x), split = shape;
    if (stride == 1 || !x)
        return x;
    memmove(split.dims + axis + 2, split.dims + axis + 1,
            (size_t)(split.rank++ - axis - 1) * sizeof *split.dims);
    split.dims[axis + 1] = 1;
    shape.dims[axis] = shape.dims[axis] == MC_OPEN ? MC_OPEN : shape.dims[axis] * stride;
    return mc_graph_reshape(
        graph, mc_graph_pad(graph, mc_graph_reshape(graph, x, split), axis + 1, 0, stride - 1, 0), shape);
}

/* An ordinary convolution, of the spread and padded input with the reversed window. */
mc_onnx_value mc_onnx_op_conv_transpose(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    int rank = convolution_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    mc_window given = read_window(node, rank - 2), window = {.stride = {1, 1}, .dilation = {1, 1}};
    int64_t extra[2] = {0};
    read_entries(node, "output_padding", rank - 2, 0, rank - 2, extra);
    mc_value x = mc_onnx_move_axis(graph, node->inputs[0].id, 1, rank - 1);
    for (int i = 0; i < rank - 2 && !mc_onnx_failed(node); i++) {
        window.dilation[i] = given.dilation[i];
        int64_t reach = (mc_graph_shape(graph, node->inputs[1].id).dims[2 + i] - 1) * given.dilation[i];
        int64_t after = reach - given.after[i] + extra[i] - (given.stride[i] - 1);
        x = mc_onnx_pad_axis(node, spread(graph, x, 1 + i, given.stride[i]), 1 + i, reach - given.before[i],
                             after, 0);
    }
    return convolve(node, x, turn_weights(graph, node->inputs[1].id, mc_onnx_int(node, "group", 1)), window);
}

mc_onnx_value mc_onnx_op_pool(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int rank = image_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    mc_value y = mc_graph_pool(graph, mc_onnx_move_axis(graph, x.id, 1, rank - 1), node->row->variant,
                               read_window(node, rank - 2));
    return mc_onnx_like(x, mc_onnx_move_axis(graph, y, rank - 1, 1));
}
