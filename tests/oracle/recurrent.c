/* The textbook equations of the three recurrent cells. */
#include <stdlib.h>
#include <string.h>

#include "core/ops/op.h"
#include "tests/oracle/formulas.h"
#include "tests/oracle/interpreter.h"

typedef struct {
    const mc_recurrent *layer;
    const oracle_tensor *const *in;
    oracle_pass pass;
    size_t sequence, step, units, width;
    const double *x; /* this step's input product */
    double *state, *memory;
} cell;

/* Element `index` of this sequence's part of an input, or `absent`. */
static double element(const cell *own, int input, size_t index, double absent) {
    const oracle_tensor *tensor = own->in[input];
    if (!tensor)
        return absent;
    size_t size = mc_shape_span(&tensor->shape, 1, tensor->shape.rank);
    return tensor->values[(tensor->shape.dims[0] == 1 ? 0 : own->sequence) * size + index];
}

static double state_mask(const cell *own, size_t gate, size_t unit) {
    size_t masks = own->layer->state_mask_per_gate ? mc_gate_count(own->layer->cell) : 1;
    size_t step = own->layer->masks_per_step ? own->step : 0;
    return element(own, MC_RECURRENT_STATE_MASKS, (step * masks + gate % masks) * own->units + unit, 1);
}

static double recurrent_sum(const cell *own, const double *state, size_t gate, size_t unit) {
    size_t column = gate * own->units + unit;
    double sum = own->in[MC_RECURRENT_BIAS] ? own->in[MC_RECURRENT_BIAS]->values[column] : 0, magnitude = 1;
    for (size_t k = 0; k < own->units; k++) {
        double term = state[k] * state_mask(own, gate, k) *
                      own->in[MC_RECURRENT_WEIGHTS]->values[k * own->width + column];
        sum += term;
        magnitude += fabs(term);
    }
    return sum + oracle_rounding(own->pass, magnitude);
}

static double gate(const cell *own, mc_activation activation, size_t index, size_t unit) {
    return oracle_activate(activation,
                           own->x[index * own->units + unit] + recurrent_sum(own, own->state, index, unit));
}

static void advance(cell *own, double *next, double *reset) {
    mc_activation squash = own->layer->activation, sigmoid = own->layer->gate_activation;
    for (size_t j = 0; own->layer->cell == MC_CELL_GRU && j < own->units; j++)
        reset[j] = gate(own, sigmoid, 1, j) * (own->layer->reset_after ? 1 : own->state[j]);
    for (size_t j = 0; j < own->units; j++) {
        if (own->layer->cell == MC_CELL_SIMPLE) {
            next[j] = gate(own, squash, 0, j);
        } else if (own->layer->cell == MC_CELL_LSTM) {
            own->memory[j] = gate(own, sigmoid, 1, j) * own->memory[j] +
                             gate(own, sigmoid, 0, j) * gate(own, squash, 2, j);
            next[j] = gate(own, sigmoid, 3, j) * oracle_activate(squash, own->memory[j]);
        } else {
            double past = own->layer->reset_after ? reset[j] * recurrent_sum(own, own->state, 2, j)
                                                  : recurrent_sum(own, reset, 2, j);
            double update = gate(own, sigmoid, 0, j);
            bool dropped = own->layer->drops_kept_state && !own->layer->state_mask_per_gate;
            next[j] = update * own->state[j] * (dropped ? state_mask(own, 0, j) : 1) +
                      (1 - update) * oracle_activate(squash, own->x[2 * own->units + j] + past);
        }
    }
    memcpy(own->state, next, own->units * sizeof(double));
}

void oracle_recurrent(const mc_recurrent *layer, const oracle_tensor *const *in, oracle_pass pass,
                      double *out) {
    size_t steps = (size_t)in[0]->shape.dims[1], units = (size_t)in[MC_RECURRENT_WEIGHTS]->shape.dims[0];
    double *memory = calloc(4 * units, sizeof(double)), *output = memory + 2 * units;
    cell own = {layer, in, pass, 0, 0, units, mc_last_size(&in[0]->shape), NULL, memory, memory + units};
    for (; own.sequence < (size_t)in[0]->shape.dims[0]; own.sequence++) {
        for (size_t j = 0; j < units; j++) {
            own.state[j] = element(&own, MC_RECURRENT_STATE, j, 0);
            own.memory[j] = element(&own, MC_RECURRENT_MEMORY, j, 0);
            output[j] = 0;
        }
        for (size_t done = 0; done < steps; done++) {
            size_t step = layer->reverse ? steps - 1 - done : done;
            own.step = step;
            own.x = in[0]->values + (own.sequence * steps + step) * own.width;
            if (element(&own, MC_RECURRENT_STEP_MASK, step, 1) != 0)
                advance(&own, output, memory + 3 * units);
            else if (layer->zero_masked_output)
                memset(output, 0, units * sizeof(double));
            size_t at = layer->sequences ? own.sequence * steps + step : own.sequence;
            memcpy(out + at * units, layer->final_cell && !layer->sequences ? own.memory : output,
                   units * sizeof(double));
        }
    }
    free(memory);
}
