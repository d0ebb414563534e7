/* RNN, GRU and LSTM. Each direction is a recurrent layer of the graph, on [n, steps, features]. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/walk.h"

#include <stdlib.h>
#include <string.h>

enum { X, WEIGHTS, RECURRENT_WEIGHTS, BIAS, LENGTHS, INITIAL_STATE, INITIAL_CELL, PEEPHOLES };
enum { SEQUENCE, FINAL_STATE, FINAL_CELL, OUTPUTS };

typedef struct {
    const mc_onnx_node *node;
    mc_onnx_value x; /* [n, steps, features] */
    bool batch_first;
    int64_t directions, gates, units;
    size_t activations_read, alphas_read, betas_read;
} reading;

/* Each list of parameters has entries only for the activations that take one. */
static float next_parameter(const reading *state, const char *name, size_t *read, float fallback) {
    const Onnx__Attribute *list = mc_onnx_attribute(state->node, name);
    return list && *read < list->n_floats ? list->floats[(*read)++] : fallback;
}

static mc_activation next_activation(reading *state, mc_activation_kind fallback) {
    const Onnx__Attribute *names = mc_onnx_attribute(state->node, "activations");
    if (!names)
        return mc_onnx_default_activation(fallback);
    Onnx__Node named = ONNX__NODE__INIT;
    if (state->activations_read < names->n_strings)
        named.op_type = names->strings[state->activations_read++];
    const mc_onnx_operator *row = mc_onnx_find_operator(&named);
    if (!row || row->translate != mc_onnx_op_function) {
        mc_graph_fail(state->node->graph, MC_UNSUPPORTED, "the recurrent activation '%s' is not supported",
                      named.op_type);
        return (mc_activation){0};
    }
    mc_activation activation = mc_onnx_default_activation(row->variant);
    if (strstr(row->attributes, "alpha"))
        activation.alpha = next_parameter(state, "activation_alpha", &state->alphas_read, activation.alpha);
    if (strstr(row->attributes, "beta"))
        activation.beta = next_parameter(state, "activation_beta", &state->betas_read, activation.beta);
    return activation;
}

static void read_activations(reading *state, mc_recurrent *layer) {
    if (layer->cell != MC_CELL_SIMPLE)
        layer->gate_activation = next_activation(state, MC_SIGMOID);
    mc_activation first = layer->activation = next_activation(state, MC_TANH);
    mc_activation second = layer->cell == MC_CELL_LSTM ? next_activation(state, MC_TANH) : first;
    if (first.kind != second.kind || first.alpha != second.alpha || first.beta != second.beta)
        mc_graph_fail(state->node->graph, MC_UNSUPPORTED,
                      "an LSTM's second and third activations must be the same");
}

/* Block `index` of an input made of blocks of [gates * units, width], as [width, gates * units]. It is copied
 * in one go, since the graph keeps every constant that it folds, and these can be most of a model. */
static mc_value read_gates(const reading *state, size_t input, int64_t index, int64_t width) {
    static const int64_t lstm_order[] = {0, 2, 3, 1}; /* from i, o, f, c */
    mc_graph *graph = state->node->graph;
    int64_t units = state->units, columns = state->gates * units,
            blocks = state->directions * (input == BIAS ? 2 : 1);
    size_t count;
    const float *all = mc_onnx_constant_input(state->node, input, &count);
    if (!count || count != (size_t)(blocks * columns * width))
        return mc_graph_fail(graph, MC_INVALID,
                             "input %zu does not fit the layer's gates, units and directions", input + 1);
    float *block = malloc(count / (size_t)blocks * sizeof *block);
    if (!block)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (int64_t column = 0; column < columns; column++) {
        int64_t gate = state->gates == 4 ? lstm_order[column / units] : column / units;
        const float *row = all + (index * columns + gate * units + column % units) * width;
        for (int64_t i = 0; i < width; i++)
            block[i * columns + column] = row[i];
    }
    return mc_graph_adopt(graph, input == BIAS ? MC_SHAPE(columns) : MC_SHAPE(width, columns), block);
}

