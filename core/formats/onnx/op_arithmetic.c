/* Arithmetic and logic on pairs of tensors, and casts. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/open.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"

static mc_onnx_value calculate(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                               mc_onnx_value b) {
    mc_onnx_value result = mc_onnx_combine(node, kind, a, b);
    if (a.type == MC_ONNX_INTEGER && (kind == MC_DIVIDE || kind == MC_POWER))
        result = mc_onnx_like(result, mc_onnx_apply(node->graph, MC_TRUNCATE, result.id));
    if (mc_onnx_has_open_sizes(node, a) || mc_onnx_has_open_sizes(node, b))
        return mc_onnx_open_arithmetic(node, kind, a, b, result);
    return result;
}

mc_onnx_value mc_onnx_op_arithmetic(mc_onnx_node *node) {
    mc_onnx_value result = node->inputs[0];
    for (size_t i = 1; i < node->proto->n_input; i++)
        result = calculate(node, node->row->variant, result, node->inputs[i]);
    return result;
}

mc_onnx_value mc_onnx_op_mean(mc_onnx_node *node) {
    mc_onnx_value sum = mc_onnx_op_arithmetic(node);
    return mc_onnx_like(sum,
                        mc_onnx_with_scalar(node->graph, MC_DIVIDE, sum.id, (float)node->proto->n_input));
}

mc_onnx_value mc_onnx_op_mod(mc_onnx_node *node) {
    mc_onnx_value a = node->inputs[0], b = node->inputs[1];
    mc_onnx_value times = mc_onnx_combine(node, MC_DIVIDE, a, b);
    times = mc_onnx_like(
        times, mc_onnx_apply(node->graph, mc_onnx_int(node, "fmod", 0) ? MC_TRUNCATE : MC_FLOOR, times.id));
    return mc_onnx_combine(node, MC_SUBTRACT, a, mc_onnx_combine(node, MC_MULTIPLY, times, b));
}

static mc_onnx_value is_zero(const mc_onnx_node *node, mc_onnx_value x) {
    x.type = MC_ONNX_BOOLEAN;
    return mc_onnx_like(x, mc_onnx_with_scalar(node->graph, MC_EQUAL, x.id, 0));
}

mc_onnx_value mc_onnx_op_compare(mc_onnx_node *node) {
    int how = node->row->variant;
    bool swapped = how & MC_ONNX_SWAPPED;
    mc_onnx_value result = calculate(node, how & MC_ONNX_EQUAL ? MC_EQUAL : MC_LESS, node->inputs[swapped],
                                     node->inputs[!swapped]);
    result.type = MC_ONNX_BOOLEAN;
    return how & MC_ONNX_NEGATED ? is_zero(node, result) : result;
}

mc_onnx_value mc_onnx_op_not(mc_onnx_node *node) {
    return is_zero(node, node->inputs[0]);
}

mc_onnx_value mc_onnx_op_is_nan(mc_onnx_node *node) {
    return is_zero(node, mc_onnx_combine(node, MC_EQUAL, node->inputs[0], node->inputs[0]));
}

/* Adding 0 to an open size keeps its payload. */
mc_onnx_value mc_onnx_op_where(mc_onnx_node *node) {
    mc_onnx_value condition = node->inputs[0];
    mc_onnx_value chosen = mc_onnx_combine(node, MC_GATE, node->inputs[1], condition);
    mc_onnx_value others = mc_onnx_combine(node, MC_GATE, node->inputs[2], is_zero(node, condition));
    return calculate(node, MC_ADD, chosen, others);
}

/* An open size as a number to compute with, as in a sum divided by the length. */
static mc_onnx_value measure(const mc_onnx_node *node, mc_onnx_value size) {
    mc_graph *graph = node->graph;
    mc_shape shape = mc_graph_shape(graph, size.id);
    if (mc_shape_count(&shape) != 1)
        return mc_onnx_fail_open(node);
    mc_value ones =
        mc_onnx_with_scalar(graph, MC_ADD, mc_onnx_open_zeros(node, *mc_graph_data(graph, size.id)), 1);
    return mc_onnx_like(size,
                        mc_graph_reshape(graph, mc_graph_reduce(graph, ones, MC_REDUCE_SUM, 1, true), shape));
}

/* Every real type is computed as float32, and integers don't wrap around. */
mc_onnx_value mc_onnx_op_cast(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_onnx_type type = mc_onnx_input(node, 1).type;
    if (node->row->required_inputs == 1 && !mc_onnx_element_type(mc_onnx_int(node, "to", 0), &type))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "a cast to element type %lld is not supported",
                            (long long)mc_onnx_int(node, "to", 0));
    if (type != MC_ONNX_INTEGER && mc_onnx_has_open_sizes(node, x))
        x = measure(node, x);
    if (type == MC_ONNX_BOOLEAN && x.type != MC_ONNX_BOOLEAN)
        return is_zero(node, is_zero(node, x));
    if (type == MC_ONNX_INTEGER && x.type == MC_ONNX_REAL)
        x = mc_onnx_like(x, mc_onnx_apply(node->graph, MC_TRUNCATE, x.id));
    bool became_integer = type == MC_ONNX_INTEGER && x.type != type;
    x.type = type;
    if (became_integer && mc_onnx_has_open_sizes(node, x))
        return mc_onnx_fail(node, MC_INVALID, "NaN is cast to an integer");
    return x;
}
