/* Size tensors, and the operators whose shapes they give. Each node's inputs are the tensors that its
 * formulas measure, in the order of `as.sizes.list.measured`. */
#include "core/graph/dynamic_sizes.h"

#include <math.h>
#include <string.h>

#include "core/ops/index.h"
#include "core/ops/size_rules.h"

_Static_assert((int)MC_MAX_MEASURED == MC_MAX_INPUTS, "each measured tensor is an input");

static mc_status infer_sizes(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)in, (void)error;
    *out = node->as.sizes.shape;
    return MC_OK;
}

static mc_status run_sizes(const mc_call *call) {
    const mc_shape *shapes[MC_MAX_INPUTS];
    for (int i = 0; i < MC_MAX_INPUTS; i++)
        shapes[i] = call->in[i].shape;
    double sizes[MC_MAX_LISTED_FORMULAS];
    mc_formula_list_evaluate(&call->node->as.sizes.list, shapes, sizes);
    for (size_t i = 0; i < call->rows * call->size; i++)
        call->out[i] = (float)sizes[i % call->size];
    return MC_OK;
}

const mc_op mc_op_sizes = {.name = "sizes", .infer = infer_sizes, .run = run_sizes};

/* The formulas give the size of each axis, once no measured one is dynamic. */
static mc_status infer_shape(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    *out = node->as.sizes.shape;
    for (int i = 0; i < MC_MAX_INPUTS && in[i]; i++)
        if (mc_shape_is_dynamic(in[i]))
            return MC_OK;
    double sizes[MC_MAX_LISTED_FORMULAS];
    mc_formula_list_evaluate(&node->as.sizes.list, in, sizes);
    for (int axis = 0; axis < out->rank; axis++) {
        if (!(sizes[axis] >= 1 && sizes[axis] <= (double)MC_MAX_TENSOR_VALUES &&
              sizes[axis] == floor(sizes[axis])))
            return mc_fail(error, MC_INVALID, "an axis would have the size %g", sizes[axis]);
        out->dims[axis] = (int64_t)sizes[axis];
    }
    if (node->op == &mc_op_range && out->dims[0] > MC_EXACT_INTEGER_LIMIT)
        return mc_fail(error, MC_TOO_LARGE, "an axis has more than %d positions", MC_EXACT_INTEGER_LIMIT);
    if (node->op == &mc_op_reshape_to && mc_shape_count(out) != mc_shape_count(in[0]))
        return mc_fail(error, MC_INVALID, "a tensor of shape %s can't be reshaped to %s",
                       mc_shape_format(in[0]).text, mc_shape_format(out).text);
    return MC_OK;
}

static mc_status run_range(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++)
        for (size_t i = 0; i < call->size; i++)
            call->out[row * call->size + i] = (float)i;
    return MC_OK;
}

const mc_op mc_op_range = {.name = "range", .infer = infer_shape, .run = run_range};

static mc_status run_reshape(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++)
        memcpy(call->out + row * call->size, mc_operand_row(&call->in[0], row), call->size * sizeof(float));
    return MC_OK;
}

/* Unlike mc_op_reshape it copies, so the passes need not know it. */
const mc_op mc_op_reshape_to = {
    .name = "reshape to computed sizes", .infer = infer_shape, .run = run_reshape};

static mc_value add_measuring_node(mc_graph *graph, const mc_op *op, mc_shape shape, mc_formula_list list) {
    list.table = mc_graph_formulas(graph);
    if (!list.table)
        return MC_NO_VALUE;
    if (!mc_formula_list_find_measured(&list))
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a size depends on more than %d tensors",
                             MC_MAX_MEASURED);
    mc_node node = {.op = op, .as.sizes = {shape, list}};
    memcpy(node.inputs, list.measured, sizeof node.inputs);
    return mc_graph_add(graph, node);
}

/* A size tensor, or a constant if every formula is a number. */
static mc_value add_sizes(mc_graph *graph, mc_shape shape, mc_formula_list list) {
    if (!mc_graph_formulas(graph))
        return MC_NO_VALUE;
    float numbers[MC_MAX_LISTED_FORMULAS];
    for (int i = 0; i < list.count; i++) {
        double number;
        if (!mc_formula_is_number(graph->formulas, list.formulas[i], &number))
            return add_measuring_node(graph, &mc_op_sizes, shape, list);
        numbers[i] = (float)number;
    }
    return mc_graph_constant(graph, shape, numbers);
}

bool mc_graph_is_size_tensor(const mc_graph *graph, mc_value value) {
    return graph->nodes[value].op == &mc_op_sizes;
}