static bool holds_only(const mc_onnx_node *node, size_t input, float value) {
    const float *data = mc_graph_data(node->graph, node->inputs[input].id);
    mc_shape shape = mc_graph_shape(node->graph, node->inputs[input].id);
    for (size_t i = 0, count = data ? mc_shape_count(&shape) : 0; i < count; i++)
        if (data[i] != value)
            return false;
    return data != NULL;
}

static mc_value read_initial(const reading *state, size_t input, int64_t direction) {
    const mc_onnx_node *node = state->node;
    mc_onnx_value initial = mc_onnx_input(node, input);
    if (!initial.id || holds_only(node, input, 0))
        return MC_NO_VALUE;
    if (mc_onnx_rank(node, initial) != 3)
        return mc_graph_fail(node->graph, MC_INVALID, "an initial state must have 3 axes");
    if (!state->batch_first)
        initial = mc_onnx_transpose(node, initial, (int[]){1, 0, 2});
    mc_onnx_work_along(node, initial, mc_onnx_axes_from(1, 3));
    mc_onnx_value pair[] = {state->x, initial};
    mc_onnx_align(node, pair, 2);
    return mc_graph_gather(node->graph, pair[1].id, mc_graph_scalar(node->graph, (float)direction), 1);
}

/* 1 for each step within its sequence's length, [n, steps]; none if every sequence is whole. */
static mc_value read_step_mask(const reading *state) {
    const mc_onnx_node *node = state->node;
    mc_graph *graph = node->graph;
    mc_onnx_value lengths = mc_onnx_input(node, LENGTHS);
    int64_t steps = mc_onnx_shape(node, state->x).dims[1];
    if (!lengths.id || holds_only(node, LENGTHS, (float)steps))
        return MC_NO_VALUE;
    mc_shape shape = mc_onnx_shape(node, lengths);
    if (shape.rank != 1)
        return mc_graph_fail(graph, MC_INVALID, "'sequence_lens' must have one axis");
    mc_onnx_value pair[] = {state->x, mc_onnx_reshape(node, lengths, MC_SHAPE(shape.dims[0], 1, 1))};
    mc_onnx_align(node, pair, 2);
    mc_value column =
        mc_graph_reshape(graph, pair[1].id, MC_SHAPE(mc_graph_shape(graph, pair[1].id).dims[0], 1));
    mc_value total = mc_graph_size(graph, state->x.id, 1);
    mc_value margin = mc_graph_binary(graph, MC_MINIMUM, mc_graph_with_scalar(graph, MC_SUBTRACT, column, 1),
                                      mc_graph_binary(graph, MC_SUBTRACT, total, column));
    column = mc_graph_require_range(
        graph, column, margin, 0, MC_ONNX_MAX_EXACT,
        "a sequence's length must be from 1 to the number of its steps, and misses by that much");
    return mc_graph_binary(graph, MC_LESS, mc_graph_range(graph, total), column);
}

static mc_recurrent read_direction(reading *state, int64_t direction) {
    const mc_onnx_node *node = state->node;
    mc_recurrent layer = {.cell = node->row->variant,
                          .reset_after = mc_onnx_int(node, "linear_before_reset", 0)};
    layer.reverse = direction == 1 || strcmp(mc_onnx_text(node, "direction", "forward"), "reverse") == 0;
    read_activations(state, &layer);
    layer.weights = read_gates(state, WEIGHTS, direction, mc_onnx_shape(node, node->inputs[WEIGHTS]).dims[2]);
    layer.recurrent_weights = read_gates(state, RECURRENT_WEIGHTS, direction, state->units);
    if (mc_onnx_input(node, BIAS).id) {
        layer.bias = read_gates(state, BIAS, 2 * direction, 1);
        mc_value second = read_gates(state, BIAS, 2 * direction + 1, 1);
        if (layer.reset_after)
            layer.recurrent_bias = second;
        else
            layer.bias = mc_graph_binary(node->graph, MC_ADD, layer.bias, second);
    }
    layer.step_mask = read_step_mask(state);
    layer.zero_masked_output = true;
    layer.initial_state = read_initial(state, INITIAL_STATE, direction);
    layer.initial_cell = read_initial(state, INITIAL_CELL, direction);
    return layer;
}

