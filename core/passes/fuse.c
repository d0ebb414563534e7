/* Operator fusion: each rule here folds one node into its neighbour, or moves it to where another rule can.
 */
#include <math.h>

#include "core/base/sizes.h"
#include "core/passes/passes.h"

/* A layer with no clamp yet, which nothing else reads, can be changed in place. */
static bool can_extend(const mc_node *node) {
    return mc_takes_epilogue(node) && node->uses == 1 && node->as.filter.low == -INFINITY &&
           node->as.filter.high == INFINITY;
}

/* Arithmetic with a constant that has one value for each channel, or one for all. */
static bool is_channel_arithmetic(const mc_graph *graph, const mc_node *node) {
    const mc_node *operand = &graph->nodes[node->inputs[1]];
    return node->op == &mc_op_binary && node->as.binary <= MC_DIVIDE && operand->constant &&
           mc_shape_count(&operand->shape) == mc_last_size(&operand->shape) &&
           mc_shape_equal(&node->shape, &graph->nodes[node->inputs[0]].shape);
}

/* Applies `kind` with `operand` to a product's bias or scale, which is `absent` when it has none. */
static void update(mc_graph *graph, mc_value product, int input, float absent, mc_binary_kind kind,
                   mc_value operand) {
    mc_value old = graph->nodes[product].inputs[input];
    if (!old)
        old = mc_graph_fill(graph, MC_SHAPE((int64_t)mc_last_size(&graph->nodes[product].shape)), absent);
    mc_value updated = mc_graph_binary(graph, kind, old, operand);
    graph->nodes[product].inputs[input] = updated;
}

static mc_value fold_arithmetic(mc_graph *graph, mc_node node) {
    mc_value product = node.inputs[0], operand = node.inputs[1];
    if (!is_channel_arithmetic(graph, &node) || !can_extend(&graph->nodes[product]))
        return MC_NO_VALUE;
    update(graph, product, MC_LINEAR_BIAS, 0, node.as.binary, operand);
    if (node.as.binary == MC_MULTIPLY || node.as.binary == MC_DIVIDE)
        update(graph, product, MC_LINEAR_SCALE, 1, node.as.binary, operand);
    return product;
}

static mc_value fold_clamp(mc_graph *graph, mc_node node) {
    mc_node *product = &graph->nodes[node.inputs[0]];
    if (node.op != &mc_op_activation || !can_extend(product) ||
        !mc_activation_bounds(node.as.activation, &product->as.filter.low, &product->as.filter.high))
        return MC_NO_VALUE;
    return node.inputs[0];
}

static bool is_plain_dropout(const mc_node *node) {
    return node->op == &mc_op_dropout && node->dropout.kind == MC_DROPOUT_PLAIN;
}

/* The axes, longer than 1, along which a pool or a reduction merges values; 0 for other nodes. */
static unsigned merged_axes(const mc_node *node, const mc_shape *input) {
    bool pool = node->op == &mc_op_pool;
    if (!pool && node->op != &mc_op_reduce)
        return 0;
    unsigned axes = 0;
    int end = pool ? input->rank - 1 : node->as.reduce.end;
    for (int axis = pool ? 1 : node->as.reduce.first; axis < end; axis++)
        axes |= (unsigned)(input->dims[axis] != 1 || node->shape.dims[axis] != 1) << axis;
    return axes;
}

/* f(dropout(x)) becomes dropout(f(x)) where that is the same, so f runs once and dropout meets its product.
 */
static mc_value sink_dropout(mc_graph *graph, mc_node node) {
    mc_node dropout = graph->nodes[node.inputs[0]];
    if (!is_plain_dropout(&dropout) || dropout.uses != 1)
        return MC_NO_VALUE;
    bool scales_alike = node.op == &mc_op_activation &&
                        (node.as.activation.kind == MC_RELU || node.as.activation.kind == MC_LEAKY_RELU);
    bool keeps_order =
        node.op == &mc_op_reshape && !dropout.dropout.shared_axes && !mc_shape_is_dynamic(&dropout.shape);
    unsigned merged = merged_axes(&node, &dropout.shape);
    bool merges_alike = merged && (merged & ~dropout.dropout.shared_axes) == 0;
    if (!scales_alike && !keeps_order && !merges_alike)
        return MC_NO_VALUE;
    node.inputs[0] = dropout.inputs[0];
    dropout.inputs[0] = mc_graph_add(graph, node);
    graph->label = dropout.label;
    return mc_graph_add(graph, dropout);
}

