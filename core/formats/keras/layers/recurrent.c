/* Recurrent layers. LSTM, GRU and SimpleRNN hold the options of their cell themselves; RNN has a cell, or a
 * stack of them, as its child. The variant of a cell, or of a layer that is its own, is its mc_cell. */
#include <string.h>

#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/formats/keras/layers/tree.h"

enum { KERNEL, RECURRENT_KERNEL, BIAS };
enum { MAX_STATES = 4 }; /* of an LSTM in both directions */

/* How one direction is called, and what comes of it. */
typedef struct {
    mc_value initial[MAX_STATES], final[2]; /* the hidden state, then an LSTM's cell state */
    int state_count;
    bool zero_masked_output;
} direction;

static void prepare_rnn(mc_keras_layer *layer);

static mc_value refuse_lone_cell(mc_keras_call *call) {
    return mc_keras_refuse(call->layer, "a cell can only run inside an RNN layer");
}

static bool is_cudnn(const mc_keras_layer *layer) {
    return !strncmp(layer->class->names, "CuDNN", strlen("CuDNN"));
}

/* Implementation 2 multiplies all gates at once. Since 3.8 recurrent dropout selects implementation 1, as it
 * does in tf.keras, which saves the one that it selected. Keras 3.0 to 3.7 always share one mask. */
static bool has_mask_per_gate(mc_keras_layer *cell) {
    if (cell->class->variant == MC_CELL_SIMPLE)
        return false;
    bool drops_state = mc_keras_real(cell, "recurrent_dropout", 0) > 0;
    if (cell->reader->version >= MC_KERAS(3, 0) && drops_state)
        return mc_keras_since(cell, MC_KERAS(3, 8));
    if (cell->reader->version >= MC_KERAS(3, 0) && cell->reader->version < MC_KERAS(3, 8))
        return false;
    return mc_keras_integer(cell, "implementation", 2) != 2;
}

/* Whether TensorFlow 2 gives the layer's whole input to one kernel, and so drops from all steps at once. */
static bool is_fused(mc_keras_layer *layer, const mc_recurrent *step) {
    bool has_kernel = step->cell == MC_CELL_LSTM || step->reset_after;
    return layer->class->prepare != prepare_rnn && has_kernel && step->activation.kind == MC_TANH &&
           step->gate_activation.kind == MC_SIGMOID && mc_keras_flag(layer, "use_bias", true) &&
           mc_keras_real(layer, "recurrent_dropout", 0) == 0;
}

/* Keras means to draw its masks once a sequence. But tf.keras, since TensorFlow 2.2 ("2.3.0-tf"), keeps them
 * for each graph, and under fit() the body of the loop over the steps is a graph of its own. */
static void choose_mask_timing(mc_keras_layer *layer, mc_recurrent *step) {
    if (!layer->reader->tf_keras || mc_keras_flag(layer, "unroll", false))
        return;
    bool fused = is_fused(layer, step);
    step->masks_per_step = fused || layer->reader->version >= MC_KERAS(2, 3);
    if (fused)
        step->input_mask_per_gate = false;
}

static mc_recurrent read_cell_options(mc_keras_layer *cell) {
    mc_recurrent options = {
        .cell = (mc_cell)cell->class->variant,
        .activation = mc_keras_cell_activation(cell, "activation", "tanh"),
        .gate_activation = mc_keras_cell_activation(cell, "recurrent_activation", "sigmoid"),
        .input_rate = mc_keras_dropout_rate(cell, "dropout"),
        .state_rate = mc_keras_dropout_rate(cell, "recurrent_dropout"),
    };
    options.reset_after = options.cell == MC_CELL_GRU && mc_keras_flag(cell, "reset_after", is_cudnn(cell));
    options.input_mask_per_gate = options.state_mask_per_gate = has_mask_per_gate(cell);
    options.drops_kept_state = options.cell == MC_CELL_GRU && !options.state_mask_per_gate;
    /* Keras 3.0 and 3.1 draw the state's mask at the input's rate. */
    if (cell->reader->version >= MC_KERAS(3, 0) && options.state_rate > 0 &&
        !mc_keras_since(cell, MC_KERAS(3, 2)))
        options.state_rate = options.input_rate;
    return options;
}

static void declare_cell(mc_keras_layer *cell, const char *const names[3]) {
    mc_keras_declare(cell, names[KERNEL]);
    mc_keras_declare(cell, names[RECURRENT_KERNEL]);
    if (mc_keras_flag(cell, "use_bias", true))
        mc_keras_declare(cell, names[BIAS]);
    read_cell_options(cell);
}

