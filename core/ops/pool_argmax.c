/* Where a max pool found each of its values, for the unpooling of networks such as SegNet. */
#include <math.h>

#include "core/ops/index.h"

enum { X, POOLED };

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    *out = *in[POOLED];
    if (mc_shape_count(in[X]) > MC_EXACT_INTEGER_LIMIT)
        return mc_fail(error, MC_TOO_LARGE,
                       "a max pool gives indices only for up to %d values, and has the shape %s",
                       MC_EXACT_INTEGER_LIMIT, mc_shape_format(in[X]).text);
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    double taps = 1;
    for (int axis = 0; axis < call->shape->rank; axis++)
        taps *= call->node->as.pool_axes[axis].size;
    return (mc_step_cost){.cycles = (30 + 10 * taps) * (double)call->size};
}

typedef struct {
    const mc_call *call;
    const float *x;
    int64_t at[MC_MAX_RANK]; /* the output's coordinates */
    float maximum;
} search;

/* Looks through the window from `axis` on. `index` is that of the place so far, over the earlier axes. */
static int64_t find_maximum(const search *state, int axis, int64_t index) {
    const mc_shape *shape = state->call->in[X].shape;
    if (axis == shape->rank)
        return state->x[index] == state->maximum || isnan(state->x[index]) ? index : -1;
    mc_pool_axis window = state->call->node->as.pool_axes[axis];
    int64_t place = state->at[axis] * window.stride - window.before;
    for (int32_t tap = 0; tap < window.size && place < shape->dims[axis]; tap++, place += window.dilation) {
        int64_t found = place < 0 ? -1 : find_maximum(state, axis + 1, index * shape->dims[axis] + place);
        if (found >= 0)
            return found;
    }
    return -1;
}

static mc_status run(const mc_call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        search state = {.call = call, .x = mc_operand_row(&call->in[X], row)};
        for (size_t i = 0; i < call->size; i++) {
            state.maximum = mc_operand_row(&call->in[POOLED], row)[i];
            call->out[row * call->size + i] = (float)find_maximum(&state, 0, 0);
            for (int axis = call->shape->rank - 1; axis >= 0 && ++state.at[axis] == call->shape->dims[axis];
                 axis--)
                state.at[axis] = 0;
        }
    }
    return MC_OK;
}

const mc_op mc_op_pool_argmax = {
    .name = "indices of a pool", .two_inputs = true, .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_pool_argmax(mc_graph *graph, mc_value x, mc_value pooled, const mc_pool_axis *windows) {
    mc_node node = {.op = &mc_op_pool_argmax, .inputs = {x, pooled}};
    for (int axis = 0; axis < mc_graph_shape(graph, x).rank; axis++)
        node.as.pool_axes[axis] = windows[axis];
    return mc_graph_add(graph, node);
}
