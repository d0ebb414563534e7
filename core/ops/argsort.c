/* The indices that sort each line of the last axis. */
#include <math.h>
#include <stdlib.h>

#include "core/ops/index.h"

typedef struct {
    const float *values;
    bool descending;
} line;

static int compare_values(float a, float b) {
    if (isnan(a) || isnan(b))
        return !isnan(b) - !isnan(a);
    return (a > b) - (a < b);
}

static int compare_indices(const void *first, const void *second, void *context) {
    const line *sorted = context;
    float a = *(const float *)first, b = *(const float *)second;
    int order = compare_values(sorted->values[(size_t)a], sorted->values[(size_t)b]);
    if (order == 0)
        return compare_values(a, b);
    return sorted->descending ? -order : order;
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node, (void)in;
    if (out->rank && out->dims[out->rank - 1] > MC_EXACT_INTEGER_LIMIT)
        return mc_fail(error, MC_TOO_LARGE, "an axis to sort may have at most %d values",
                       MC_EXACT_INTEGER_LIMIT);
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 20 * (double)call->size * log2((double)mc_last_size(call->shape) + 1)};
}

static mc_status run(const mc_call *call) {
    size_t length = mc_last_size(call->shape);
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t first = 0; first < call->size; first += length) {
            line sorted = {mc_operand_row(&call->in[0], row) + first, call->node->as.descending};
            float *indices = call->out + row * call->size + first;
            for (size_t i = 0; i < length; i++)
                indices[i] = (float)i;
            qsort_r(indices, length, sizeof *indices, compare_indices, &sorted);
        }
    }
    return MC_OK;
}

const mc_op mc_op_argsort = {.name = "sort", .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_argsort(mc_graph *graph, mc_value x, bool descending) {
    return mc_graph_add(graph, (mc_node){.op = &mc_op_argsort, .inputs = {x}, .as.descending = descending});
}
