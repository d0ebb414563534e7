/* Finds attention among the plain steps that readers and exporters write it as, and makes it one step:
 *
 *     scores  = queries x transposed keys, times any numbers; then gated; then plus a bias
 *     weights = softmax(scores); then NaN made 0; then gated; then dropped
 *     result  = weights x values
 *
 * All but the two products and the softmax are optional. */
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/passes/passes.h"

/* Each of these takes the step that gives *value into the attention node, if it is of its kind and nothing
 * else reads it, and moves *value to that step's input. */

static void take_dropout(const mc_graph *graph, mc_value *value, mc_node *attention) {
    const mc_node *node = &graph->nodes[*value];
    if (!mc_is_unit_dropout(node) || node->uses != 1)
        return;
    attention->dropout = node->dropout;
    *value = node->inputs[0];
}

static void take_gate(const mc_graph *graph, mc_value *value, mc_node *attention, int input) {
    const mc_node *node = &graph->nodes[*value];
    if (!mc_is_binary(node, MC_GATE) || node->uses != 1)
        return;
    attention->inputs[input] = node->inputs[1];
    *value = node->inputs[0];
}

/* Other readers of a scaled tensor keep their own copy. */
static void take_factors(const mc_graph *graph, mc_value *value, mc_node *attention) {
    for (float factor; mc_is_scaling(graph, &graph->nodes[*value], &factor);) {
        attention->as.attention.scale *= factor;
        *value = graph->nodes[*value].inputs[0];
    }
}

/* The x of `x == 0`, or MC_NO_VALUE. */
static mc_value negated(const mc_graph *graph, mc_value value) {
    const mc_node *node = &graph->nodes[value];
    float number;
    if (mc_is_binary(node, MC_EQUAL) && mc_is_scalar(graph, node->inputs[1], &number) && number == 0)
        return node->inputs[0];
    return MC_NO_VALUE;
}

/* PyTorch's scaled_dot_product_attention exports Where(IsNaN(w), 0, w), which the reader turns into
 * gate(0, is_nan) + gate(w, is_nan == 0), where is_nan is (w == w) == 0. That reads w three times. */
static void take_nan_guard(const mc_graph *graph, mc_value *value, mc_node *attention) {
    const mc_node *sum = &graph->nodes[*value];
    const mc_node *zeros = &graph->nodes[sum->inputs[0]], *rest = &graph->nodes[sum->inputs[1]];
    float number;
    if (!mc_is_binary(sum, MC_ADD) || sum->uses != 1 || !mc_is_binary(zeros, MC_GATE) ||
        !mc_is_binary(rest, MC_GATE) || !mc_is_scalar(graph, zeros->inputs[0], &number) || number != 0)
        return;
    mc_value weights = rest->inputs[0];
    const mc_node *test = &graph->nodes[negated(graph, negated(graph, rest->inputs[1]))];
    if (!mc_is_binary(test, MC_EQUAL) || test->inputs[0] != weights || test->inputs[1] != weights)
        return;
    attention->as.attention.zero_if_nan = true;
    *value = weights;
}

/* Returns the product under the optional gate and factors, or NULL. */
static const mc_node *take_product(const mc_graph *graph, mc_value value, mc_node *attention) {
    attention->as.attention.scale = 1;
    attention->inputs[MC_ATTENTION_SCORE_GATE] = MC_NO_VALUE;
    take_gate(graph, &value, attention, MC_ATTENTION_SCORE_GATE);
    take_factors(graph, &value, attention);
    const mc_node *node = &graph->nodes[value];
    return node->op == &mc_op_matmul && node->uses == 1 ? node : NULL;
}

static const mc_node *take_scores(const mc_graph *graph, mc_value value, mc_node *attention) {
    const mc_node *sum = &graph->nodes[value];
    if (!mc_is_binary(sum, MC_ADD))
        return take_product(graph, value, attention);
    for (int i = 0; i < 2; i++) {
        const mc_node *product = take_product(graph, sum->inputs[i], attention);
        attention->inputs[MC_ATTENTION_BIAS] = sum->inputs[1 - i];
        if (product)
            return product;
    }
    return NULL;
}