static void prepare_cell(mc_keras_layer *cell) {
    declare_cell(cell, (const char *[]){"kernel", "recurrent_kernel", "bias"});
}

static void check_layer_options(mc_keras_layer *layer) {
    mc_keras_forbid(layer, "stateful",
                    "each answer would depend on the requests before it. Copy the weights into a "
                    "model with stateful=False, and send whole sequences");
    mc_keras_forbid(layer, "time_major", "copy the weights into a model that has the batch axis first");
}

static void prepare_layer(mc_keras_layer *layer) {
    check_layer_options(layer);
    declare_cell(layer, (const char *[]){"cell/kernel", "cell/recurrent_kernel", "cell/bias"});
}

static void add_cell(mc_keras_layer *parent, json_t *entry, const char *folder, bool listed) {
    const mc_keras_layer *cell = mc_keras_add_child(parent, entry, folder, listed);
    if (cell &&
        (cell->class->translate != refuse_lone_cell || (listed && cell->class->prepare != prepare_cell)))
        mc_keras_refuse(parent, "its cell must be an LSTMCell, a GRUCell or a SimpleRNNCell");
}

static void prepare_stack(mc_keras_layer *stack) {
    json_t *cells = json_object_get(stack->config, "cells");
    for (size_t i = 0; i == 0 || i < json_array_size(cells); i++)
        add_cell(stack, json_array_get(cells, i), "cells", true);
}

static void prepare_rnn(mc_keras_layer *layer) {
    check_layer_options(layer);
    mc_keras_forbid(layer, "num_constants", "join the constants to each step of the input");
    add_cell(layer, json_object_get(layer->config, "cell"), "cell", false);
}

static mc_value cell_weight(mc_keras_layer *cell, int slot, mc_shape shape) {
    return slot < cell->slot_count ? mc_keras_weight(cell, cell->slots[slot].name, shape) : MC_NO_VALUE;
}

/* cuDNN keeps the values of each gate's matrix in column order. */
static mc_value from_cudnn(mc_keras_call *call, mc_value kernel, int64_t gates, int64_t units) {
    int64_t rows = mc_keras_dim(call, kernel, 0);
    kernel = mc_graph_move_axis(call->graph,
                                mc_graph_reshape(call->graph, kernel, MC_SHAPE(rows, gates, units)), 1, 0);
    kernel = mc_graph_move_axis(call->graph,
                                mc_graph_reshape(call->graph, kernel, MC_SHAPE(gates, units, rows)), 2, 0);
    return mc_keras_merge_axes(call, kernel, 1, 3);
}

static mc_recurrent read_cell(mc_keras_call *call, mc_keras_layer *cell, mc_value x) {
    mc_recurrent step = read_cell_options(cell);
    int64_t units = mc_keras_size(cell, "units"), gates = (int64_t)mc_gate_count(step.cell),
            width = gates * units;
    step.weights = cell_weight(cell, KERNEL, MC_SHAPE(mc_keras_fixed_dim(call, x, -1), width));
    step.recurrent_weights = cell_weight(cell, RECURRENT_KERNEL, MC_SHAPE(units, width));
    mc_value biases = MC_NO_VALUE; /* [2, width]: for the input's product and the state's */
    if (is_cudnn(cell)) {
        step.weights = from_cudnn(call, step.weights, gates, units);
        step.recurrent_weights = from_cudnn(call, step.recurrent_weights, gates, units);
        biases =
            mc_graph_reshape(call->graph, cell_weight(cell, BIAS, MC_SHAPE(2 * width)), MC_SHAPE(2, width));
    } else if (step.reset_after) {
        biases = cell_weight(cell, BIAS, MC_SHAPE(2, width));
    } else {
        step.bias = cell_weight(cell, BIAS, MC_SHAPE(width));
    }
    if (biases) {
        step.bias = mc_keras_pick(call, biases, 0, 0);
        step.recurrent_bias = mc_keras_pick(call, biases, 0, 1);
    }
    return step;
}

