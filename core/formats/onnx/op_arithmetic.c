/* Arithmetic and logic on pairs of tensors, and casts. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/noise.h"
#include "core/formats/onnx/numbers.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"

#include <math.h>

static mc_onnx_value calculate(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                               mc_onnx_value b) {
    mc_onnx_value result = mc_onnx_combine(node, kind, a, b);
    if (a.type == MC_ONNX_INTEGER && (kind == MC_DIVIDE || kind == MC_POWER))
        result.id = mc_graph_apply(node->graph, MC_TRUNCATE, result.id);
    return result;
}

/* Notes that y is a real tensor times a number, since dropout may be scaled before it is masked. */
static mc_onnx_value note_origin(const mc_onnx_node *node, mc_onnx_value y) {
    mc_binary_kind kind = node->row->variant;
    if ((kind != MC_MULTIPLY && kind != MC_DIVIDE) || y.type != MC_ONNX_REAL)
        return y;
    mc_shape shape = mc_onnx_shape(node, y);
    for (size_t i = 0; i < (kind == MC_MULTIPLY ? 2 : 1) && !y.origin.known; i++) {
        mc_onnx_value x = node->inputs[i];
        mc_shape x_shape = mc_onnx_shape(node, x);
        double number = mc_onnx_sole_number(node, node->inputs[1 - i]), own = mc_onnx_sole_number(node, x);
        double factor = kind == MC_DIVIDE ? 1 / number : number;
        y.origin.known =
            !isnan(number) && mc_shape_equal(&shape, &x_shape) && x.batch.present == y.batch.present;
        y.origin.unscaled = isnan(own) ? x.id : MC_NO_VALUE;
        y.origin.factor = isnan(own) ? factor : own * factor;
    }
    return y;
}

mc_onnx_value mc_onnx_op_arithmetic(mc_onnx_node *node) {
    mc_onnx_value result = node->inputs[0];
    for (size_t i = 1; i < node->proto->n_input; i++) {
        /* PyTorch 2.16 adds a boolean attention mask to the scores at opset 23. */
        if (node->inputs[i].type != result.type && node->row->variant != MC_POWER)
            return mc_onnx_fail(node, MC_INVALID,
                                "the inputs of %s differ in type, which ONNX does not allow; "
                                "export the model with another opset_version",
                                node->row->name);
        result = calculate(node, node->row->variant, result, node->inputs[i]);
    }
    return note_origin(node, result);
}

mc_onnx_value mc_onnx_op_mean(mc_onnx_node *node) {
    mc_onnx_value sum = mc_onnx_op_arithmetic(node);
    return mc_onnx_like(sum,
                        mc_graph_with_scalar(node->graph, MC_DIVIDE, sum.id, (float)node->proto->n_input));
}

mc_onnx_value mc_onnx_op_mod(mc_onnx_node *node) {
    mc_onnx_value pair[] = {node->inputs[0], node->inputs[1]}, y = pair[0];
    y.batch = mc_onnx_align(node, pair, 2);
    if (mc_onnx_int(node, "fmod", 0))
        return mc_onnx_like(y, mc_graph_binary(node->graph, MC_REMAINDER, pair[0].id, pair[1].id));
    return mc_onnx_like(y, mc_graph_modulo(node->graph, pair[0].id, pair[1].id));
}

static mc_onnx_value is_zero(const mc_onnx_node *node, mc_onnx_value x) {
    x.type = MC_ONNX_BOOLEAN;
    return mc_onnx_like(x, mc_graph_with_scalar(node->graph, MC_EQUAL, x.id, 0));
}

mc_onnx_value mc_onnx_op_compare(mc_onnx_node *node) {
    int how = node->row->variant;
    bool swapped = how & MC_ONNX_SWAPPED;
    if (how & MC_ONNX_NEGATED &&
        node->inputs[0].type == MC_ONNX_REAL) { /* a NaN is not greater or equal either */
        mc_onnx_value a = node->inputs[swapped], b = node->inputs[!swapped];
        mc_onnx_value result =
            calculate(node, MC_MAXIMUM, calculate(node, MC_LESS, b, a), calculate(node, MC_EQUAL, a, b));
        result.type = MC_ONNX_BOOLEAN;
        return result;
    }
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

mc_onnx_value mc_onnx_op_where(mc_onnx_node *node) {
    mc_onnx_value condition = node->inputs[0];
    mc_onnx_value chosen = mc_onnx_combine(node, MC_GATE, node->inputs[1], condition);
    mc_onnx_value others = mc_onnx_combine(node, MC_GATE, node->inputs[2], is_zero(node, condition));
    return calculate(node, MC_ADD, chosen, others);
}

mc_onnx_value mc_onnx_cast_target(const mc_onnx_node *node) {
    mc_onnx_value target = {.type = mc_onnx_input(node, 1).type, .element = mc_onnx_input(node, 1).element};
    if (node->row->required_inputs == 2)
        return target;
    int64_t number = mc_onnx_int(node, "to", 0);
    if (!mc_onnx_element_type(number, &target.type))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "a cast to element type %lld is not supported",
                            (long long)number);
    target.element = (int)number;
    return target;
}

static mc_value cast_to_integers(const mc_onnx_node *node, mc_onnx_value x, mc_integer_type to) {
    if (x.type == MC_ONNX_BOOLEAN)
        return x.id;
    mc_integer_type from = mc_onnx_integer_type(x.element);
    if (to.is_signed == from.is_signed ? to.bits >= from.bits : to.is_signed && to.bits > from.bits)
        return x.id;
    if (to.is_signed && to.bits >= 32) { /* what fits need not be exact, such as the "end" of a slice */
        float limit = ldexpf(1, to.bits - 1);
        return mc_graph_require_range(node->graph, x.id, x.id, -limit, limit,
                                      "an integer is cast to a type that can't hold it");
    }
    return mc_graph_wrap_integer(node->graph, x.id, to);
}

mc_onnx_value mc_onnx_op_cast(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0], y = mc_onnx_cast_target(node);
    if (y.type == x.type && y.element == x.element)
        return x;
    y.batch = x.batch;
    if (y.type == MC_ONNX_BOOLEAN)
        return x.type == MC_ONNX_BOOLEAN ? x : is_zero(node, is_zero(node, x));
    if (y.type == MC_ONNX_INTEGER && x.type == MC_ONNX_REAL)
        return mc_onnx_truncate(graph, x.id, y);
    if (y.type == MC_ONNX_INTEGER)
        return mc_onnx_like(y, cast_to_integers(node, x, mc_onnx_integer_type(y.element)));
    if (y.element == MC_ONNX_FLOAT16 || y.element == MC_ONNX_BFLOAT16)
        return mc_onnx_like(
            y, mc_graph_round(graph, x.id,
                              y.element == MC_ONNX_FLOAT16 ? MC_ROUND_TO_FLOAT16 : MC_ROUND_TO_BFLOAT16));
    y = mc_onnx_like(y, x.id);
    y.origin = x.origin;
    return mc_onnx_perturb(graph, y);
}
