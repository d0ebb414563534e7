#include "core/lowerings/norms.h"

#include "core/ops/op.h"

mc_value mc_graph_scale_and_offset(mc_graph *graph, mc_value x, mc_value scale, mc_value offset) {
    if (scale)
        x = mc_graph_binary(graph, MC_MULTIPLY, x, scale);
    if (offset)
        x = mc_graph_binary(graph, MC_ADD, x, offset);
    return x;
}

mc_value mc_graph_center(mc_graph *graph, mc_value x, unsigned axes) {
    return mc_graph_binary(graph, MC_SUBTRACT, x, mc_graph_reduce(graph, x, MC_REDUCE_MEAN, axes, true));
}

mc_value mc_graph_divide_by_rms(mc_graph *graph, mc_value x, mc_value spread, unsigned axes, float epsilon) {
    mc_value squares = mc_graph_binary(graph, MC_MULTIPLY, spread, spread);
    mc_value mean = mc_graph_reduce(graph, squares, MC_REDUCE_MEAN, axes, true);
    mean = mc_graph_binary(graph, MC_ADD, mean, mc_graph_scalar(graph, epsilon));
    return mc_graph_binary(graph, MC_DIVIDE, x,
                           mc_graph_activation(graph, mean, (mc_activation){.kind = MC_SQRT}));
}

mc_value mc_graph_standardize(mc_graph *graph, mc_value x, unsigned axes, float epsilon) {
    mc_shape shape = mc_graph_shape(graph, x);
    int first = axes ? __builtin_ctz(axes) : 0;
    bool is_layer_norm = axes == (1U << shape.rank) - (1U << first);
    for (int axis = first; axis < shape.rank; axis++)
        is_layer_norm &= shape.dims[axis] != MC_DYNAMIC; /* its kernel's sums are for short rows */
    if (is_layer_norm)
        return mc_graph_layer_norm(graph, x, first, epsilon);
    mc_value centered = mc_graph_center(graph, x, axes);
    return mc_graph_divide_by_rms(graph, centered, centered, axes, epsilon);
}

/* PyTorch writes group norm as the instance norm of an image reshaped to [n, groups, the rest]. This is that
 * image, or none. */
static mc_value find_grouped_image(const mc_graph *graph, mc_value x, int64_t groups) {
    const mc_node *node = &graph->nodes[x];
    const mc_shape *image = &graph->nodes[node->inputs[0]].shape;
    bool found = node->op == &mc_op_reshape && node->shape.rank == 3 && node->shape.dims[1] == groups &&
                 image->rank >= 3 && image->dims[0] == node->shape.dims[0] && image->dims[0] != MC_DYNAMIC &&
                 groups > 0 && image->dims[1] > 0 && image->dims[1] % groups == 0;
    return found ? node->inputs[0] : MC_NO_VALUE;
}

mc_value mc_graph_group_norm(mc_graph *graph, mc_value x, int channel_axis, int64_t groups, float epsilon) {
    if (!mc_graph_axis(graph, x, &channel_axis))
        return MC_NO_VALUE;
    mc_shape shape = mc_graph_shape(graph, x);
    mc_value image = channel_axis == 1 ? find_grouped_image(graph, x, groups) : MC_NO_VALUE;
    if (image)
        x = image;
    x = mc_graph_normalize_groups(graph, mc_graph_move_axis(graph, x, channel_axis, -1), groups, epsilon);
    x = mc_graph_move_axis(graph, x, -1, channel_axis);
    return image ? mc_graph_reshape(graph, x, shape) : x;
}