/* The hidden state is the last output, unless every step is masked: then it is the initial state. */
static mc_value run_for_states(mc_keras_call *call, mc_value x, mc_recurrent step, direction *way) {
    mc_recurrent whole = step;
    whole.sequences = true;
    whole.zero_masked_output = false;
    mc_value *cell = step.cell == MC_CELL_LSTM ? &way->final[1] : NULL;
    mc_value sequence = mc_graph_recurrent_with_cell(call->graph, x, &whole, cell);
    int64_t last = step.reverse ? 0 : -1;
    way->final[0] = mc_keras_pick(call, sequence, 1, last);
    if (step.initial_state && step.step_mask) {
        mc_value any_step = mc_graph_reduce(call->graph, mc_keras_differs(call, step.step_mask, 0),
                                            MC_REDUCE_MAX, 1U << 1, true);
        way->final[0] = mc_keras_where(call, any_step, way->final[0], step.initial_state);
    }
    if (step.zero_masked_output && step.step_mask)
        sequence = mc_graph_binary(call->graph, MC_GATE, sequence, mc_keras_expand(call, step.step_mask, -1));
    return step.sequences ? sequence : mc_keras_pick(call, sequence, 1, last);
}

/* Keras 3 passes on the input's mask only to a call that has no other tensor, such as an initial state. */
static mc_value step_mask(const mc_keras_call *call) {
    bool lost = call->version >= MC_KERAS(3, 0) && mc_keras_argument(call, "initial_state") &&
                !mc_keras_argument(call, "mask");
    return lost ? MC_NO_VALUE : call->mask;
}

/* Since 3.16 a recurrent layer heeds a mask, but does not pass it on. */
static mc_value sequence_mask(const mc_keras_call *call) {
    if (!call->passed_mask || mc_keras_since(call->layer, MC_KERAS(3, 16)))
        return MC_NO_VALUE;
    bool was_given = call->passed_mask == call->mask;
    return mc_keras_require_truth(call->graph, call->passed_mask,
                                  was_given ? call->mask_dtype : MC_KERAS_BOOL);
}

/* The output has each step at its own place, even when the layer goes backwards. */
static mc_value run_direction(mc_keras_call *call, mc_keras_layer *layer, direction *way) {
    mc_keras_layer *cell = layer->class->prepare == prepare_rnn ? layer->first_child : layer;
    bool stacked = cell->class->prepare == prepare_stack,
         states = mc_keras_flag(layer, "return_state", false);
    if (stacked && (states || way->initial[0]))
        return mc_keras_refuse(layer,
                               "the states of stacked cells are not supported; use a layer for each cell");
    mc_value x = call->x;
    mc_keras_expect_rank(call, x, 3);
    for (cell = stacked ? cell->first_child : cell; cell; cell = stacked ? cell->next_sibling : NULL) {
        mc_recurrent step = read_cell(call, cell, x);
        choose_mask_timing(layer, &step);
        step.step_mask = step_mask(call);
        step.reverse = mc_keras_flag(layer, "go_backwards", false);
        step.sequences = (stacked && cell->next_sibling) || mc_keras_flag(layer, "return_sequences", false);
        step.zero_masked_output = way->zero_masked_output;
        way->state_count = step.cell == MC_CELL_LSTM ? 2 : 1;
        step.initial_state = way->initial[0];
        step.initial_cell = step.cell == MC_CELL_LSTM ? way->initial[1] : MC_NO_VALUE;
        x = states ? run_for_states(call, x, step, way) : mc_graph_recurrent(call->graph, x, &step);
    }
    return x;
}

/* Keras 2 appends the initial states to the input; Keras 3 names them. */
static size_t read_initial_states(mc_keras_call *call, mc_value states[MAX_STATES]) {
    json_t *named = mc_keras_argument(call, "initial_state");
    size_t count = named || call->input_count == 0 ? mc_keras_json_count(named) : call->input_count - 1;
    for (size_t i = 0; i < count && i < MAX_STATES; i++)
        states[i] = named ? mc_keras_unpack(call->layer, mc_keras_json_item(named, i)).value
                          : call->inputs[i + 1].value;
    return count;
}

static void add_final_states(mc_keras_call *call, mc_keras_layer *layer, const direction *way) {
    for (int i = 0; i < way->state_count && mc_keras_flag(layer, "return_state", false); i++)
        mc_keras_add_output(call, (mc_keras_tensor){.value = way->final[i]});
}

static mc_value recurrent(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    direction way = {.zero_masked_output = mc_keras_flag(layer, "zero_output_for_mask", false)};
    read_initial_states(call, way.initial);
    mc_value y = run_direction(call, layer, &way);
    add_final_states(call, layer, &way);
    if (!mc_keras_flag(layer, "return_sequences", false))
        return y;
    call->output_mask = sequence_mask(call);
    return mc_keras_flag(layer, "go_backwards", false) ? mc_keras_flip(call, y, 1) : y;
}

typedef enum { CONCATENATE, SUM, PRODUCT, AVERAGE, APART } merge_mode;

