/* A size is followed back to the inputs where its operator has a rule here. Equal sizes then have one
 * formula, and no tensor is kept, or kept from being fused, just to be measured. Without a rule, the tensor
 * itself is measured, which is as right. */
#include "core/ops/size_rules.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/ops/index.h"

mc_formulas *mc_graph_formulas(mc_graph *graph) {
    if (!graph->formulas && graph->status == MC_OK) {
        graph->formulas = mc_formulas_new();
        graph->axis_formulas = calloc(MC_MAX_NODES + 1, sizeof *graph->axis_formulas);
    }
    if (!graph->formulas || !graph->axis_formulas)
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    else if (mc_formulas_are_full(graph->formulas))
        mc_graph_fail(graph, MC_TOO_LARGE, "the model computes too many sizes; export it with fixed ones");
    return graph->status == MC_OK ? graph->formulas : NULL;
}

/* Of a tensor that the rules have reached. */
static mc_formula size_of(const mc_graph *graph, mc_value x, int axis) {
    int64_t size = graph->nodes[x].shape.dims[axis];
    return size == MC_DYNAMIC ? graph->axis_formulas[x][axis]
                              : mc_formula_number(graph->formulas, (double)size);
}

static mc_formula broadcast_size(const mc_graph *graph, const mc_node *node, int axis) {
    mc_formula size = mc_formula_number(graph->formulas, 1);
    for (int i = 0; i < 2; i++) {
        int own_axis = axis + graph->nodes[node->inputs[i]].shape.rank - node->shape.rank;
        if (own_axis >= 0)
            size = mc_formula_binary(graph->formulas, MC_MAXIMUM, size,
                                     size_of(graph, node->inputs[i], own_axis));
    }
    return size;
}

static mc_formula reshaped_size(const mc_graph *graph, const mc_node *node, int axis) {
    mc_formulas *table = graph->formulas;
    mc_value x = node->inputs[0];
    if (node->as.reshape.copies_dynamic) {
        unsigned sources = node->as.reshape.dynamic_inputs;
        for (int before = 0; before < axis; before++)
            if (node->shape.dims[before] == MC_DYNAMIC)
                sources &= sources - 1;
        return size_of(graph, x, __builtin_ctz(sources));
    }
    mc_formula count = mc_formula_number(table, 1);
    for (int i = 0; i < graph->nodes[x].shape.rank; i++)
        count = mc_formula_binary(table, MC_MULTIPLY, count, size_of(graph, x, i));
    return mc_formula_round(
        table, MC_FLOOR,
        mc_formula_with_number(table, MC_DIVIDE, count, (double)mc_shape_count(&node->shape)));
}

/* The places of a window are its first, and one for each stride that fits in what is left. */
static mc_formula window_count(const mc_graph *graph, const mc_node *node, int axis) {
    mc_formulas *table = graph->formulas;
    const mc_window *window = &node->as.filter.window;
    int along = axis - 1;
    int64_t first = 1;
    if (window->padding == MC_PAD_EXPLICIT)
        first += (window->size[along] - 1) * window->dilation[along] - window->before[along] -
                 window->after[along];
    mc_formula left =
        mc_formula_with_number(table, MC_SUBTRACT, size_of(graph, node->inputs[0], axis), (double)first);
    mc_formula strides = mc_formula_with_number(table, MC_DIVIDE, left, (double)window->stride[along]);
    mc_formula count = mc_formula_with_number(table, MC_ADD, mc_formula_round(table, MC_FLOOR, strides), 1);
    return mc_formula_with_number(table, MC_MAXIMUM, count, 1);
}

static mc_formula joined_size(const mc_graph *graph, const mc_node *node, int axis) {
    mc_formula size = size_of(graph, node->inputs[0], axis);
    for (int i = 1; axis == node->as.along.axis && i < MC_MAX_INPUTS && node->inputs[i]; i++)
        size = mc_formula_binary(graph->formulas, MC_ADD, size, size_of(graph, node->inputs[i], axis));
    return size;
}

static mc_formula gathered_size(const mc_graph *graph, const mc_node *node, int axis) {
    int first = node->as.along.axis, id_axes = graph->nodes[node->inputs[1]].shape.rank;
    if (axis < first)
        return size_of(graph, node->inputs[0], axis);
    if (axis < first + id_axes)
        return size_of(graph, node->inputs[1], axis - first);
    return size_of(graph, node->inputs[0], axis - id_axes + 1);
}

