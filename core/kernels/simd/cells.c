/* The arithmetic of a recurrent step, after its matrix products. Each gate's values are gathered from several
 * rows first, so that an activation, whose formula is a long chain, runs on many vectors at once. */
#include "core/kernels/simd/vector.h"

enum { SPOTS = 48 };

/* Up to a vector of one row's units. */
typedef struct {
    const float *input, *recurrent; /* at its first gate */
    size_t state, units;
} spot;

/* Out of line, so that GCC 12 does not take the arrays for uninitialised. */
static __attribute__((noinline)) void activate(mc_activation activation, vec *values, size_t count) {
    KERNEL(activate)(activation, (float *)values, count * LANES, (float *)values);
}

INLINE vec gate_sum(const mc_cell_step *step, const spot *own, size_t gate) {
    return vload(own->input + gate * step->units) + vload(own->recurrent + gate * step->units);
}

static void advance_simple(const mc_cell_step *step, const spot *spots, size_t count) {
    vec next[SPOTS];
    for (size_t i = 0; i < count; i++)
        next[i] = gate_sum(step, &spots[i], 0);
    activate(step->activation, next, count);
    for (size_t i = 0; i < count; i++)
        vstore_first(step->state + spots[i].state, next[i], spots[i].units);
}

static void advance_lstm(const mc_cell_step *step, const spot *spots, size_t count) {
    vec gates[3 * SPOTS], *in = gates, *forget = in + count, *out = forget + count, values[SPOTS];
    for (size_t i = 0; i < count; i++) {
        in[i] = gate_sum(step, &spots[i], 0);
        forget[i] = gate_sum(step, &spots[i], 1);
        values[i] = gate_sum(step, &spots[i], 2);
        out[i] = gate_sum(step, &spots[i], 3);
    }
    activate(step->gate_activation, gates, 3 * count);
    activate(step->activation, values, count);
    for (size_t i = 0; i < count; i++) {
        float *memory = step->memory + spots[i].state;
        values[i] = vfma(forget[i], vload(memory), in[i] * values[i]);
        vstore_first(memory, values[i], spots[i].units);
    }
    activate(step->activation, values, count);
    for (size_t i = 0; i < count; i++)
        vstore_first(step->state + spots[i].state, out[i] * values[i], spots[i].units);
}

static void advance_gru(const mc_cell_step *step, const spot *spots, size_t count) {
    vec gates[2 * SPOTS], *update = gates, *reset = update + count, values[SPOTS];
    for (size_t i = 0; i < count; i++) {
        update[i] = gate_sum(step, &spots[i], 0);
        reset[i] = step->reset_after ? gate_sum(step, &spots[i], 1) : vsplat(1);
    }
    activate(step->gate_activation, gates, step->reset_after ? 2 * count : count);
    for (size_t i = 0, third = 2 * step->units; i < count; i++)
        values[i] = vfma(reset[i], vload(spots[i].recurrent + third), vload(spots[i].input + third));
    activate(step->activation, values, count);
    for (size_t i = 0; i < count; i++) {
        float *state = step->state + spots[i].state;
        vstore_first(state, vfma(update[i], vload(state), (1 - update[i]) * values[i]), spots[i].units);
    }
}

static void reset_gru(const mc_cell_step *step, const spot *spots, size_t count) {
    vec reset[SPOTS];
    for (size_t i = 0; i < count; i++)
        reset[i] = gate_sum(step, &spots[i], 1);
    activate(step->gate_activation, reset, count);
    for (size_t i = 0; i < count; i++)
        vstore_first(step->reset_state + spots[i].state, reset[i] * vload(step->state + spots[i].state),
                     spots[i].units);
}

static void for_spots(const mc_cell_step *step, void (*work)(const mc_cell_step *, const spot *, size_t)) {
    size_t units = step->units, count = 0;
    spot spots[SPOTS];
    for (size_t r = 0; r < step->rows; r++) {
        const float *input = step->input[r],
                    *recurrent = step->recurrent + r * mc_gate_count(step->cell) * units;
        for (size_t i = 0; input && i < units; i += LANES) {
            spots[count++] = (spot){input + i, recurrent + i, r * units + i, units - i};
            if (count == SPOTS) {
                work(step, spots, count);
                count = 0;
            }
        }
    }
    if (count)
        work(step, spots, count);
}

void KERNEL(cell)(const mc_cell_step *step) {
    for_spots(step, step->cell == MC_CELL_LSTM  ? advance_lstm
                    : step->cell == MC_CELL_GRU ? advance_gru
                                                : advance_simple);
}

void KERNEL(reset_gate)(const mc_cell_step *step) {
    for_spots(step, reset_gru);
}
