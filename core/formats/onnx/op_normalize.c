/* Softmax and the normalisation layers. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

static float epsilon(const mc_onnx_node *node) {
    return mc_onnx_float(node, "epsilon", 1e-5F);
}

/* For a node that works on all the axes of its input from `first` on. */
static int first_working_axis(const mc_onnx_node *node, int64_t first) {
    int rank = mc_onnx_rank(node, node->inputs[0]), axis = mc_onnx_axis(node, first, rank);
    mc_onnx_work_along(node, node->inputs[0], mc_onnx_axes_from(axis, rank));
    return axis;
}

mc_onnx_value mc_onnx_op_softmax(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_softmax_kind kind = node->row->variant;
    if (node->opset >= 13) {
        mc_value y =
            mc_graph_softmax(graph, x.id, mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", -1)), kind);
        return mc_onnx_like(x, mc_graph_dropout(graph, y, MC_DROPOUT_PLAIN, node->lost_dropout_rate, 0));
    }

    /* Until then it took all the axes from `axis` on as one. */
    int axis = first_working_axis(node, mc_onnx_int(node, "axis", 1));
    mc_shape shape = mc_graph_shape(graph, x.id), rows = shape;
    if (axis == shape.rank - 1)
        return mc_onnx_like(x, mc_graph_softmax(graph, x.id, axis, kind));
    rows.rank = axis + 1;
    rows.dims[axis] = (int64_t)mc_shape_span(&shape, axis, shape.rank);
    for (int i = axis; i < shape.rank; i++)
        if (shape.dims[i] == MC_OPEN)
            rows.dims[axis] = MC_OPEN;
    mc_value y = mc_graph_softmax(graph, mc_graph_reshape(graph, x.id, rows), axis, kind);
    return mc_onnx_like(x, mc_graph_reshape(graph, y, shape));
}

/* An input with a value for each channel, shaped to broadcast along axis 1 of a tensor of this rank. */
static mc_value by_channel(const mc_onnx_node *node, size_t input, int rank) {
    mc_shape shape = mc_graph_shape(node->graph, node->inputs[input].id);
    if (shape.rank != 1)
        return mc_graph_fail(node->graph, MC_INVALID, "input %zu must have one value for each channel",
                             input + 1);
    if (node->inputs[input].batch.present)
        return mc_onnx_fail_mixing(node).id;
    while (shape.rank < rank - 1)
        shape.dims[shape.rank++] = 1;
    return mc_graph_reshape(node->graph, node->inputs[input].id, shape);
}

/* With the running statistics, whatever training_mode says. Channels go last, as for the layers around it. */
mc_onnx_value mc_onnx_op_batch_norm(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int last = mc_onnx_rank(node, x) - 1, channels = mc_onnx_working_axis(node, x, 1);
    if (mc_onnx_failed(node))
        return MC_ONNX_NONE;
    mc_value scale = by_channel(node, 1, 2), offset = by_channel(node, 2, 2);
    mc_value mean = by_channel(node, 3, 2), variance = by_channel(node, 4, 2);
    mc_value y = mc_graph_batch_norm(graph, mc_onnx_move_axis(graph, x.id, channels, last), mean, variance,
                                     scale, offset, epsilon(node));
    return mc_onnx_like(x, mc_onnx_move_axis(graph, y, last, channels));
}

/* x / sqrt(mean(x^2) + epsilon), over the axes from `first` on. */
static mc_value divide_by_rms(const mc_onnx_node *node, mc_value x, int first) {
    mc_graph *graph = node->graph;
    unsigned axes = mc_onnx_axes_from(first, mc_graph_shape(graph, x).rank);
    mc_value square =
        mc_graph_reduce(graph, mc_graph_binary(graph, MC_MULTIPLY, x, x), MC_REDUCE_MEAN, axes, true);
    return mc_graph_binary(
        graph, MC_DIVIDE, x,
        mc_onnx_apply(graph, MC_SQRT, mc_onnx_with_scalar(graph, MC_ADD, square, epsilon(node))));
}

static mc_value standardize(const mc_onnx_node *node, mc_value x, int first) {
    mc_graph *graph = node->graph;
    mc_shape shape = mc_graph_shape(graph, x);
    for (int i = first; i < shape.rank; i++) {
        if (shape.dims[i] != MC_OPEN)
            continue;
        mc_value mean = mc_graph_reduce(graph, x, MC_REDUCE_MEAN, mc_onnx_axes_from(first, shape.rank), true);
        return divide_by_rms(node, mc_graph_binary(graph, MC_SUBTRACT, x, mean), first);
    }
    return mc_graph_layer_norm(graph, x, first, epsilon(node));
}

mc_onnx_value mc_onnx_op_layer_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0], offset = mc_onnx_input(node, 2);
    x = mc_onnx_like(x, standardize(node, x.id, first_working_axis(node, mc_onnx_int(node, "axis", -1))));
    x = mc_onnx_combine(node, MC_MULTIPLY, x, node->inputs[1]);
    return offset.id ? mc_onnx_combine(node, MC_ADD, x, offset) : x;
}

mc_onnx_value mc_onnx_op_rms_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    x = mc_onnx_like(x, divide_by_rms(node, x.id, first_working_axis(node, mc_onnx_int(node, "axis", -1))));
    return mc_onnx_combine(node, MC_MULTIPLY, x, node->inputs[1]);
}

static mc_value scale_channels(const mc_onnx_node *node, mc_value x) {
    mc_graph *graph = node->graph;
    int rank = mc_graph_shape(graph, x).rank;
    x = mc_graph_binary(graph, MC_MULTIPLY, x, by_channel(node, 1, rank));
    return mc_graph_binary(graph, MC_ADD, x, by_channel(node, 2, rank));
}

mc_onnx_value mc_onnx_op_instance_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_onnx_working_axis(node, x, 1);
    return mc_onnx_like(x, scale_channels(node, standardize(node, x.id, first_working_axis(node, 2))));
}

mc_onnx_value mc_onnx_op_group_norm(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_shape shape = mc_graph_shape(graph, x.id);
    int64_t groups = mc_onnx_int(node, "num_groups", 0), channels = shape.dims[first_working_axis(node, 1)];
    if (groups < 1 || channels < 1 || channels % groups || shape.rank == MC_MAX_RANK)
        return mc_onnx_fail(node, MC_INVALID, "'num_groups' must divide the channels of the shape %s",
                            mc_shape_format(&shape).text);
    mc_shape grouped = MC_SHAPE(shape.dims[0], groups, channels / groups);
    for (int i = 2; i < shape.rank; i++)
        grouped.dims[grouped.rank++] = shape.dims[i];
    mc_value y = standardize(node, mc_graph_reshape(graph, x.id, grouped), 2);
    /* Before opset 21 the scale and the offset have one value a group. */
    if (mc_graph_shape(graph, node->inputs[1].id).dims[0] == groups)
        return mc_onnx_like(x, mc_graph_reshape(graph, scale_channels(node, y), shape));
    return mc_onnx_like(x, scale_channels(node, mc_graph_reshape(graph, y, shape)));
}
