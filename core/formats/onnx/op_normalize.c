/* Softmax and the normalisation layers. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/lowerings/norms.h"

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
        if (shape.dims[i] == MC_DYNAMIC)
            rows.dims[axis] = MC_DYNAMIC;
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
    mc_value y = mc_graph_batch_norm(graph, mc_graph_move_axis(graph, x.id, channels, last), mean, variance,
                                     scale, offset, epsilon(node));
    return mc_onnx_like(x, mc_graph_move_axis(graph, y, last, channels));
}

/* The axes from the node's `axis` on. */
static unsigned normalized_axes(const mc_onnx_node *node) {
    int first = first_working_axis(node, mc_onnx_int(node, "axis", -1));
    return mc_onnx_axes_from(first, mc_onnx_rank(node, node->inputs[0]));
}

mc_onnx_value mc_onnx_op_layer_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0], offset = mc_onnx_input(node, 2);
    x = mc_onnx_like(x, mc_graph_standardize(node->graph, x.id, normalized_axes(node), epsilon(node)));
    x = mc_onnx_combine(node, MC_MULTIPLY, x, node->inputs[1]);
    return offset.id ? mc_onnx_combine(node, MC_ADD, x, offset) : x;
}

mc_onnx_value mc_onnx_op_rms_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    x = mc_onnx_like(x,
                     mc_graph_divide_by_rms(node->graph, x.id, x.id, normalized_axes(node), epsilon(node)));
    return mc_onnx_combine(node, MC_MULTIPLY, x, node->inputs[1]);
}

/* An input with a value for each group or each channel, to broadcast along the channels. None if all its
 * values are `neutral`, as they are inside PyTorch's group norm. */
static mc_value by_group(const mc_onnx_node *node, size_t input, int64_t groups, float neutral) {
    mc_graph *graph = node->graph;
    mc_shape x = mc_graph_shape(graph, node->inputs[0].id);
    mc_value given = by_channel(node, input, x.rank);
    int64_t count = mc_graph_shape(graph, given).dims[0], leading = 0;
    const float *values = mc_graph_data(graph, given);
    while (values && leading < count && values[leading] == neutral)
        leading++;
    if (leading == count)
        return MC_NO_VALUE;
    if (count != groups) /* before opset 21 there is one value a group */
        return given;
    return mc_graph_resize(graph, given, 0,
                           (mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_TENSORFLOW,
                                       .length = mc_graph_scalar(graph, (float)x.dims[1])});
}

/* Instance norm, whose variant is 1, has a group for each channel. */
mc_onnx_value mc_onnx_op_group_norm(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    int64_t channels = mc_graph_shape(node->graph, x.id).dims[first_working_axis(node, 1)];
    int64_t groups = mc_onnx_int(node, "num_groups", node->row->variant ? channels : 0);
    mc_value y = mc_graph_group_norm(node->graph, x.id, 1, groups, epsilon(node));
    mc_value scale = by_group(node, 1, groups, 1), offset = by_group(node, 2, groups, 0);
    return mc_onnx_like(x, mc_graph_scale_and_offset(node->graph, y, scale, offset));
}

/* AlexNet's local response norm: x / (bias + alpha * mean(x^2))^beta, with the mean over neighbouring
 * channels. */
mc_onnx_value mc_onnx_op_response_norm(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int axis = mc_onnx_working_axis(node, x, 1);
    int64_t size = mc_onnx_int(node, "size", 0);
    if (size < 1)
        return mc_onnx_fail(node, MC_INVALID, "LRN needs a 'size' of at least 1");
    mc_value squares = mc_graph_pad(graph, mc_graph_binary(graph, MC_MULTIPLY, x.id, x.id), axis,
                                    (size - 1) / 2, size / 2, 0);
    mc_value sum = mc_graph_slice(graph, squares, axis, size - 1, INT64_MAX, 1);
    for (int64_t first = 0; first < size - 1 && sum; first++)
        sum = mc_graph_binary(graph, MC_ADD, sum,
                              mc_graph_slice(graph, squares, axis, first, first - (size - 1), 1));
    sum = mc_graph_with_scalar(graph, MC_MULTIPLY, sum, mc_onnx_float(node, "alpha", 1e-4F) / (float)size);
    sum = mc_graph_with_scalar(graph, MC_ADD, sum, mc_onnx_float(node, "bias", 1));
    sum = mc_graph_with_scalar(graph, MC_POWER, sum, mc_onnx_float(node, "beta", 0.75F));
    return mc_onnx_like(x, mc_graph_binary(graph, MC_DIVIDE, x.id, sum));
}