/* Entry `index` of a constant or a size tensor. */
static mc_formula formula_at(const mc_graph *graph, mc_value value, size_t index) {
    const float *data = mc_graph_data(graph, value);
    return data ? mc_formula_number(graph->formulas, data[index])
                : graph->nodes[value].as.sizes.list.formulas[index];
}

mc_value mc_graph_size(mc_graph *graph, mc_value x, int axis) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    int64_t size = graph->nodes[x].shape.dims[axis];
    if (size != MC_DYNAMIC)
        return mc_graph_scalar(graph, (float)size);
    if (!mc_graph_formulas(graph))
        return MC_NO_VALUE;
    return add_sizes(graph, (mc_shape){0},
                     (mc_formula_list){.count = 1, .formulas = {mc_axis_formula(graph, x, axis)}});
}

static bool read_size(mc_graph *graph, mc_value size, mc_formula *formula) {
    if (!mc_graph_is_size_tensor(graph, size) || mc_shape_count(&graph->nodes[size].shape) != 1)
        return mc_graph_fail(graph, MC_UNSUPPORTED,
                             "a size depends on the values of the input, and may depend "
                             "only on its shape");
    *formula = formula_at(graph, size, 0);
    return graph->status == MC_OK;
}

mc_value mc_graph_range(mc_graph *graph, mc_value count) {
    const float *known = mc_graph_data(graph, count);
    if (known && !(*known <= MC_EXACT_INTEGER_LIMIT))
        return mc_graph_fail(graph, MC_TOO_LARGE, "an axis has more than %d positions",
                             MC_EXACT_INTEGER_LIMIT);
    if (known) {
        size_t length = *known > 0 ? (size_t)*known : 0;
        mc_value range = mc_graph_fill(graph, MC_SHAPE((int64_t)length), 0);
        for (size_t i = 0; range && i < length; i++)
            graph->nodes[range].constant->values[i] = (float)i;
        return range;
    }
    mc_formula_list list = {.count = 1};
    if (!read_size(graph, count, &list.formulas[0]))
        return MC_NO_VALUE;
    return add_measuring_node(graph, &mc_op_range, MC_SHAPE(MC_DYNAMIC), list);
}

/* Whether mc_graph_reshape can tell the dynamic sizes: the only one is what is left, or they are x's, in
 * order.
 */
static bool is_plain_reshape(mc_graph *graph, mc_value x, const mc_shape *to, const mc_formula *sizes) {
    mc_shape from = mc_graph_shape(graph, x);
    int dynamic = 0, source = 0;
    bool copies = mc_shape_count(&from) == mc_shape_count(to);
    for (int axis = 0; axis < to->rank; axis++) {
        if (to->dims[axis] != MC_DYNAMIC)
            continue;
        dynamic++;
        while (source < from.rank && from.dims[source] != MC_DYNAMIC)
            source++;
        copies = copies && source < from.rank && mc_axis_formula(graph, x, source++) == sizes[axis];
    }
    for (; source < from.rank; source++)
        copies &= from.dims[source] != MC_DYNAMIC;
    return copies || (dynamic == 1 && mc_shape_is_dynamic(&from));
}

mc_value mc_graph_reshape_to(mc_graph *graph, mc_value x, const mc_sized_shape *target) {
    const mc_shape *to = &target->shape;
    if (!mc_shape_is_dynamic(to) || !x)
        return mc_graph_reshape(graph, x, *to);
    if (!mc_graph_formulas(graph))
        return MC_NO_VALUE;
    mc_formula_list list = {.count = to->rank, .measured = {x}};
    for (int axis = 0; axis < to->rank; axis++) {
        if (to->dims[axis] != MC_DYNAMIC)
            list.formulas[axis] = mc_formula_number(graph->formulas, (double)to->dims[axis]);
        else if (!read_size(graph, target->dynamic[axis], &list.formulas[axis]))
            return MC_NO_VALUE;
    }
    if (graph->nodes[x].op == &mc_op_reshape &&
        is_plain_reshape(graph, graph->nodes[x].inputs[0], to, list.formulas))
        return mc_graph_reshape(graph, graph->nodes[x].inputs[0], *to);
    if (is_plain_reshape(graph, x, to, list.formulas))
        return mc_graph_reshape(graph, x, *to);
    return add_measuring_node(graph, &mc_op_reshape_to, *to, list);
}

/* Folding: a node whose inputs are size tensors and constants becomes a size tensor. */

