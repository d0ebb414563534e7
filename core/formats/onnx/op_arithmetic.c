/* Arithmetic and logic on pairs of tensors, casts, and matrix products. */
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

static mc_onnx_value multiply_matrices(const mc_onnx_node *node, mc_onnx_value a, mc_onnx_value b) {
    int a_rank = mc_onnx_rank(node, a), b_rank = mc_onnx_rank(node, b);
    if (a_rank == 0 || b_rank == 0)
        return mc_onnx_fail(node, MC_INVALID, "a matrix product can't take a scalar");
    mc_onnx_working_axis(node, a, -1);
    mc_onnx_working_axis(node, b, b_rank > 1 ? -2 : -1);
    bool in_rows = a.batch.present && a.batch.axis == a_rank - 2;
    bool in_columns = b.batch.present && b.batch.axis == b_rank - 1;
    if ((in_rows && b.batch.present) || (in_columns && a.batch.present))
        return mc_onnx_fail_mixing(node);

    mc_onnx_value pair[] = {a, b};
    int rank = a_rank > b_rank ? a_rank : b_rank;
    if (in_rows) {
        a.batch.axis = rank - 2;
    } else if (in_columns) {
        a.batch = b.batch;
        a.batch.axis = rank - 1 - (a_rank == 1);
    } else {
        a.batch = mc_onnx_align(node, pair, 2);
    }
    return mc_onnx_like(a, mc_graph_matmul(node->graph, pair[0].id, pair[1].id));
}

mc_onnx_value mc_onnx_op_matmul(mc_onnx_node *node) {
    return multiply_matrices(node, node->inputs[0], node->inputs[1]);
}

static mc_onnx_value gemm_operand(const mc_onnx_node *node, size_t input, const char *transposed) {
    mc_onnx_value x = node->inputs[input];
    if (mc_onnx_rank(node, x) != 2)
        return mc_onnx_fail(node, MC_INVALID, "Gemm needs matrices, but input %zu has %d axes", input + 1,
                            mc_onnx_rank(node, x));
    return mc_onnx_int(node, transposed, 0) ? mc_onnx_transpose(node, x, (int[]){1, 0}) : x;
}

static mc_onnx_value scaled_by(const mc_onnx_node *node, mc_onnx_value x, const char *attribute) {
    float factor = mc_onnx_float(node, attribute, 1);
    return factor == 1 ? x : mc_onnx_like(x, mc_onnx_with_scalar(node->graph, MC_MULTIPLY, x.id, factor));
}

mc_onnx_value mc_onnx_op_gemm(mc_onnx_node *node) {
    mc_onnx_value a = gemm_operand(node, 0, "transA"), b = gemm_operand(node, 1, "transB");
    mc_onnx_value product = scaled_by(node, multiply_matrices(node, a, b), "alpha");
    mc_onnx_value bias = mc_onnx_input(node, 2);
    return bias.id ? mc_onnx_combine(node, MC_ADD, product, scaled_by(node, bias, "beta")) : product;
}
