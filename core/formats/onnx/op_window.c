/* Convolution and pooling. ONNX has the channels first, and the graph has them last. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <string.h>

/* `count` entries of an attribute, from `first` on; it has `total`, or is absent. */
static void read_entries(const mc_onnx_node *node, const char *name, int total, int first, int count,
                         int64_t *entries) {
    mc_onnx_list list = mc_onnx_integers(node, name, MC_ONNX_NO_INPUT);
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

mc_onnx_value mc_onnx_op_conv(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0], bias = mc_onnx_input(node, 2);
    int rank = image_rank(node);
    size_t count;
    mc_onnx_constant_input(node, 1, &count);
    if (!rank || mc_onnx_rank(node, node->inputs[1]) != rank ||
        mc_onnx_rank(node, bias) != (bias.id ? 1 : 0) || bias.batch.present)
        return mc_onnx_fail(node, MC_INVALID, "the weights or the bias of Conv don't fit its input");
    /* [filters, channels / groups, window...] to [window..., channels / groups, filters] */
    mc_value weights =
        mc_graph_transpose(graph, node->inputs[1].id, rank == 3 ? (int[]){2, 1, 0} : (int[]){2, 3, 1, 0});
    mc_value y = mc_graph_conv(graph, mc_onnx_move_axis(graph, x.id, 1, rank - 1), weights,
                               read_window(node, rank - 2), mc_onnx_int(node, "group", 1));
    if (bias.id)
        y = mc_graph_binary(graph, MC_ADD, y, bias.id);
    return mc_onnx_like(x, mc_onnx_move_axis(graph, y, rank - 1, 1));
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
