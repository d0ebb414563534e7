#include "core/formats/onnx/open.h"

#include <math.h>
#include <string.h>

enum { QUIET_NAN = 0x7fc00000, PAYLOAD = 0x3fffff };

static uint32_t payload_of(float size) {
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    return isnan(size) ? bits & PAYLOAD : 0;
}

static mc_value tensor_of(float size) {
    return (mc_value)(payload_of(size) / MC_MAX_RANK);
}

static int axis_of(float size) {
    return (int)(payload_of(size) % MC_MAX_RANK);
}

float mc_onnx_open_size(const mc_onnx_node *node, mc_value tensor, int axis) {
    _Static_assert(MC_MAX_NODES < PAYLOAD / MC_MAX_RANK, "a tensor and an axis fit a NaN's payload");
    if (tensor > node->reader->last_measured)
        node->reader->last_measured = tensor;
    uint32_t bits = QUIET_NAN | (uint32_t)(tensor * MC_MAX_RANK + axis);
    float size;
    memcpy(&size, &bits, sizeof size);
    return size;
}

bool mc_onnx_is_traced(float size) {
    return payload_of(size) != 0;
}

bool mc_onnx_has_open_sizes(const mc_onnx_node *node, mc_onnx_value value) {
    const float *data = value.type == MC_ONNX_INTEGER ? mc_graph_data(node->graph, value.id) : NULL;
    mc_shape shape = mc_graph_shape(node->graph, value.id);
    for (size_t i = 0, count = data ? mc_shape_count(&shape) : 0; i < count; i++)
        if (isnan(data[i]))
            return true;
    return false;
}

bool mc_onnx_sizes_swapped(float a, float b) {
    return tensor_of(a) == tensor_of(b) && axis_of(a) > axis_of(b);
}

mc_onnx_value mc_onnx_fail_open(const mc_onnx_node *node) {
    mc_onnx_to_integer(node, NAN);
    return MC_ONNX_NONE;
}

mc_value mc_onnx_open_zeros(const mc_onnx_node *node, float size) {
    mc_graph *graph = node->graph;
    mc_value line = tensor_of(size);
    /* A file's own NaNs can have any payload. */
    if (line > node->reader->last_measured || mc_graph_shape(graph, line).dims[axis_of(size)] != MC_OPEN)
        return mc_onnx_fail_open(node).id;
    for (int axis = 0, rank = mc_graph_shape(graph, line).rank; axis < rank; axis++)
        if (axis != axis_of(size))
            line = mc_graph_slice(graph, line, axis, 0, 1, 1);
    return mc_onnx_with_scalar(graph, MC_GATE, mc_graph_reshape(graph, line, MC_SHAPE(MC_OPEN)), 0);
}

mc_value mc_onnx_open_range(const mc_onnx_node *node, float size) {
    mc_graph *graph = node->graph;
    mc_value ones = mc_onnx_with_scalar(graph, MC_ADD, mc_onnx_open_zeros(node, size), 1);
    return mc_onnx_with_scalar(graph, MC_SUBTRACT, mc_graph_cumulative_sum(graph, ones, 0), 1);
}

static bool is_neutral(mc_binary_kind kind, float operand) {
    if (kind == MC_MULTIPLY || kind == MC_DIVIDE || kind == MC_MAXIMUM)
        return operand == 1; /* an open size is at least 1 */
    return (kind == MC_ADD || kind == MC_SUBTRACT) && operand == 0;
}

mc_onnx_value mc_onnx_open_arithmetic(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                                      mc_onnx_value b, mc_onnx_value result) {
    mc_graph *graph = node->graph;
    mc_shape shape = mc_graph_shape(graph, result.id);
    mc_shape a_shape = mc_graph_shape(graph, a.id), b_shape = mc_graph_shape(graph, b.id);
    const float *left = mc_graph_data(graph, a.id), *right = mc_graph_data(graph, b.id);
    const float *folded = mc_graph_data(graph, result.id);
    size_t count = mc_shape_count(&shape);
    if (!left || !right || !folded || (shape.rank > 1 && count > 1) || count > MC_MAX_RANK)
        return mc_onnx_fail_open(node);

    float sizes[MC_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        float x = left[i % mc_shape_count(&a_shape)], y = right[i % mc_shape_count(&b_shape)];
        if (!isnan(x) && !isnan(y))
            sizes[i] = folded[i];
        else if (kind == MC_MULTIPLY && (x == 0 || y == 0))
            sizes[i] = 0;
        else if (kind == MC_EQUAL && ((mc_onnx_is_traced(x) && y < 1) || (mc_onnx_is_traced(y) && x < 1)))
            sizes[i] = 0;
        else if (kind == MC_EQUAL || kind == MC_LESS)
            return mc_onnx_fail_open(node);
        else if (is_neutral(kind, y))
            sizes[i] = x;
        else
            sizes[i] = kind != MC_SUBTRACT && kind != MC_DIVIDE && is_neutral(kind, x) ? y : NAN;
    }
    return mc_onnx_like(result, mc_graph_constant(graph, shape, sizes));
}
