/* Layer norm. passes/transformer.c may give it the steps around it, which then run on a few lines at a time,
 * while those are in the cache: norm(dropout(x) + residual) * scale + offset. */
#include "core/base/sizes.h"
#include "core/ops/op.h"

enum { CACHED_FLOATS = 2048 };

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    if (in[MC_NORM_RESIDUAL] && !mc_shape_equal(in[MC_NORM_RESIDUAL], out))
        return mc_fail(error, MC_INVALID, "a residual of shape %s can't be added to the shape %s",
                       mc_shape_format(in[MC_NORM_RESIDUAL]).text, mc_shape_format(out).text);
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 60 + 2 * (double)call->size};
}

static void apply_vector(const mc_call *call, int input, mc_binary_kind kind, size_t lines, size_t width,
                         float *out) {
    if (call->node->inputs[input])
        call->kernels->binary(kind, (mc_plane){out, width, false}, (mc_plane){call->in[input].data, 0, false},
                              lines, width, out);
}

/* Normalises `count` values of a row, from `at` on. */
static void normalize(const mc_call *call, size_t row, size_t at, size_t count, size_t width) {
    const float *x = mc_operand_row(&call->in[MC_NORM_X], row) + at;
    float *out = call->out + row * call->size + at;
    if (call->masks) {
        call->kernels->drop(x, (mc_row_mask){call->masks[row], at}, 1 / (1 - call->node->dropout.rate), count,
                            out);
        x = out;
    }
    if (call->node->inputs[MC_NORM_RESIDUAL]) {
        const float *residual = mc_operand_row(&call->in[MC_NORM_RESIDUAL], row) + at;
        call->kernels->binary(MC_ADD, (mc_plane){x, 0, false}, (mc_plane){residual, 0, false}, 1, count, out);
        x = out;
    }
    for (size_t line = 0; line < count; line += width)
        call->kernels->layer_norm(x + line, width, call->node->as.norm.epsilon, out + line);
    apply_vector(call, MC_NORM_SCALE, MC_MULTIPLY, count / width, width, out);
    apply_vector(call, MC_NORM_OFFSET, MC_ADD, count / width, width, out);
}

static mc_status run(const mc_call *call) {
    size_t width = mc_shape_span(call->shape, call->node->as.norm.first_axis, call->shape->rank);
    size_t at_once = mc_round_up(CACHED_FLOATS, width);
    for (size_t row = 0; row < call->rows; row++)
        for (size_t at = 0; at < call->size; at += at_once)
            normalize(call, row, at, mc_size_min(at_once, call->size - at), width);
    return MC_OK;
}

const mc_op mc_op_layer_norm = {
    .name = "layer norm", .in_place = true, .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_layer_norm(mc_graph *graph, mc_value x, int first_axis, float epsilon) {
    if (!mc_graph_axis(graph, x, &first_axis))
        return MC_NO_VALUE;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_layer_norm, .inputs = {x}, .as.norm = {first_axis, epsilon}});
}