static merge_mode read_merge_mode(mc_keras_layer *layer) {
    if (json_is_null(json_object_get(layer->config, "merge_mode")))
        return APART;
    return (merge_mode)mc_keras_choice(layer, "merge_mode",
                                       (const char *[]){"concat", "sum", "mul", "ave", NULL});
}

static void add_direction(mc_keras_layer *layer, json_t *entry, const char *folder) {
    const mc_keras_layer *child = mc_keras_add_child(layer, entry, folder, false);
    if (child && child->class->translate != recurrent)
        mc_keras_refuse(layer, "it must wrap an LSTM, a GRU, a SimpleRNN or an RNN");
}

/* Keras 2 describes only the forward layer, unless the user gave both. */
static void prepare_bidirectional(mc_keras_layer *layer) {
    json_t *forward = json_object_get(layer->config, "layer");
    if (!mc_keras_json_get(layer->config, "backward_layer") && json_object_get(forward, "config")) {
        json_t *backward = json_copy(forward), *config = json_copy(json_object_get(forward, "config"));
        json_object_set_new(config, "go_backwards",
                            json_boolean(!json_is_true(json_object_get(config, "go_backwards"))));
        json_object_set_new(backward, "config", config);
        json_object_set_new(layer->config, "backward_layer", backward);
    }
    read_merge_mode(layer);
    add_direction(layer, forward, "forward_layer");
    add_direction(layer, json_object_get(layer->config, "backward_layer"), "backward_layer");
}

static mc_value merge_directions(mc_keras_call *call, const mc_value outputs[2]) {
    merge_mode mode = read_merge_mode(call->layer);
    if (mode == CONCATENATE)
        return mc_graph_concat(call->graph, outputs, 2, -1);
    if (mode == APART) {
        mc_keras_add_output(call, (mc_keras_tensor){.value = outputs[1], .mask = call->output_mask});
        return outputs[0];
    }
    mc_value merged =
        mc_graph_binary(call->graph, mode == PRODUCT ? MC_MULTIPLY : MC_ADD, outputs[0], outputs[1]);
    return mode == AVERAGE ? mc_keras_with_number(call, MC_MULTIPLY, merged, 0.5F) : merged;
}

static mc_value bidirectional(mc_keras_call *call) {
    mc_keras_layer *layers[2] = {call->layer->first_child, call->layer->last_child};
    bool sequences = mc_keras_flag(layers[0], "return_sequences", false);
    /* Only tf.keras, since it writes time_major, and Keras 3 zero the masked steps. */
    bool zero =
        sequences && (call->version >= MC_KERAS(2, 4) || json_object_get(layers[0]->config, "time_major"));
    direction ways[2] = {{.zero_masked_output = zero}, {.zero_masked_output = zero}};
    size_t half = read_initial_states(call, ways[0].initial) / 2;
    if (half <= MAX_STATES / 2)
        memcpy(ways[1].initial, ways[0].initial + half, half * sizeof(mc_value));

    mc_value outputs[2];
    for (int i = 0; i < 2; i++) {
        outputs[i] = run_direction(call, layers[i], &ways[i]);
        /* Keras flips the second layer's output, whichever way that one goes. */
        if (sequences && mc_keras_flag(layers[i], "go_backwards", false) != (i == 1))
            outputs[i] = mc_keras_flip(call, outputs[i], 1);
    }
    if (sequences)
        call->output_mask = sequence_mask(call);
    mc_value y = merge_directions(call, outputs);
    for (int i = 0; i < 2; i++)
        add_final_states(call, layers[i], &ways[i]);
    return y;
}

const mc_keras_class mc_keras_recurrent_classes[] = {
    {"LSTM", prepare_layer, recurrent, .variant = MC_CELL_LSTM},
    {"GRU", prepare_layer, recurrent, .variant = MC_CELL_GRU},
    {"SimpleRNN", prepare_layer, recurrent, .variant = MC_CELL_SIMPLE},
    {"CuDNNLSTM", prepare_layer, recurrent, .variant = MC_CELL_LSTM},
    {"CuDNNGRU", prepare_layer, recurrent, .variant = MC_CELL_GRU},
    {"RNN", prepare_rnn, .translate = recurrent},
    {"LSTMCell", prepare_cell, refuse_lone_cell, .variant = MC_CELL_LSTM},
    {"GRUCell", prepare_cell, refuse_lone_cell, .variant = MC_CELL_GRU},
    {"SimpleRNNCell", prepare_cell, refuse_lone_cell, .variant = MC_CELL_SIMPLE},
    {"StackedRNNCells", prepare_stack, .translate = refuse_lone_cell},
    {"Bidirectional", prepare_bidirectional, .translate = bidirectional},
    {0},
};