static bool is_max_pool(const mc_node *node) {
    return node->op == &mc_op_pool && node->as.filter.reduction == MC_REDUCE_MAX;
}

/* A shift or a positive scale for each channel, as batch norm is, can follow a max pool, on fewer values. */
static mc_value sink_arithmetic(mc_graph *graph, mc_node node) {
    mc_node binary = graph->nodes[node.inputs[0]];
    if (!is_max_pool(&node) || !is_channel_arithmetic(graph, &binary) || binary.uses != 1)
        return MC_NO_VALUE;
    const float *operand = mc_graph_data(graph, binary.inputs[1]);
    mc_shape shape = mc_graph_shape(graph, binary.inputs[1]);
    bool scales = binary.as.binary == MC_MULTIPLY || binary.as.binary == MC_DIVIDE;
    for (size_t i = 0; i < mc_last_size(&shape); i++)
        if (!isfinite(operand[i]) || (scales && operand[i] <= 0))
            return MC_NO_VALUE;
    node.inputs[0] = binary.inputs[0];
    binary.inputs[0] = mc_graph_add(graph, node);
    graph->label = binary.label;
    return mc_graph_add(graph, binary);
}

/* A transposed convolution's bias and activation go before its depth-to-space, where they meet its product.
 */
static mc_value hoist_over_depth_to_space(mc_graph *graph, mc_node node) {
    mc_node blocks = graph->nodes[node.inputs[0]];
    if (blocks.op != &mc_op_depth_to_space || blocks.uses != 1 ||
        (node.op != &mc_op_activation && !is_channel_arithmetic(graph, &node)))
        return MC_NO_VALUE;
    node.inputs[0] = blocks.inputs[0];
    if (node.op == &mc_op_binary) {
        int64_t channels = (int64_t)mc_last_size(&node.shape);
        int64_t copies = (int64_t)mc_last_size(&graph->nodes[node.inputs[0]].shape) / channels;
        mc_value repeated = mc_graph_binary(graph, MC_MULTIPLY, node.inputs[1],
                                            mc_graph_fill(graph, MC_SHAPE(copies, channels), 1));
        node.inputs[1] = mc_graph_reshape(graph, repeated, MC_SHAPE(copies * channels));
    }
    blocks.inputs[0] = mc_graph_add(graph, node);
    graph->label = blocks.label;
    return mc_graph_add(graph, blocks);
}

/* Zeros put around a convolution's input by a layer of their own become part of its window. */
static mc_value absorb_padding(mc_graph *graph, mc_node node) {
    const mc_node *pad = &graph->nodes[node.inputs[0]];
    mc_window *window = &node.as.filter.window;
    if ((node.op != &mc_op_conv && node.op != &mc_op_depthwise) || node.dropout.rate > 0 ||
        window->padding != MC_PAD_EXPLICIT || pad->op != &mc_op_pad || pad->inputs[1] ||
        pad->as.pad.value != 0)
        return MC_NO_VALUE;
    int axis = pad->as.pad.axis - 1;
    if (axis < 0 || axis >= node.shape.rank - 2 ||
        pad->as.pad.before + pad->as.pad.after > window->size[axis])
        return MC_NO_VALUE;
    window->before[axis] += pad->as.pad.before;
    window->after[axis] += pad->as.pad.after;
    node.inputs[0] = pad->inputs[0];
    return mc_graph_add(graph, node);
}

static mc_value find_silu(mc_graph *graph, mc_node node) {
    for (int i = 0; node.op == &mc_op_binary && node.as.binary == MC_MULTIPLY && i < 2; i++) {
        const mc_node *gate = &graph->nodes[node.inputs[i]];
        if (gate->op == &mc_op_activation && gate->as.activation.kind == MC_SIGMOID &&
            gate->inputs[0] == node.inputs[1 - i])
            return mc_graph_activation(graph, gate->inputs[0], (mc_activation){.kind = MC_SILU});
    }
    return MC_NO_VALUE;
}

static mc_value absorb_dropout(mc_graph *graph, mc_node node) {
    const mc_node *dropout = &graph->nodes[node.inputs[0]];
    if (!mc_is_product(&node) || node.dropout.rate > 0 || !is_plain_dropout(dropout) ||
        !mc_mask_is_periodic(&dropout->dropout, &dropout->shape) || mc_graph_data(graph, dropout->inputs[0]))
        return MC_NO_VALUE;
    node.dropout = dropout->dropout;
    node.inputs[MC_LINEAR_X] = dropout->inputs[0];
    return mc_graph_add(graph, node);
}

