/* The graph's storage: nodes, constants and their folding. Each operator's builder is in core/ops. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/graph/operator.h"

const mc_op mc_op_constant = {.name = "constant"};

mc_graph *mc_graph_new(mc_error *error) {
    mc_graph *graph = malloc(sizeof *graph);
    mc_node *nodes = calloc(1, sizeof *nodes);
    if (!graph || !nodes) {
        free(graph);
        free(nodes);
        return NULL;
    }
    *graph = (mc_graph){.nodes = nodes, .count = 1, .capacity = 1, .label = "", .error = error};
    return graph;
}

void mc_node_release(mc_node *node) {
    if (node->constant && --node->constant->references == 0) {
        free(node->constant->values);
        free(node->constant);
    }
    node->constant = NULL;
}

void mc_graph_free(mc_graph *graph) {
    if (!graph)
        return;
    for (mc_value value = 1; value < graph->count; value++)
        mc_node_release(&graph->nodes[value]);
    mc_signature_free(&graph->signature);
    mc_names_free(&graph->labels);
    free(graph->formulas);
    free(graph->axis_formulas);
    free(graph->nodes);
    free(graph);
}

mc_status mc_graph_status(const mc_graph *graph) {
    return graph->status;
}

void mc_graph_label(mc_graph *graph, const char *name) {
    if (graph->status == MC_OK)
        graph->status = mc_names_add(&graph->labels, name, 256, graph->error);
    if (graph->status == MC_OK)
        graph->label = graph->labels.items[graph->labels.count - 1];
}

mc_status mc_error_at_layer(mc_error *error, const char *label) {
    if (*label)
        mc_error_set(error, error->status, "layer '%s': %s", label, error->message);
    return error->status;
}

mc_value mc_graph_take_failure(mc_graph *graph) {
    graph->status = mc_error_at_layer(graph->error, graph->label);
    return MC_NO_VALUE;
}

mc_value mc_graph_fail(mc_graph *graph, mc_status status, const char *format, ...) {
    if (graph->status != MC_OK)
        return MC_NO_VALUE;
    char text[sizeof graph->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mc_error_set(graph->error, status, "%s", text);
    return mc_graph_take_failure(graph);
}

mc_shape mc_graph_shape(const mc_graph *graph, mc_value value) {
    return graph->nodes[value].shape;
}

const float *mc_graph_data(const mc_graph *graph, mc_value value) {
    return graph->nodes[value].constant ? graph->nodes[value].constant->values : NULL;
}

bool mc_graph_axis(mc_graph *graph, mc_value x, int *axis) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (*axis < -shape.rank || *axis >= shape.rank)
        mc_graph_fail(graph, MC_INVALID, "the shape %s has no axis %d", mc_shape_format(&shape).text, *axis);
    else if (*axis < 0)
        *axis += shape.rank;
    return graph->status == MC_OK;
}

mc_status mc_shape_check(const mc_shape *shape, mc_error *error) {
    if (shape->rank < 0 || shape->rank > MC_MAX_RANK)
        return mc_fail(error, MC_UNSUPPORTED, "a tensor has more than %d axes", MC_MAX_RANK);
    size_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < MC_DYNAMIC)
            return mc_fail(error, MC_INVALID, "the shape %s has a negative size",
                           mc_shape_format(shape).text);
        count = mc_size_mul(count, shape->dims[axis] > 0 ? (size_t)shape->dims[axis] : 1);
    }
    if (count > MC_MAX_TENSOR_VALUES)
        return mc_fail(error, MC_TOO_LARGE, "a tensor of shape %s is past the limit of %zu values",
                       mc_shape_format(shape).text, MC_MAX_TENSOR_VALUES);
    return MC_OK;
}

mc_status mc_node_infer(const mc_node *node, const mc_shape *const *inputs, mc_shape *shape,
                        mc_error *error) {
    *shape = *inputs[0];
    if (node->op->infer)
        MC_TRY(node->op->infer(node, inputs, shape, error));
    return mc_shape_check(shape, error);
}

void mc_node_link(mc_graph *graph, mc_node *node) {
    node->uses = 0;
    node->sampled = node->dropout.rate > 0;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        mc_node *input = &graph->nodes[node->inputs[i]];
        input->uses++;
        node->sampled |= input->sampled;
    }
}

mc_value mc_graph_append(mc_graph *graph, mc_node node) {
    if (graph->count > MC_MAX_NODES)
        return mc_graph_fail(graph, MC_TOO_LARGE, "the model has more than %d operations", MC_MAX_NODES);
    if ((size_t)graph->count == graph->capacity) {
        mc_node *nodes = reallocarray(graph->nodes, 2 * graph->capacity, sizeof *nodes);
        if (!nodes)
            return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
        graph->nodes = nodes;
        graph->capacity *= 2;
    }
    node.label = graph->label;
    mc_node_link(graph, &node);
    if (node.constant)
        node.constant->references++;
    graph->nodes[graph->count] = node;
    return graph->count++;
}

/* Checks a constant's shape, and charges its bytes. What a file computes from its constants is limited in
 * proportion to them, so that a few bytes can't ask for gigabytes. */
static bool admit_constant(mc_graph *graph, const mc_shape *shape, size_t *account) {
    if (graph->status != MC_OK)
        return false;
    if (mc_shape_check(shape, graph->error) != MC_OK)
        return mc_graph_take_failure(graph);
    if (mc_shape_is_dynamic(shape))
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a constant's shape, %s, depends on the input's size",
                             mc_shape_format(shape).text);
    *account += mc_shape_count(shape) * sizeof(float);
    if (graph->given_bytes > MC_MAX_CONSTANT_BYTES)
        return mc_graph_fail(graph, MC_TOO_LARGE, "the weights are past the limit of %zu GiB",
                             MC_MAX_CONSTANT_BYTES >> 30);
    if (graph->derived_bytes > ((size_t)64 << 20) + 16 * graph->given_bytes)
        return mc_graph_fail(graph, MC_TOO_LARGE, "the file computes %zu MiB of constants from %zu bytes",
                             graph->derived_bytes >> 20, graph->given_bytes);
    return true;
}