/* Axes with one symbol have one size, which is measured on the first of them. */
static mc_formula input_size(const mc_graph *graph, mc_value input, int axis) {
    const mc_ports *ports = &graph->signature.inputs;
    mc_symbol symbol = ports->items[graph->nodes[input].as.port].symbols[axis - 1];
    for (size_t port = 0; symbol && port < ports->count; port++)
        for (int i = 0; i < ports->items[port].shape.rank; i++)
            if (ports->items[port].symbols[i] == symbol)
                return mc_formula_axis(graph->formulas, graph->inputs[port], i + 1);
    return mc_formula_axis(graph->formulas, input, axis);
}

static mc_formula resized_size(const mc_graph *graph, mc_value value, int axis) {
    const mc_node *node = &graph->nodes[value];
    mc_formula size = size_of(graph, node->inputs[0], axis);
    float scale = node->as.resize.how.scale;
    if (axis != node->as.resize.axis)
        return size;
    if (node->inputs[1])
        return size_of(graph, node->inputs[1], 0);
    if (scale != floorf(scale)) /* the product is rounded as a float32, which a formula can't say */
        return mc_formula_axis(graph->formulas, value, axis);
    return mc_formula_with_number(graph->formulas, MC_MULTIPLY, size, scale);
}

static mc_formula spread_size(const mc_graph *graph, const mc_node *node, int axis) {
    const mc_blocks *blocks = &node->as.blocks;
    mc_formula size = size_of(graph, node->inputs[0], axis);
    if (axis == 0)
        return size;
    size = mc_formula_with_number(graph->formulas, MC_MULTIPLY, size, (double)blocks->size[axis - 1]);
    return mc_formula_with_number(graph->formulas, MC_SUBTRACT, size,
                                  (double)(blocks->crop_before[axis - 1] + blocks->crop_after[axis - 1]));
}

static mc_formula apply_rule(const mc_graph *graph, mc_value value, int axis) {
    const mc_node *node = &graph->nodes[value];
    const mc_op *op = node->op;
    mc_value x = node->inputs[0];
    int from_end = node->shape.rank - axis;
    bool slides = op == &mc_op_conv || op == &mc_op_depthwise || op == &mc_op_pool;
    if (op == &mc_op_input)
        return input_size(graph, value, axis);
    if (op == &mc_op_range || op == &mc_op_reshape_to)
        return node->as.sizes.list.formulas[axis];
    if (op == &mc_op_reshape)
        return reshaped_size(graph, node, axis);
    if (op == &mc_op_transpose)
        return size_of(graph, x, node->as.order[axis]);
    if (op == &mc_op_binary || (op == &mc_op_matmul && from_end > 2))
        return broadcast_size(graph, node, axis);
    if (op == &mc_op_matmul) {
        mc_value owner = node->inputs[from_end == 1];
        return size_of(graph, owner, graph->nodes[owner].shape.rank - from_end);
    }
    if (op == &mc_op_concat)
        return joined_size(graph, node, axis);
    if (op == &mc_op_gather)
        return gathered_size(graph, node, axis);
    if (op == &mc_op_gather_elements ||
        (op == &mc_op_gather_nd && axis < graph->nodes[node->inputs[1]].shape.rank - 1))
        return size_of(graph, node->inputs[1], axis);
    if (op == &mc_op_resize)
        return resized_size(graph, value, axis);
    if (op == &mc_op_depth_to_space)
        return spread_size(graph, node, axis);
    if (op == &mc_op_pad && axis == node->as.pad.axis && node->inputs[1])
        return size_of(graph, node->inputs[1], 0);
    if (op == &mc_op_pad && axis == node->as.pad.axis)
        return mc_formula_with_number(graph->formulas, MC_ADD, size_of(graph, x, axis),
                                      (double)(node->as.pad.before + node->as.pad.after));
    if (slides && axis > 0 && from_end > 1 && !node->as.filter.window.ceil_mode)
        return window_count(graph, node, axis);
    bool keeps_size = !op->infer || op == &mc_op_dense || op == &mc_op_reduce || op == &mc_op_recurrent ||
                      op == &mc_op_pad || op == &mc_op_group_norm || op == &mc_op_layer_norm ||
                      op == &mc_op_scatter_elements || op == &mc_op_scatter_nd ||
                      (op == &mc_op_slice && axis != node->as.slice.axis) ||
                      (slides && (axis == 0 || from_end == 1));
    return keeps_size ? size_of(graph, x, axis) : mc_formula_axis(graph->formulas, value, axis);
}

mc_formula mc_axis_formula(mc_graph *graph, mc_value x, int axis) {
    assert(graph->axis_formulas);
    while (graph->last_sized < x) {
        mc_value value = ++graph->last_sized;
        const mc_shape *shape = &graph->nodes[value].shape;
        for (int i = 0; i < shape->rank; i++)
            if (shape->dims[i] == MC_DYNAMIC)
                graph->axis_formulas[value][i] = apply_rule(graph, value, i);
    }
    return size_of(graph, x, axis);
}
