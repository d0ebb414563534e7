/* The arithmetic of a recurrent step, after its matrix products. */
#include "core/kernels/simd/functions.h"

static __attribute__((noinline)) vec any_activation(const mc_activation *activation, vec x) {
    return vactivate(activation->kind, activation->alpha, activation->beta, x);
}

/* `usual` is a constant that stands for tanh with sigmoid gates. */
INLINE vec squash(bool usual, const mc_cell_step *step, vec x) {
    return usual ? vtanh(x) : any_activation(&step->activation, x);
}

INLINE vec gate(bool usual, const mc_cell_step *step, const float *input, const float *recurrent, size_t at) {
    vec sum = vload(input + at) + vload(recurrent + at);
    return usual ? vsigmoid(sum) : any_activation(&step->gate_activation, sum);
}

INLINE void advance(mc_cell cell, bool usual, const mc_cell_step *step) {
    size_t units = step->units, gates = cell == MC_CELL_LSTM ? 4 : cell == MC_CELL_GRU ? 3 : 1;
    for (size_t r = 0; r < step->rows; r++) {
        const float *input = step->input[r], *recurrent = step->recurrent + r * gates * units;
        float *state = step->state + r * units, *memory = step->memory + r * units;
        for (size_t i = 0; input && i < units; i += LANES) {
            size_t third = 2 * units + i;
            vec next;
            if (cell == MC_CELL_LSTM) {
                vec candidate = squash(usual, step, vload(input + third) + vload(recurrent + third));
                vec remembered = vfma(gate(usual, step, input, recurrent, units + i), vload(memory + i),
                                      gate(usual, step, input, recurrent, i) * candidate);
                vstore_first(memory + i, remembered, units - i);
                next = gate(usual, step, input, recurrent, 3 * units + i) * squash(usual, step, remembered);
            } else if (cell == MC_CELL_GRU) {
                vec reset = step->reset_after ? gate(usual, step, input, recurrent, units + i) : vsplat(1);
                vec candidate =
                    squash(usual, step, vfma(reset, vload(recurrent + third), vload(input + third)));
                vec update = gate(usual, step, input, recurrent, i);
                next = vfma(update, vload(state + i), (1 - update) * candidate);
            } else {
                next = squash(usual, step, vload(input + i) + vload(recurrent + i));
            }
            vstore_first(state + i, next, units - i);
        }
    }
}

void KERNEL(cell)(const mc_cell_step *step) {
    bool usual = step->activation.kind == MC_TANH &&
                 (step->cell == MC_CELL_SIMPLE || step->gate_activation.kind == MC_SIGMOID);
    UNROLLED for (mc_cell cell = MC_CELL_SIMPLE; cell <= MC_CELL_LSTM; cell++) {
        if (cell == step->cell && usual)
            advance(cell, true, step);
        else if (cell == step->cell)
            advance(cell, false, step);
    }
}

void KERNEL(reset_state)(const mc_cell_step *step, float *out) {
    size_t units = step->units;
    for (size_t r = 0; r < step->rows; r++) {
        const float *input = step->input[r], *recurrent = step->recurrent + r * 3 * units;
        for (size_t i = 0; i < units; i += LANES) {
            vec reset = input ? gate(false, step, input, recurrent, units + i) : vsplat(0);
            vstore_first(out + r * units + i, reset * vload(step->state + r * units + i), units - i);
        }
    }
}
