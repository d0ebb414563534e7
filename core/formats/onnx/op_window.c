/* Convolution and pooling. ONNX has the channels first, and the graph has them last. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/lowerings/conv_transpose.h"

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
    mc_window window = {.stride = {1, 1, 1}, .dilation = {1, 1, 1}};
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
    if (rank < 3 || rank > MC_SPATIAL_AXES + 2)
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "%s over %d axes is not supported, only over 1, 2 or 3",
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

static mc_value channels_last(const mc_onnx_node *node) {
    return mc_graph_move_axis(node->graph, node->inputs[0].id, 1, -1);
}

/* Adds the bias, and puts the channels back. */
static mc_onnx_value finish(const mc_onnx_node *node, mc_value y) {
    if (mc_onnx_input(node, 2).id)
        y = mc_graph_binary(node->graph, MC_ADD, y, node->inputs[2].id);
    return mc_onnx_like(node->inputs[0], mc_graph_move_axis(node->graph, y, -1, 1));
}

mc_onnx_value mc_onnx_op_conv(mc_onnx_node *node) {
    /* [filters, channels / groups, window...] to [window..., channels / groups, filters] */
    static const int orders[MC_SPATIAL_AXES][MC_SPATIAL_AXES + 2] = {
        {2, 1, 0}, {2, 3, 1, 0}, {2, 3, 4, 1, 0}};
    int rank = convolution_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    mc_value weights = mc_graph_transpose(node->graph, node->inputs[1].id, orders[rank - 3]);
    return finish(node, mc_graph_conv(node->graph, channels_last(node), weights, read_window(node, rank - 2),
                                      mc_onnx_int(node, "group", 1)));
}

/* [channels, filters / groups, window...] to [window..., channels / groups, filters] */
static mc_value turn_weights(mc_graph *graph, mc_value weights, int64_t groups) {
    mc_shape from = mc_graph_shape(graph, weights), to = {.rank = from.rank};
    if (groups < 1 || from.dims[0] % groups)
        return mc_graph_fail(graph, MC_INVALID, "'group' must divide the channels");
    int64_t taps = (int64_t)mc_shape_span(&from, 2, from.rank);
    weights = mc_graph_reshape(graph, weights, MC_SHAPE(groups, from.dims[0] / groups, from.dims[1], taps));
    memcpy(to.dims, from.dims + 2, (size_t)(from.rank - 2) * sizeof *to.dims);
    to.dims[to.rank - 2] = from.dims[0] / groups;
    to.dims[to.rank - 1] = from.dims[1] * groups;
    return mc_graph_reshape(graph, mc_graph_transpose(graph, weights, (int[]){3, 1, 0, 2}), to);
}

/* What a transposed convolution crops, from its pads, its auto_pad or its output_shape. */
static mc_window read_transposed_window(const mc_onnx_node *node, int axes) {
    mc_window window = read_window(node, axes);
    mc_shape x = mc_graph_shape(node->graph, node->inputs[0].id);
    mc_shape weights = mc_graph_shape(node->graph, node->inputs[1].id);
    int64_t extra[MC_SPATIAL_AXES] = {0}, wanted[MC_SPATIAL_AXES] = {0};
    read_entries(node, "output_padding", axes, 0, axes, extra);
    read_entries(node, "output_shape", axes, 0, axes, wanted);
    for (int i = 0; i < axes && !mc_onnx_failed(node); i++) {
        if (wanted[i] && x.dims[2 + i] == MC_DYNAMIC)
            mc_graph_fail(node->graph, MC_UNSUPPORTED, "'output_shape' needs an input of fixed size");
        if (wanted[i] || window.padding != MC_PAD_EXPLICIT) {
            int64_t span = (weights.dims[2 + i] - 1) * window.dilation[i] + 1 + extra[i];
            int64_t excess = span - window.stride[i]; /* over the input's length times the stride */
            if (wanted[i])
                excess += x.dims[2 + i] * window.stride[i] - wanted[i];
            else if (excess < 0)
                excess = 0;
            window.before[i] = excess < 0 ? 0 : (excess + (window.padding != MC_PAD_SAME_UPPER)) / 2;
            window.after[i] = excess - window.before[i];
        }
        window.after[i] -= extra[i];
    }
    return window;
}

mc_onnx_value mc_onnx_op_conv_transpose(mc_onnx_node *node) {
    int rank = convolution_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    int64_t groups = mc_onnx_int(node, "group", 1);
    mc_window window = read_transposed_window(node, rank - 2);
    mc_value weights = turn_weights(node->graph, node->inputs[1].id, groups);
    return finish(node, mc_graph_conv_transpose(node->graph, channels_last(node), weights, window, groups));
}

mc_onnx_value mc_onnx_op_pool(mc_onnx_node *node) {
    int rank = image_rank(node);
    if (!rank)
        return MC_ONNX_NONE;
    mc_window window = read_window(node, rank - 2);
    return finish(node, mc_graph_pool(node->graph, channels_last(node), node->row->variant, window));
}
