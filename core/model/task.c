#include "core/model/task.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/ops/op.h"

typedef enum {
    ENDS_LINEAR, /* logits or values */
    ENDS_IN_SOFTMAX,
    ENDS_IN_SIGMOID,
    ENDS_IN_PROBABILITIES, /* made from softmaxes or sigmoids, as the mean of an ensemble is */
    ENDS_IN_THINNED_PROBABILITIES,
} ending;

static const mc_node *last_operation(const mc_graph *graph) {
    const mc_node *node = &graph->nodes[graph->output];
    while (node->op == &mc_op_reshape)
        node = &graph->nodes[node->inputs[0]];
    return node;
}

static bool is_activation(const mc_node *node, mc_activation_kind kind) {
    return node->op == &mc_op_activation && node->as.activation.kind == kind;
}

static bool is_log_softmax(const mc_node *node) {
    return node->op == &mc_op_softmax && node->as.softmax == MC_LOG_SOFTMAX;
}

/* `known` has the endings of the earlier values. Weights and logarithms make logits again. */
static ending ending_of(const mc_graph *graph, const mc_node *node, const uint8_t *known) {
    if (node->op == &mc_op_softmax)
        return is_log_softmax(node) ? ENDS_LINEAR : ENDS_IN_PROBABILITIES;
    if (is_activation(node, MC_SIGMOID) || is_activation(node, MC_HARD_SIGMOID) ||
        (is_activation(node, MC_EXP) && is_log_softmax(&graph->nodes[node->inputs[0]])))
        return ENDS_IN_PROBABILITIES;
    if (node->op->pack || node->op == &mc_op_matmul || node->op == &mc_op_depthwise ||
        node->op == &mc_op_layer_norm || is_activation(node, MC_LOG))
        return ENDS_LINEAR;
    ending result = ENDS_LINEAR;
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        if (!node->inputs[i] || mc_graph_data(graph, node->inputs[i]))
            continue;
        if (known[node->inputs[i]] == ENDS_LINEAR)
            return ENDS_LINEAR;
        result = known[node->inputs[i]] > result ? known[node->inputs[i]] : result;
    }
    return result != ENDS_LINEAR && node->op == &mc_op_dropout ? ENDS_IN_THINNED_PROBABILITIES : result;
}

static mc_status find_ending(const mc_graph *graph, ending *found) {
    const mc_node *last = last_operation(graph);
    if (last->op == &mc_op_softmax || is_activation(last, MC_SIGMOID)) {
        *found = last->op == &mc_op_softmax ? ENDS_IN_SOFTMAX : ENDS_IN_SIGMOID;
        return MC_OK;
    }
    uint8_t *known = calloc((size_t)graph->count, 1);
    if (!known)
        return mc_fail_memory(graph->error);
    for (mc_value value = 1; value < graph->count; value++)
        known[value] = (uint8_t)ending_of(graph, &graph->nodes[value], known);
    *found = known[graph->output];
    free(known);
    return MC_OK;
}

/* MC_TASK_UNKNOWN when the loss contradicts the last layer. */
static mc_task task_of_loss(const mc_import *import, ending end, size_t outputs) {
    bool logits = end == ENDS_LINEAR && import->loss_from_logits;
    if (import->loss == MC_LOSS_REGRESSION)
        return end == ENDS_IN_SOFTMAX ? MC_TASK_UNKNOWN : MC_TASK_REGRESSION;
    if (import->loss == MC_LOSS_CATEGORICAL) {
        bool fits = outputs != 1 && (logits || end == ENDS_IN_SOFTMAX || end == ENDS_IN_PROBABILITIES);
        return fits ? MC_TASK_CLASSIFICATION : MC_TASK_UNKNOWN;
    }
    if (end == ENDS_IN_SOFTMAX) /* over two classes, the binary loss is the categorical one */
        return outputs == 2 ? MC_TASK_CLASSIFICATION : MC_TASK_UNKNOWN;
    if (!logits && end != ENDS_IN_SIGMOID && end != ENDS_IN_PROBABILITIES)
        return MC_TASK_UNKNOWN;
    return outputs == 1 ? MC_TASK_CLASSIFICATION : MC_TASK_MULTILABEL;
}

