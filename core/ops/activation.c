#include "core/ops/op.h"

static mc_status run(const mc_call *call) {
    call->kernels->activate(call->node->as.activation, call->in[0].data, call->rows * call->size, call->out);
    return MC_OK;
}

const mc_op mc_op_activation = {.name = "activation", .in_place = true, .run = run};

mc_value mc_graph_activation(mc_graph *graph, mc_value x, mc_activation activation) {
    if (activation.kind == MC_IDENTITY)
        return graph->status == MC_OK ? x : MC_NO_VALUE;
    return mc_graph_add(graph,
                        (mc_node){.op = &mc_op_activation, .inputs = {x}, .as.activation = activation});
}

mc_value mc_graph_apply(mc_graph *graph, mc_activation_kind kind, mc_value x) {
    return mc_graph_activation(graph, x, (mc_activation){.kind = kind});
}