/* A convolution's output need not be written out for a max pool over pairs to read. */
static mc_value absorb_pool(mc_graph *graph, mc_node node) {
    mc_node conv = graph->nodes[node.inputs[0]];
    const mc_window *window = &node.as.filter.window;
    if (!is_max_pool(&node) || conv.op != &mc_op_conv || conv.uses != 1 || conv.as.filter.pooled ||
        window->padding != MC_PAD_EXPLICIT || window->ceil_mode || node.shape.rank - 2 == MC_SPATIAL_AXES)
        return MC_NO_VALUE;
    for (int axis = 0; axis < node.shape.rank - 2; axis++)
        if (window->size[axis] != 2 || window->stride[axis] != 2 || window->dilation[axis] != 1 ||
            window->before[axis] || window->after[axis])
            return MC_NO_VALUE;
    conv.as.filter.pooled = true;
    graph->label = conv.label;
    return mc_graph_add(graph, conv);
}

/* Gates whose inputs have masks of their own are separate products, which the steps can read where they are.
 */
static mc_value read_gates_apart(mc_graph *graph, mc_node node) {
    const mc_node *joined = &graph->nodes[node.inputs[MC_RECURRENT_X]];
    if (node.op != &mc_op_recurrent || joined->op != &mc_op_concat || joined->as.along.axis != 2)
        return MC_NO_VALUE;
    size_t gates = mc_gate_count(node.as.recurrent.cell);
    for (size_t gate = 0; gate < gates; gate++) {
        const mc_node *part = &graph->nodes[joined->inputs[gate]];
        if (part->dropout.rate == 0 || mc_last_size(&part->shape) != mc_last_size(&node.shape))
            return MC_NO_VALUE;
        node.inputs[gate ? MC_RECURRENT_MORE_X + gate - 1 : MC_RECURRENT_X] = joined->inputs[gate];
    }
    return mc_graph_add(graph, node);
}

/* A dense layer with one row to a sample. */
static bool is_flat_dense(const mc_node *node) {
    return node->op == &mc_op_dense && !mc_shape_is_dynamic(&node->shape) &&
           mc_shape_count(&node->shape) == mc_last_size(&node->shape);
}

/* A hidden layer gains units of zero weight until its rows fill whole cache lines. Only with one row to an
 * input do the other units keep their mask bits, and only for small weights is the copy cheap. */
static mc_value widen_hidden_layer(mc_graph *graph, mc_node node) {
    enum { LINE = 16, NARROW = 128, SMALL = 1 << 20 };
    mc_node hidden = graph->nodes[node.inputs[0]];
    size_t units = mc_last_size(&hidden.shape);
    if (node.op != &mc_op_dense || !is_flat_dense(&hidden) || hidden.uses != 1 || units < NARROW ||
        units % LINE == 0 || mc_shape_count(&graph->nodes[hidden.inputs[MC_LINEAR_WEIGHTS]].shape) > SMALL ||
        mc_shape_count(&graph->nodes[node.inputs[MC_LINEAR_WEIGHTS]].shape) > SMALL)
        return MC_NO_VALUE;
    int64_t added = (int64_t)(LINE - units % LINE);
    graph->label = hidden.label;
    for (int i = MC_LINEAR_WEIGHTS; i <= MC_LINEAR_SCALE; i++)
        if (hidden.inputs[i])
            hidden.inputs[i] = mc_graph_pad(graph, hidden.inputs[i], -1, 0, added, 0);
    node.inputs[MC_LINEAR_X] = mc_graph_add(graph, hidden);
    graph->label = node.label;
    node.inputs[MC_LINEAR_WEIGHTS] = mc_graph_pad(graph, node.inputs[MC_LINEAR_WEIGHTS], 0, 0, added, 0);
    return mc_graph_add(graph, node);
}

void mc_pass_fuse(mc_graph *graph) {
    static const mc_rule rules[] = {fold_arithmetic, fold_clamp,    sink_dropout,
                                    sink_arithmetic, find_silu,     hoist_over_depth_to_space,
                                    absorb_padding,  absorb_dropout};
    mc_rewrite(graph, rules, MC_COUNT(rules));
    mc_pass_split(graph);
    /* A scale can't be folded through a pool, so these come last. */
    static const mc_rule last_rules[] = {absorb_dropout, absorb_pool, fold_clamp, read_gates_apart,
                                         widen_hidden_layer};
    mc_rewrite(graph, last_rules, MC_COUNT(last_rules));
}