/* Whether an operand is [heads, _, _] or [1, heads, _, _], as the weights are, with a fixed size. */
static bool has_heads(const mc_graph *graph, mc_value operand, const mc_shape *weights, int size_from_end) {
    const mc_shape *shape = &graph->nodes[operand].shape;
    int rank = shape->rank;
    if (rank != weights->rank || !(rank == 3 || (rank == 4 && shape->dims[0] == 1 && weights->dims[0] == 1)))
        return false;
    int64_t heads = shape->dims[rank - 3];
    return heads != MC_DYNAMIC && heads == weights->dims[rank - 3] &&
           shape->dims[rank - size_from_end] != MC_DYNAMIC;
}

/* Fills the node, with its operands as the products have them. */
static bool match(const mc_graph *graph, const mc_node *result, mc_node *attention) {
    if (result->op != &mc_op_matmul)
        return false;
    mc_value value = result->inputs[0];
    mc_shape weights = graph->nodes[value].shape;
    *attention = (mc_node){.op = &mc_op_attention, .as.attention.weights = weights};
    take_dropout(graph, &value, attention);
    take_gate(graph, &value, attention, MC_ATTENTION_WEIGHT_GATE);
    take_nan_guard(graph, &value, attention);
    const mc_node *softmax = &graph->nodes[value];
    if (softmax->op != &mc_op_softmax || softmax->as.softmax == MC_LOG_SOFTMAX ||
        softmax->uses != (attention->as.attention.zero_if_nan ? 3 : 1))
        return false;
    /* Weights that all samples share are better computed once. */
    if (!graph->nodes[value].sampled &&
        (attention->dropout.rate > 0 || graph->nodes[result->inputs[1]].sampled))
        return false;
    attention->as.attention.causal = softmax->as.softmax == MC_CAUSAL_SOFTMAX;
    const mc_node *product = take_scores(graph, softmax->inputs[0], attention);
    if (!product || !mc_shape_equal(&product->shape, &weights))
        return false;
    mc_value queries = attention->inputs[MC_ATTENTION_QUERIES] = product->inputs[0];
    mc_value keys = attention->inputs[MC_ATTENTION_KEYS] = product->inputs[1];
    mc_value values = attention->inputs[MC_ATTENTION_VALUES] = result->inputs[1];
    return !mc_graph_data(graph, keys) && has_heads(graph, queries, &weights, 1) &&
           has_heads(graph, keys, &weights, 2) && has_heads(graph, values, &weights, 1);
}

/* Reorders the last three axes. A transposition that made x, as splitting it into heads does, is merged. */
static mc_value reorder(mc_graph *graph, mc_value x, const int last_three[3]) {
    int before = graph->nodes[x].shape.rank - 3, order[MC_MAX_RANK] = {0};
    for (int i = 0; i < 3; i++)
        order[before + i] = before + last_three[i];
    mc_value moved = mc_graph_transpose(graph, x, order);
    mc_value merged = moved ? mc_merge_transposes(graph, graph->nodes[moved]) : MC_NO_VALUE;
    return merged ? merged : moved;
}

/* Returns the result as the plain steps have it, [heads, queries, size]. */
static mc_value add_attention(mc_graph *graph, mc_node attention) {
    static const int swap[] = {1, 0, 2}, untranspose[] = {2, 0, 1};
    for (int i = MC_ATTENTION_QUERIES; i <= MC_ATTENTION_VALUES; i++) {
        mc_value *operand = &attention.inputs[i];
        *operand = reorder(graph, *operand, i == MC_ATTENTION_KEYS ? untranspose : swap);
        if (i != MC_ATTENTION_VALUES)
            take_factors(graph, operand, &attention);
    }
    mc_value result = mc_graph_add(graph, attention);
    return result ? reorder(graph, result, swap) : MC_NO_VALUE;
}

void mc_pass_attention(mc_graph *graph) {
    mc_graph_compact(graph);
    for (mc_value value = 1, count = graph->count; value < count; value++) {
        mc_node attention;
        if (!match(graph, &graph->nodes[value], &attention))
            continue;
        graph->label = graph->nodes[value].label;
        mc_value result = add_attention(graph, attention);
        if (!result)
            break;
        graph->nodes[value] = graph->nodes[result];
    }
    static const mc_rule rules[] = {mc_merge_transposes};
    mc_rewrite(graph, rules, MC_COUNT(rules));
}
