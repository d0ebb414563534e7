/* One direction of a recurrent layer. The input's product is an ordinary dense layer over all the steps, and
 * the dropout is ordinary dropout; only the steps themselves are run here, with all samples stacked. */
#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/kernels/weights.h"
#include "core/ops/op.h"

static bool resets_first(const mc_recurrent *layer) {
    return layer->cell == MC_CELL_GRU && !layer->reset_after;
}

static size_t state_mask_count(const mc_recurrent *layer) {
    return layer->state_mask_per_gate ? mc_gate_count(layer->cell) : 1;
}

static bool thins_state_in_place(const mc_recurrent *layer) {
    return layer->drops_kept_state && !layer->state_mask_per_gate;
}

/* Gates that read the same state share one product. This is the gate after the last that `first` shares with.
 */
static size_t product_end(const mc_recurrent *layer, size_t first) {
    if (layer->state_rate > 0 && layer->state_mask_per_gate)
        return first + 1;
    return resets_first(layer) && first == 0 ? 2 : mc_gate_count(layer->cell);
}

static bool fits(const mc_shape *optional, int64_t sequences, int64_t size) {
    return !optional || (optional->rank == 2 && (optional->dims[1] == size || size == MC_DYNAMIC) &&
                         (optional->dims[0] == sequences || optional->dims[0] == 1));
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    int64_t sequences = in[0]->dims[0], steps = in[0]->dims[1], units = in[MC_RECURRENT_WEIGHTS]->dims[0];
    if (!fits(in[MC_RECURRENT_STATE], sequences, units) || !fits(in[MC_RECURRENT_MEMORY], sequences, units) ||
        !fits(in[MC_RECURRENT_STEP_MASK], sequences, steps))
        return mc_fail(error, MC_INVALID, "its initial state or its mask has the wrong shape");
    *out = node->as.recurrent.sequences ? MC_SHAPE(sequences, steps, units) : MC_SHAPE(sequences, units);
    return MC_OK;
}

static mc_status pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                      mc_weights weights[MC_MAX_MATRICES], mc_error *error) {
    const mc_recurrent *layer = &node->as.recurrent;
    size_t units = mc_last_size(&node->shape), gates = mc_gate_count(layer->cell);
    const float *matrix = mc_graph_data(graph, node->inputs[MC_RECURRENT_WEIGHTS]);
    for (size_t gate = 0; gate < gates; gate = product_end(layer, gate))
        MC_TRY(mc_weights_pack(&weights[gate], kernels, matrix + gate * units, units,
                               (product_end(layer, gate) - gate) * units, gates * units, NULL, error));
    return MC_OK;
}

/* Scratch holds the state, the memory, a masked state and the gates, each on a cache line. */
static size_t state_stride(const mc_call *call) {
    return mc_round_up(mc_last_size(call->shape), call->kernels->lanes);
}

static size_t array_floats(const mc_call *call, size_t rows) {
    return mc_round_up(rows * state_stride(call), 16);
}

static mc_step_cost measure(const mc_call *call) {
    size_t units = mc_last_size(call->shape), gates = mc_gate_count(call->node->as.recurrent.cell);
    return (mc_step_cost){(double)(mc_shape_span(call->in[0].shape, 0, 2) * gates * units) *
                              (1.5 + (double)units / 14),
                          (3 + gates) * array_floats(call, MC_MAX_ROWS) * sizeof(float)};
}

/* Up to MC_MAX_ROWS sequences, counted through all the rows of the call. */
typedef struct {
    const mc_call *call;
    size_t first;
    mc_cell_step step;
    float *masked, *gates;
    const float *inputs[MC_MAX_ROWS], *step_masks[MC_MAX_ROWS];
    const float *state_masks;             /* of the first sequence, at the current step */
    size_t state_mask_stride;             /* from one sequence's masks to the next's */
    bool started[MC_MAX_ROWS], has_state; /* without one, the state is all zeros */
} sequences;

/* One sequence's part of an input whose first axis is the sequence, or 1. */
static const float *part_of(const mc_call *call, int input, size_t sequence) {
    const mc_operand *operand = &call->in[input];
    size_t per_row = (size_t)call->shape->dims[0];
    if (!operand->data)
        return NULL;
    size_t index = operand->shape->dims[0] == 1 ? 0 : sequence % per_row;
    return mc_operand_row(operand, sequence / per_row) +
           index * mc_shape_span(operand->shape, 1, operand->shape->rank);
}

static void copy_or_clear(float *to, const float *from, size_t count) {
    if (from)
        memcpy(to, from, count * sizeof(float));
    else
        memset(to, 0, count * sizeof(float));
}

