/* A U-Net's decoder often doubles an image by repeating its positions, and convolves the result. The
 * convolution can read the small image itself. Its window then meets some values twice, so that Winograd's
 * method needs only three of its four products along each axis. */
#include "core/ops/winograd.h"
#include "core/passes/passes.h"

static bool keeps_its_size(const mc_window *window, int axes) {
    for (int axis = 0; axis < axes; axis++)
        if (window->padding == MC_PAD_EXPLICIT && (window->before[axis] != 1 || window->after[axis] != 1))
            return false;
    return true;
}

mc_value mc_find_upsampled(const mc_graph *graph, const mc_node *conv, mc_value x) {
    int axes = conv->shape.rank - 2;
    if (conv->op != &mc_op_conv || conv->dropout.rate > 0 || conv->as.filter.pooled ||
        conv->as.filter.upsamples || mc_winograd_axes(conv, mc_last_size(&graph->nodes[x].shape)) != axes ||
        !keeps_its_size(&conv->as.filter.window, axes))
        return MC_NO_VALUE;
    for (unsigned left = (2U << axes) - 2; left; x = graph->nodes[x].inputs[0]) { /* a bit for each axis */
        const mc_node *resize = &graph->nodes[x];
        if (resize->op != &mc_op_resize || !(left >> resize->as.resize.axis & 1) ||
            !mc_resize_doubles(resize, &graph->nodes[resize->inputs[0]].shape))
            return MC_NO_VALUE;
        left -= 1U << resize->as.resize.axis;
    }
    return x;
}

mc_value mc_absorb_upsampling(mc_graph *graph, mc_node node) {
    mc_value small = mc_find_upsampled(graph, &node, node.inputs[MC_LINEAR_X]);
    if (!small)
        return MC_NO_VALUE;
    node.inputs[MC_LINEAR_X] = small;
    node.as.filter.upsamples = true;
    return mc_graph_add(graph, node);
}