static bool moves_values(const mc_graph *graph, const mc_node *node) {
    bool is_indexed = node->op == &mc_op_gather ||
                      (node->op == &mc_op_scatter_elements && node->as.along.scatter == MC_SCATTER_REPLACE);
    return node->op == &mc_op_reshape || node->op == &mc_op_transpose || node->op == &mc_op_slice ||
           node->op == &mc_op_concat || (is_indexed && mc_graph_data(graph, node->inputs[1]));
}

static bool has_formula(const mc_node *node) {
    if (node->op == &mc_op_binary)
        return node->as.binary != MC_PRELU;
    mc_activation_kind kind = node->as.activation.kind;
    return node->op == &mc_op_activation &&
           (kind == MC_FLOOR || kind == MC_TRUNCATE || kind == MC_CLIP || kind == MC_ABS || kind == MC_RELU);
}

bool mc_sizes_can_fold(const mc_graph *graph, const mc_node *node) {
    /* Formulas name tensors by the values that they had before the graph was compacted. */
    if (!graph->axis_formulas || !(moves_values(graph, node) || has_formula(node)) ||
        mc_shape_count(&node->shape) > MC_MAX_LISTED_FORMULAS)
        return false;
    bool any = false;
    for (int i = 0; i < MC_MAX_INPUTS && node->inputs[i]; i++) {
        const mc_node *input = &graph->nodes[node->inputs[i]];
        any |= input->op == &mc_op_sizes;
        if ((!input->constant && input->op != &mc_op_sizes) ||
            mc_shape_count(&input->shape) > MC_MAX_LISTED_FORMULAS)
            return false;
    }
    return any;
}

/* A constant of the places of a tensor's formulas in the table, which any operator can then move about. */
static mc_value places_of(mc_graph *graph, mc_value value) {
    mc_shape shape = mc_graph_shape(graph, value);
    float places[MC_MAX_LISTED_FORMULAS];
    for (size_t i = 0; i < mc_shape_count(&shape); i++)
        places[i] = formula_at(graph, value, i);
    return mc_graph_constant(graph, shape, places);
}

static mc_formula_list read_places(const mc_graph *graph, mc_value places) {
    const float *data = mc_graph_data(graph, places);
    mc_formula_list list = {.count = data ? (int)mc_shape_count(&graph->nodes[places].shape) : 0};
    for (int i = 0; i < list.count; i++)
        list.formulas[i] = (mc_formula)data[i];
    return list;
}

static mc_formula_list broadcast(mc_graph *graph, mc_value value, mc_shape shape) {
    mc_value places = places_of(graph, value);
    if (mc_shape_count(&graph->nodes[places].shape) != mc_shape_count(&shape))
        places = mc_graph_binary(graph, MC_ADD, places, mc_graph_fill(graph, shape, 0));
    return read_places(graph, places);
}

static mc_formula activate(mc_formulas *table, mc_activation activation, mc_formula x) {
    switch (activation.kind) {
    case MC_CLIP:
        x = mc_formula_with_number(table, MC_MAXIMUM, x, activation.alpha);
        return mc_formula_with_number(table, MC_MINIMUM, x, activation.beta);
    case MC_ABS:
        return mc_formula_binary(table, MC_MAXIMUM, x, mc_formula_with_number(table, MC_MULTIPLY, x, -1));
    case MC_RELU:
        return mc_formula_with_number(table, MC_MAXIMUM, x, 0);
    default:
        return mc_formula_round(table, activation.kind, x);
    }
}

mc_value mc_sizes_fold(mc_graph *graph, mc_node node) {
    if (moves_values(graph, &node)) {
        for (int i = 0; i < MC_MAX_INPUTS && node.inputs[i]; i++)
            if (i != 1 || node.op == &mc_op_concat) /* and else it holds indices */
                node.inputs[i] = places_of(graph, node.inputs[i]);
        return add_sizes(graph, node.shape, read_places(graph, mc_graph_add(graph, node)));
    }
    mc_formula_list list = broadcast(graph, node.inputs[0], node.shape), second = {0};
    if (node.op == &mc_op_binary)
        second = broadcast(graph, node.inputs[1], node.shape);
    for (int i = 0; i < list.count; i++) {
        if (node.op == &mc_op_binary)
            list.formulas[i] =
                mc_formula_binary(graph->formulas, node.as.binary, list.formulas[i], second.formulas[i]);
        else
            list.formulas[i] = activate(graph->formulas, node.as.activation, list.formulas[i]);
    }
    return add_sizes(graph, node.shape, list);
}