/* The outputs as [n, steps, 1, units] and [n, 1, units]. Those that nothing reads are pruned with the graph.
 */
static void run_direction(const reading *state, mc_recurrent layer, mc_value outputs[OUTPUTS]) {
    mc_graph *graph = state->node->graph;
    mc_shape shape = mc_graph_shape(graph, state->x.id), last = MC_SHAPE(shape.dims[0], 1, state->units);
    layer.sequences = true;
    mc_value sequence = mc_graph_recurrent(graph, state->x.id, &layer);
    outputs[SEQUENCE] =
        mc_graph_reshape(graph, sequence, MC_SHAPE(shape.dims[0], shape.dims[1], 1, state->units));
    layer.sequences = false;
    layer.zero_masked_output = false; /* the final state is that of the last real step */
    if (!mc_onnx_readers(state->node, SEQUENCE) || layer.step_mask)
        outputs[FINAL_STATE] = mc_graph_reshape(graph, mc_graph_recurrent(graph, state->x.id, &layer), last);
    else
        outputs[FINAL_STATE] =
            mc_graph_slice(graph, sequence, 1, layer.reverse ? 0 : -1, layer.reverse ? 1 : INT64_MAX, 1);
    layer.final_cell = true;
    if (layer.cell == MC_CELL_LSTM)
        outputs[FINAL_CELL] = mc_graph_reshape(graph, mc_graph_recurrent(graph, state->x.id, &layer), last);
}

static void check_inputs(const reading *state) {
    const mc_onnx_node *node = state->node;
    mc_onnx_work_along(node, state->x, mc_onnx_axes_from(1, 3));
    if (mc_onnx_input(node, PEEPHOLES).id && !holds_only(node, PEEPHOLES, 0))
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "an LSTM with peepholes is not supported");
    if (mc_onnx_int(node, "hidden_size", state->units) != state->units)
        mc_graph_fail(node->graph, MC_INVALID, "'hidden_size' does not match the weights");
}

mc_onnx_value mc_onnx_op_recurrent(mc_onnx_node *node) {
    for (size_t i = X; i <= RECURRENT_WEIGHTS; i++)
        if (mc_onnx_rank(node, node->inputs[i]) != 3)
            return mc_onnx_fail(node, MC_INVALID, "input %zu of %s must have 3 axes", i + 1, node->row->name);
    mc_cell cell = node->row->variant;
    reading state = {.node = node, .batch_first = mc_onnx_int(node, "layout", 0)};
    state.directions = strcmp(mc_onnx_text(node, "direction", "forward"), "bidirectional") == 0 ? 2 : 1;
    state.gates = (int64_t)mc_gate_count(cell);
    state.units = mc_onnx_shape(node, node->inputs[RECURRENT_WEIGHTS]).dims[2];
    state.x =
        state.batch_first ? node->inputs[X] : mc_onnx_transpose(node, node->inputs[X], (int[]){1, 0, 2});
    check_inputs(&state);

    mc_value results[2][OUTPUTS] = {{0}};
    for (int64_t direction = 0; direction < state.directions; direction++)
        run_direction(&state, read_direction(&state, direction), results[direction]);
    for (size_t i = 0; i < OUTPUTS && i < node->proto->n_output && results[0][i]; i++) {
        mc_value parts[] = {results[0][i], results[1][i]};
        mc_onnx_value y =
            mc_onnx_like(state.x, parts[1] ? mc_graph_concat(node->graph, parts, 2, -2) : parts[0]);
        node->outputs[i] =
            state.batch_first
                ? y
                : mc_onnx_transpose(node, y, i == SEQUENCE ? (int[]){1, 2, 0, 3} : (int[]){1, 0, 2});
    }
    return node->outputs[0];
}