static mc_status choose_task(const mc_import *import, ending end, size_t outputs, mc_task *task) {
    static const char *const endings[] = {"a linear output", "a softmax", "a sigmoid",
                                          "arithmetic on probabilities", "dropout on probabilities"};
    static const char way_out[] = "Say what it predicts with --task classification, multilabel or regression";
    *task = import->options->task ? import->options->task : import->task;
    if (*task)
        return MC_OK;
    if (import->loss) {
        *task = task_of_loss(import, end, outputs);
        return *task ? MC_OK
                     : mc_fail(import->error, MC_INVALID,
                               "the saved loss, %s, contradicts the last layer, %s of size %zu. %s",
                               import->loss_name, endings[end], outputs, way_out);
    }
    if (end == ENDS_IN_SOFTMAX || (end == ENDS_IN_SIGMOID && outputs == 1)) {
        *task = MC_TASK_CLASSIFICATION;
        return MC_OK;
    }
    return mc_fail(import->error, MC_INVALID, "the model ends in %s of size %zu, which could be %s. %s",
                   endings[end], outputs, end == ENDS_LINEAR ? "logits or values" : "labels or values",
                   way_out);
}

/* One vector of classes: no open axis, one long one, and for a sequence, that one last. */
static mc_status check_one_answer(const mc_graph *graph, ending end) {
    const mc_shape *shape = &graph->nodes[graph->output].shape, *last = &last_operation(graph)->shape;
    size_t outputs = mc_shape_count(shape), longest = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        longest = shape->dims[axis] > (int64_t)longest ? (size_t)shape->dims[axis] : longest;
    if (mc_shape_is_open(shape) || longest != outputs ||
        (shape->rank == 3 && mc_last_size(shape) != outputs) ||
        (end == ENDS_IN_SOFTMAX && mc_last_size(last) != outputs))
        return mc_fail(
            graph->error, MC_UNSUPPORTED,
            "the output has the shape %s: a classifier with an answer for each position or time step "
            "is not supported. --task regression gives the mean and spread of every output",
            mc_shape_format(end == ENDS_IN_SOFTMAX ? last : shape).text);
    if (end == ENDS_IN_SOFTMAX && outputs == 1)
        return mc_fail(graph->error, MC_INVALID,
                       "the model ends in a softmax over one value, which is always 1. It needs a sigmoid");
    if (end == ENDS_IN_THINNED_PROBABILITIES)
        return mc_fail(graph->error, MC_INVALID,
                       "dropout follows the last softmax or sigmoid, so the outputs are not probabilities. "
                       "--task regression gives their mean and spread");
    return MC_OK;
}

static mc_value safe_log(mc_graph *graph, mc_value x) {
    x = mc_graph_activation(graph, x, (mc_activation){MC_CLIP, FLT_MIN, INFINITY});
    return mc_graph_activation(graph, x, (mc_activation){.kind = MC_LOG});
}

static mc_value find_logits(mc_graph *graph, ending end, mc_head head) {
    const mc_node *last = last_operation(graph);
    if (end == (head == MC_HEAD_SOFTMAX ? ENDS_IN_SOFTMAX : ENDS_IN_SIGMOID))
        return last->inputs[0];
    mc_value p = graph->output;
    if (end == ENDS_LINEAR)
        return p;
    graph->label = last->label;
    if (is_log_softmax(last))
        p = mc_graph_activation(graph, p, (mc_activation){.kind = MC_EXP});
    mc_value log_p = safe_log(graph, p);
    if (head == MC_HEAD_SOFTMAX)
        return log_p;
    mc_value rest = mc_graph_binary(graph, MC_SUBTRACT, mc_graph_scalar(graph, 1), p);
    return mc_graph_binary(graph, MC_SUBTRACT, log_p, safe_log(graph, rest));
}

mc_status mc_task_resolve(mc_import *import, mc_task *task, mc_head *head) {
    mc_graph *graph = import->graph;
    size_t outputs = mc_shape_count(&graph->nodes[graph->output].shape);
    ending end;
    MC_TRY(find_ending(graph, &end));
    /* Keras looks behind a sigmoid or softmax only when that is the output itself. */
    if (import->loss_from_logits && end != ENDS_IN_SOFTMAX && end != ENDS_IN_SIGMOID)
        end = ENDS_LINEAR;
    MC_TRY(choose_task(import, end, outputs, task));
    *head = MC_HEAD_VALUES;
    if (*task == MC_TASK_REGRESSION)
        return MC_OK;
    MC_TRY(check_one_answer(graph, end));
    *head = *task == MC_TASK_MULTILABEL ? MC_HEAD_SIGMOIDS : outputs == 1 ? MC_HEAD_BINARY : MC_HEAD_SOFTMAX;
    mc_graph_set_output(graph, find_logits(graph, end, *head));
    return mc_graph_status(graph);
}