/* Takes over `values`, or with NULL leaves the new constant for the caller to write. */
static mc_value append_constant(mc_graph *graph, mc_shape shape, float *values) {
    size_t count = mc_shape_count(&shape);
    mc_storage *storage = calloc(1, sizeof *storage);
    float *padded = storage ? reallocarray(values, count + MC_SLACK, sizeof(float)) : NULL;
    if (!padded) {
        free(storage);
        free(values);
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    }
    memset(padded + count, 0, MC_SLACK * sizeof(float));
    storage->values = padded;
    mc_value value =
        mc_graph_append(graph, (mc_node){.op = &mc_op_constant, .shape = shape, .constant = storage});
    if (!value) {
        free(padded);
        free(storage);
    }
    return value; // NOLINT(clang-analyzer-unix.Malloc): the node holds the storage
}

mc_value mc_graph_adopt(mc_graph *graph, mc_shape shape, float *data) {
    if (admit_constant(graph, &shape, &graph->given_bytes))
        return append_constant(graph, shape, data);
    free(data);
    return MC_NO_VALUE;
}

mc_value mc_graph_constant(mc_graph *graph, mc_shape shape, const float *data) {
    mc_value value = mc_graph_adopt(graph, shape, NULL);
    if (value && mc_shape_count(&shape))
        memcpy(graph->nodes[value].constant->values, data, mc_shape_count(&shape) * sizeof(float));
    return value;
}

static mc_value derive_constant(mc_graph *graph, mc_shape shape) {
    return admit_constant(graph, &shape, &graph->derived_bytes) ? append_constant(graph, shape, NULL)
                                                                : MC_NO_VALUE;
}

mc_value mc_graph_fill(mc_graph *graph, mc_shape shape, float value) {
    mc_value filled = derive_constant(graph, shape);
    for (size_t i = 0, count = filled ? mc_shape_count(&shape) : 0; i < count; i++)
        graph->nodes[filled].constant->values[i] = value;
    return filled;
}

mc_value mc_graph_scalar(mc_graph *graph, float value) {
    return mc_graph_fill(graph, (mc_shape){0}, value);
}

/* Runs on the portable kernels, so that the constants are the same on every CPU. */
static mc_status evaluate(mc_call call) {
    const mc_op *op = call.node->op;
    size_t failed_row;
    call.kernels = &mc_kernels_portable;
    call.size = mc_shape_count(call.shape);
    call.rows = 1;
    call.failed_row = &failed_row;
    size_t scratch_bytes = op->measure ? op->measure(&call).scratch_bytes : 0;
    call.scratch = scratch_bytes ? mc_alloc_aligned(scratch_bytes + MC_SLACK * sizeof(float)) : NULL;
    mc_status status = call.scratch || !scratch_bytes ? op->run(&call) : mc_fail_memory(call.error);
    free(call.scratch);
    return status;
}

static mc_value fold(mc_graph *graph, const mc_node *node) {
    if (!node->op->run) {
        mc_storage *storage = graph->nodes[node->inputs[0]].constant;
        return mc_graph_append(graph,
                               (mc_node){.op = &mc_op_constant, .shape = node->shape, .constant = storage});
    }
    mc_value value = derive_constant(graph, node->shape);
    if (!value || mc_shape_count(&node->shape) == 0)
        return value;
    mc_call call = {.node = node,
                    .shape = &node->shape,
                    .out = graph->nodes[value].constant->values,
                    .error = graph->error};
    for (int i = 0; i < MC_MAX_INPUTS; i++)
        if (node->inputs[i])
            call.in[i] =
                (mc_operand){mc_graph_data(graph, node->inputs[i]), 0, &graph->nodes[node->inputs[i]].shape};
    return evaluate(call) == MC_OK ? value : mc_graph_take_failure(graph);
}

mc_value mc_graph_add(mc_graph *graph, mc_node node) {
    if (graph->status != MC_OK)
        return MC_NO_VALUE;
    const mc_shape *shapes[MC_MAX_INPUTS] = {0};
    bool foldable = !node.op->pack && node.dropout.rate == 0, empty = false;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        if (!node.inputs[i] && (i == 0 || (i == 1 && node.op->two_inputs)))
            return mc_graph_fail(graph, MC_INVALID, "input %d of a %s is missing", i + 1, node.op->name);
        if (!node.inputs[i])
            continue;
        shapes[i] = &graph->nodes[node.inputs[i]].shape;
        foldable &= mc_graph_data(graph, node.inputs[i]) != NULL;
        empty |= mc_shape_count(shapes[i]) == 0;
    }
    if (mc_node_infer(&node, shapes, &node.shape, graph->error) != MC_OK)
        return mc_graph_take_failure(graph);
    bool makes_nothing = mc_shape_count(&node.shape) == 0;
    if (foldable && (!empty || makes_nothing))
        return fold(graph, &node);
    if (!empty && mc_sizes_can_fold(graph, &node))
        return mc_sizes_fold(graph, node);
    if (empty || makes_nothing)
        return mc_graph_fail(graph, MC_INVALID, "a %s would read or give an empty tensor", node.op->name);
    return mc_graph_append(graph, node);
}
