/* The arithmetic of a recurrent step, after its matrix products. */
#include "core/kernels/simd/functions.h"

/* In place of a kind of activation: the step's own, whichever it is. */
#define ANY MC_ACTIVATION_COUNT

/* What a stage over the rows computes. An LSTM takes two, because one formula for all of it would be too long
 * a chain for the processor to overlap with the next. */
typedef enum { SIMPLE, GRU, GRU_RESET, LSTM_MEMORY, LSTM_STATE } cell_stage;

static vec apply_any(const mc_activation *activation, vec x) {
    return vactivate(activation->kind, activation->alpha, activation->beta, x);
}

INLINE vec apply(mc_activation_kind kind, const mc_activation *own, vec x) {
    return kind == ANY ? apply_any(own, x) : vactivate(kind, own->alpha, own->beta, x);
}

INLINE vec gate_sum(const mc_cell_step *step, const float *input, const float *recurrent, size_t gate) {
    return vload(input + step->input_gates[gate]) + vload(recurrent + gate * step->units);
}

/* `input` and `recurrent` are at a vector's first gate, and `at` is its place in the state. */
INLINE void advance_vector(cell_stage stage, mc_activation_kind gate_kind, mc_activation_kind kind,
                           const mc_cell_step *step, const float *input, const float *recurrent, size_t at) {
    const mc_activation *gate = &step->gate_activation, *own = &step->activation;
    if (stage == SIMPLE) {
        vstore(step->state + at, apply(kind, own, gate_sum(step, input, recurrent, 0)));
    } else if (stage == GRU_RESET) {
        vec reset = apply(gate_kind, gate, gate_sum(step, input, recurrent, 1));
        vstore(step->reset_state + at, reset * vload(step->state + at));
    } else if (stage == GRU) {
        vec update = apply(gate_kind, gate, gate_sum(step, input, recurrent, 0));
        vec reset =
            step->reset_after ? apply(gate_kind, gate, gate_sum(step, input, recurrent, 1)) : vsplat(1);
        vec value = apply(
            kind, own, vfma(reset, vload(recurrent + 2 * step->units), vload(input + step->input_gates[2])));
        vstore(step->state + at, vfma(update, vload(step->state + at), (1 - update) * value));
    } else if (stage == LSTM_MEMORY) {
        vec in = apply(gate_kind, gate, gate_sum(step, input, recurrent, 0));
        vec forget = apply(gate_kind, gate, gate_sum(step, input, recurrent, 1));
        vec value = apply(kind, own, gate_sum(step, input, recurrent, 2));
        vstore(step->memory + at, vfma(forget, vload(step->memory + at), in * value));
    } else {
        vec out = apply(gate_kind, gate, gate_sum(step, input, recurrent, 3));
        vstore(step->state + at, out * apply(kind, own, vload(step->memory + at)));
    }
}

INLINE void advance_rows(cell_stage stage, mc_activation_kind gate_kind, mc_activation_kind kind,
                         const mc_cell_step *shared) {
    const mc_cell_step step = *shared; /* a copy that the stores can't alias */
    size_t width = mc_gate_count(step.cell) * step.units;
    for (size_t r = 0; r < step.rows; r++) {
        const float *input = step.input[r], *recurrent = step.recurrent + r * width;
        for (size_t i = 0; input && i < step.units; i += LANES)
            advance_vector(stage, gate_kind, kind, &step, input + i, recurrent + i, r * step.stride + i);
    }
}

/* The usual activations get loops of their own. */
INLINE void advance(cell_stage stage, const mc_cell_step *step) {
    mc_activation_kind gate = stage == SIMPLE ? MC_SIGMOID : step->gate_activation.kind;
    if (gate == MC_SIGMOID && step->activation.kind == MC_TANH)
        advance_rows(stage, MC_SIGMOID, MC_TANH, step);
    else if (gate == MC_SIGMOID && step->activation.kind == MC_RELU)
        advance_rows(stage, MC_SIGMOID, MC_RELU, step);
    else if (gate == MC_HARD_SIGMOID && step->activation.kind == MC_TANH)
        advance_rows(stage, MC_HARD_SIGMOID, MC_TANH, step);
    else
        advance_rows(stage, ANY, ANY, step);
}

void KERNEL(cell)(const mc_cell_step *step) {
    if (step->cell == MC_CELL_LSTM) {
        advance(LSTM_MEMORY, step);
        advance(LSTM_STATE, step);
    } else if (step->cell == MC_CELL_GRU) {
        advance(GRU, step);
    } else {
        advance(SIMPLE, step);
    }
}

void KERNEL(reset_gate)(const mc_cell_step *step) {
    advance(GRU_RESET, step);
}