static void multiply_state(const sequences *batch, size_t gate) {
    const mc_call *call = batch->call;
    const mc_recurrent *layer = &call->node->as.recurrent;
    size_t units = batch->step.units, stride = batch->step.stride, start = 0;
    const float *state = batch->step.state, *bias = call->in[MC_RECURRENT_BIAS].data, *rows[MC_MAX_ROWS];
    if (resets_first(layer) && gate == 2) {
        call->kernels->reset_gate(&batch->step);
        state = batch->masked;
    }
    if (batch->state_masks && !thins_state_in_place(layer)) {
        const float *mask = batch->state_masks + gate % state_mask_count(layer) * units;
        mc_plane factors = {mask, batch->state_mask_stride, false};
        call->kernels->binary(MC_MULTIPLY, (mc_plane){state, stride, false}, factors, batch->step.rows,
                              stride, batch->masked);
        state = batch->masked;
    }
    for (size_t r = 0; r < batch->step.rows; r++)
        rows[r] = state + r * stride;
    mc_product product = {.weights = &call->weights[gate],
                          .bias = bias ? bias + gate * units : NULL,
                          .scale = 1,
                          .low = -INFINITY,
                          .high = INFINITY,
                          .out = batch->gates + gate * units,
                          .out_stride = mc_gate_count(layer->cell) * units,
                          .rows = batch->step.rows};
    call->kernels->dense(&product, rows, &(mc_pieces){&start, batch->has_state, units});
}

/* A sequence that skips this step keeps its state whole. */
static void thin_state(const sequences *batch) {
    for (size_t r = 0; r < batch->step.rows; r++) {
        if (!batch->step.input[r])
            continue;
        float *state = batch->step.state + r * batch->step.stride;
        const float *mask = batch->state_masks + r * batch->state_mask_stride;
        for (size_t unit = 0; unit < batch->step.units; unit++)
            state[unit] *= mask[unit];
    }
}

static void emit(sequences *batch, size_t step, size_t steps) {
    const mc_recurrent *layer = &batch->call->node->as.recurrent;
    size_t units = batch->step.units;
    for (size_t r = 0; r < batch->step.rows; r++) {
        const float *value = batch->step.state + r * batch->step.stride;
        if (!layer->sequences && layer->final_cell)
            value = batch->step.memory + r * batch->step.stride;
        else if (!batch->step.input[r] && (layer->zero_masked_output || !batch->started[r]))
            value = NULL;
        copy_or_clear(batch->call->out + ((batch->first + r) * steps + step) * units, value, units);
    }
}

static void run_steps(sequences *batch) {
    const mc_recurrent *layer = &batch->call->node->as.recurrent;
    size_t steps = (size_t)batch->call->in[0].shape->dims[1], gates = mc_gate_count(layer->cell);
    const float *inputs[MC_MAX_ROWS];
    batch->step.input = inputs;
    const float *state_masks = part_of(batch->call, MC_RECURRENT_STATE_MASKS, batch->first);
    size_t mask_floats = state_mask_count(layer) * batch->step.units;
    batch->state_mask_stride = layer->masks_per_step ? steps * mask_floats : mask_floats;
    for (size_t done = 0; done < steps; done++) {
        size_t step = layer->reverse ? steps - 1 - done : done;
        bool any = false;
        for (size_t r = 0; r < batch->step.rows; r++) {
            bool live = !batch->step_masks[r] || batch->step_masks[r][step] != 0;
            inputs[r] = live ? batch->inputs[r] + step * mc_last_size(batch->call->in[0].shape) : NULL;
            batch->started[r] |= live;
            any |= live;
        }
        if (state_masks)
            batch->state_masks = state_masks + (layer->masks_per_step ? step * mask_floats : 0);
        if (state_masks && thins_state_in_place(layer))
            thin_state(batch);
        for (size_t gate = 0; any && gate < gates; gate = product_end(layer, gate))
            multiply_state(batch, gate);
        batch->call->kernels->cell(&batch->step);
        batch->has_state |= any;
        if (layer->sequences)
            emit(batch, step, steps);
        else if (done == steps - 1)
            emit(batch, 0, 1);
    }
    batch->step.input = NULL;
}

static mc_status run(const mc_call *call) {
    const mc_recurrent *layer = &call->node->as.recurrent;
    size_t units = mc_last_size(call->shape), total = call->rows * (size_t)call->shape->dims[0];
    for (size_t first = 0; first < total; first += MC_MAX_ROWS) {
        size_t rows = mc_size_min(MC_MAX_ROWS, total - first), array = array_floats(call, rows),
               stride = state_stride(call);
        float *scratch = call->scratch;
        sequences batch = {
            .call = call, .first = first, .masked = scratch + 2 * array, .gates = scratch + 3 * array};
        batch.step = (mc_cell_step){.cell = layer->cell,
                                    .activation = layer->activation,
                                    .gate_activation = layer->gate_activation,
                                    .reset_after = layer->reset_after,
                                    .rows = rows,
                                    .units = units,
                                    .stride = stride,
                                    .recurrent = batch.gates,
                                    .state = scratch,
                                    .memory = scratch + array,
                                    .reset_state = batch.masked};
        for (size_t r = 0; r < rows; r++) {
            batch.inputs[r] = part_of(call, MC_RECURRENT_X, first + r);
            batch.step_masks[r] = part_of(call, MC_RECURRENT_STEP_MASK, first + r);
            copy_or_clear(batch.step.state + r * stride, part_of(call, MC_RECURRENT_STATE, first + r), units);
            copy_or_clear(batch.step.memory + r * stride, part_of(call, MC_RECURRENT_MEMORY, first + r),
                          units);
        }
        for (size_t gate = 1; gate < mc_gate_count(layer->cell); gate++) {
            const float *own = call->in[MC_RECURRENT_MORE_X + gate - 1].data;
            batch.step.input_gates[gate] =
                own ? own - call->in[MC_RECURRENT_X].data : (ptrdiff_t)(gate * units);
        }
        batch.has_state = call->in[MC_RECURRENT_STATE].data;
        run_steps(&batch);
    }
    return MC_OK;
}

