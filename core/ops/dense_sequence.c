/* The first large product after dropout on a sequence, as a transformer's after its embeddings.
 *
 * A sample is the full product less its dropped terms. The `thinned` kernel would read all the weights for
 * each position, and share them among a block's few samples. Here the dropped units of many positions go to
 * the `sparse` kernel together. */
#include "core/ops/dense_sequence.h"

#include <math.h>

#include "core/base/sizes.h"
#include "core/ops/linear.h"

/* Room for one position's mask, which may start anywhere in a byte. */
static size_t mask_bytes(size_t depth) {
    return depth / 8 + 2;
}

size_t mc_sequence_scratch_bytes(size_t depth) {
    return mc_sparse_list_bytes(depth) + MC_MAX_ROWS * mask_bytes(depth);
}

bool mc_sequence_should_subtract(const mc_call *call) {
    const mc_operand *x = &call->in[MC_LINEAR_X];
    size_t depth = call->weights->depth, positions = call->size / call->weights->columns;
    float rate = call->node->dropout.rate;
    if (!call->in[MC_LINEAR_FULL].data || x->stride || positions == 1 || rate > 0.25F)
        return false;
    for (size_t position = 0; position < positions; position++) {
        mc_thinned input = {&(mc_span){x->data + position * depth, 0, 0, depth}, 1, .rate = rate};
        if (!call->kernels->can_subtract(call->weights, &input))
            return false;
    }
    return true;
}

/* The mask that keeps what `bits` drop, from `first` on. */
static mc_row_mask invert(const uint8_t *bits, size_t first, size_t depth, uint8_t *inverse) {
    for (size_t i = 0; i < mask_bytes(depth); i++)
        inverse[i] = (uint8_t)~bits[first / 8 + i];
    return (mc_row_mask){inverse, first % 8};
}

void mc_sequence_subtract(const mc_call *call) {
    size_t depth = call->weights->depth, columns = call->weights->columns, positions = call->size / columns;
    uint8_t *inverses = (uint8_t *)call->scratch + mc_sparse_list_bytes(depth);
    float scale = mc_linear_product(call).scale;
    for (size_t first = 0, total = call->rows * positions; first < total; first += MC_MAX_ROWS) {
        mc_product dropped = {.weights = call->weights,
                              .scale = 1,
                              .low = -INFINITY,
                              .high = INFINITY,
                              .out = call->out + first * columns,
                              .out_stride = columns,
                              .rows = mc_size_min(MC_MAX_ROWS, total - first)};
        const float *rows[MC_MAX_ROWS];
        mc_row_mask masks[MC_MAX_ROWS];
        for (size_t i = 0; i < dropped.rows; i++) {
            size_t sample = (first + i) / positions, unit = (first + i) % positions * depth;
            rows[i] = call->in[MC_LINEAR_X].data + unit;
            masks[i] =
                invert(call->masks[sample], unit % call->mask_units, depth, inverses + i * mask_bytes(depth));
        }
        call->kernels->sparse(&dropped, &(mc_sparse){rows, masks}, call->scratch);
        for (size_t i = 0; i < dropped.rows; i++) {
            float *out = dropped.out + i * columns;
            mc_plane full = {call->in[MC_LINEAR_FULL].data + (first + i) % positions * columns, 0, false};
            call->kernels->binary(MC_SUBTRACT, full, (mc_plane){out, 0, false}, 1, columns, out);
            call->kernels->binary(MC_MULTIPLY, (mc_plane){out, 0, false}, (mc_plane){&scale, 0, true}, 1,
                                  columns, out);
        }
        mc_linear_finish_vectors(call, dropped.out, dropped.out, dropped.rows);
    }
}
