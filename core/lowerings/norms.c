#include "core/lowerings/norms.h"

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
    int rank = mc_graph_shape(graph, x).rank;
    if (axes && axes == (1U << rank) - (1U << __builtin_ctz(axes)))
        return mc_graph_layer_norm(graph, x, __builtin_ctz(axes), epsilon);
    mc_value centered = mc_graph_center(graph, x, axes);
    return mc_graph_divide_by_rms(graph, centered, centered, axes, epsilon);
}

mc_value mc_graph_group_norm(mc_graph *graph, mc_value x, int channel_axis, int64_t groups, float epsilon) {
    mc_shape shape = mc_graph_shape(graph, x), grouped = {0};
    int64_t channels = shape.dims[channel_axis];
    if (groups < 1 || channels < 1 || channels % groups || shape.rank == MC_MAX_RANK)
        return mc_graph_fail(graph, MC_INVALID, "%jd groups do not divide the channels of the shape %s",
                             (intmax_t)groups, mc_shape_format(&shape).text);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axis == channel_axis)
            grouped.dims[grouped.rank++] = groups;
        grouped.dims[grouped.rank++] = axis == channel_axis ? channels / groups : shape.dims[axis];
    }
    unsigned axes = ((1U << grouped.rank) - 2) & ~(1U << channel_axis);
    x = mc_graph_standardize(graph, mc_graph_reshape(graph, x, grouped), axes, epsilon);
    return mc_graph_reshape(graph, x, shape);
}