const mc_op mc_op_recurrent = {.name = "recurrent steps",
                               .two_inputs = true,
                               .infer = infer,
                               .pack = pack,
                               .measure = measure,
                               .run = run};

static mc_value project(mc_graph *graph, mc_value x, const mc_recurrent *layer, int64_t units) {
    unsigned shared_axes = layer->masks_per_step ? 0 : 1U << 1;
    size_t count = layer->input_rate > 0 && layer->input_mask_per_gate ? mc_gate_count(layer->cell) : 1;
    int64_t width = units * (int64_t)(mc_gate_count(layer->cell) / count);
    mc_value parts[MC_MAX_MATRICES];
    for (int64_t i = 0; i < (int64_t)count; i++) {
        mc_value thinned = mc_graph_dropout(graph, x, MC_DROPOUT_PLAIN, layer->input_rate, shared_axes);
        mc_value weights = mc_graph_slice(graph, layer->weights, 1, i * width, (i + 1) * width, 1);
        parts[i] = mc_graph_matmul(graph, thinned, weights);
        if (layer->bias)
            parts[i] = mc_graph_binary(graph, MC_ADD, parts[i],
                                       mc_graph_slice(graph, layer->bias, 0, i * width, (i + 1) * width, 1));
    }
    return mc_graph_concat(graph, parts, count, -1);
}

/* [n, steps or 1, masks * units]. A constant can't have a dynamic axis, so then the ones take theirs from x.
 */
static mc_value ones_for_state_masks(mc_graph *graph, mc_value x, const mc_recurrent *layer, int64_t units) {
    mc_shape input = mc_graph_shape(graph, x);
    int64_t width = (int64_t)state_mask_count(layer) * units;
    mc_shape shape = MC_SHAPE(input.dims[0], layer->masks_per_step ? input.dims[1] : 1, width);
    if (!mc_shape_is_dynamic(&shape))
        return mc_graph_fill(graph, shape, 1);
    if (!layer->masks_per_step)
        x = mc_graph_slice(graph, x, 1, 0, 1, 1);
    mc_value column = mc_graph_slice(graph, x, 2, 0, 1, 1);
    return mc_graph_binary(graph, MC_MULTIPLY, mc_graph_binary(graph, MC_EQUAL, column, column),
                           mc_graph_fill(graph, MC_SHAPE(1, 1, width), 1));
}

static bool is_constant(const mc_graph *graph, mc_value value, mc_shape shape) {
    return mc_graph_data(graph, value) && mc_shape_equal(&graph->nodes[value].shape, &shape);
}

mc_value mc_graph_recurrent(mc_graph *graph, mc_value x, const mc_recurrent *layer) {
    return mc_graph_recurrent_with_cell(graph, x, layer, NULL);
}

/* A node has one result, so a second one repeats the steps, on the same products and masks. */
mc_value mc_graph_recurrent_with_cell(mc_graph *graph, mc_value x, const mc_recurrent *layer,
                                      mc_value *final_cell) {
    mc_shape shape = mc_graph_shape(graph, x);
    int64_t units = mc_graph_shape(graph, layer->recurrent_weights).dims[0];
    int64_t gates = (int64_t)mc_gate_count(layer->cell), width = gates * units;
    if (shape.rank != 3 || !is_constant(graph, layer->weights, MC_SHAPE(shape.dims[2], width)) ||
        !is_constant(graph, layer->recurrent_weights, MC_SHAPE(units, width)) ||
        (layer->bias && !is_constant(graph, layer->bias, MC_SHAPE(width))) ||
        (layer->recurrent_bias && !is_constant(graph, layer->recurrent_bias, MC_SHAPE(width))))
        return mc_graph_fail(graph, MC_INVALID, "its weights are not constants that fit an input of shape %s",
                             mc_shape_format(&shape).text);
    mc_node node = {.op = &mc_op_recurrent,
                    .inputs = {project(graph, x, layer, units), layer->recurrent_weights,
                               layer->recurrent_bias, layer->initial_state, layer->initial_cell,
                               layer->step_mask},
                    .as.recurrent = *layer};
    if (layer->state_rate != 0) {
        mc_value ones = ones_for_state_masks(graph, x, layer, units);
        node.inputs[MC_RECURRENT_STATE_MASKS] =
            mc_graph_dropout(graph, ones, MC_DROPOUT_PLAIN, layer->state_rate, 0);
    }
    mc_value output = mc_graph_add(graph, node);
    if (final_cell) {
        node.as.recurrent.sequences = false;
        node.as.recurrent.final_cell = true;
        *final_cell = mc_graph_add(graph, node);
    }
    return output;
}
