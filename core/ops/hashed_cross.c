/* Hashes each row of integers into one of a number of bins, as TensorFlow's sparse.cross_hashed does. The
 * second input is that number. */
#include "core/graph/numbers.h"
#include "core/ops/op.h"

static uint64_t mix(uint64_t bits) {
    return bits ^ bits >> 47;
}

/* TensorFlow's FingerprintCat64, with MurmurHash's multiplier. */
static uint64_t combine(uint64_t hash, uint64_t value) {
    const uint64_t multiplier = 0xC6A4A7935BD1E995;
    hash ^= multiplier ^ mix(value * multiplier) * multiplier;
    return mix(mix(hash * multiplier) * multiplier);
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    if (in[0]->rank == 0)
        return mc_fail(error, MC_INVALID, "a cross needs a list of values");
    *out = *in[0];
    out->dims[out->rank - 1] = 1;
    return MC_OK;
}

static mc_status run(const mc_call *call) {
    const uint64_t seed = 0xDECAFCAFFE, bins = (uint64_t)call->in[1].data[0];
    size_t width = mc_last_size(call->in[0].shape);
    for (size_t row = 0; row < call->rows; row++) {
        const float *values = mc_operand_row(&call->in[0], row);
        for (size_t i = 0; i < call->size; i++) {
            uint64_t hash = seed;
            for (size_t j = 0; j < width; j++)
                hash = combine(hash, (uint64_t)(int64_t)values[i * width + j]);
            call->out[row * call->size + i] = (float)(hash % bins);
        }
    }
    return MC_OK;
}

static const mc_op hashed_cross = {.name = "hashed cross", .two_inputs = true, .infer = infer, .run = run};

mc_value mc_graph_hashed_cross(mc_graph *graph, mc_value x, int64_t bins) {
    if (bins < 1 || bins > MC_EXACT_INTEGER_LIMIT)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a cross needs from 1 to 2^24 bins");
    mc_value exact = mc_graph_require_exact(graph, x, x);
    return mc_graph_add(
        graph, (mc_node){.op = &hashed_cross, .inputs = {exact, mc_graph_scalar(graph, (float)bins)}});
}
