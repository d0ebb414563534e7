/* Arithmetic on two tensors, and batch norm, which is a product and a sum. */
#include "core/ops/strided.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    return mc_broadcast_shapes(in[0], in[1], 0, out, error);
}

static mc_status run(const mc_call *call) {
    mc_broadcast_binary(call->kernels, call->node->as.binary, &call->in[0], &call->in[1], call->rows,
                        call->shape, call->out);
    return MC_OK;
}

const mc_op mc_op_binary = {
    .name = "arithmetic", .two_inputs = true, .in_place = true, .infer = infer, .run = run};

mc_value mc_graph_binary(mc_graph *graph, mc_binary_kind kind, mc_value a, mc_value b) {
    /* The passes look for a constant on the right. */
    if ((kind == MC_ADD || kind == MC_MULTIPLY) && mc_graph_data(graph, a) && !mc_graph_data(graph, b))
        return mc_graph_binary(graph, kind, b, a);
    return mc_graph_add(graph, (mc_node){.op = &mc_op_binary, .inputs = {a, b}, .as.binary = kind});
}

mc_value mc_graph_with_scalar(mc_graph *graph, mc_binary_kind kind, mc_value x, float scalar) {
    return mc_graph_binary(graph, kind, x, mc_graph_scalar(graph, scalar));
}

mc_value mc_graph_batch_norm(mc_graph *graph, mc_value x, mc_value mean, mc_value variance, mc_value scale,
                             mc_value offset, float epsilon) {
    mc_value padded = mc_graph_binary(graph, MC_ADD, variance, mc_graph_scalar(graph, epsilon));
    mc_value deviation = mc_graph_activation(graph, padded, (mc_activation){.kind = MC_SQRT});
    mc_value factor = mc_graph_binary(graph, MC_DIVIDE, scale ? scale : mc_graph_scalar(graph, 1), deviation);
    mc_value scaled_mean = mc_graph_binary(graph, MC_MULTIPLY, mean, factor);
    mc_value shift =
        mc_graph_binary(graph, MC_SUBTRACT, offset ? offset : mc_graph_scalar(graph, 0), scaled_mean);
    return mc_graph_binary(graph, MC_ADD, mc_graph_binary(graph, MC_MULTIPLY, x, factor), shift);
}
