/* A graph's inputs and outputs, which make its signature. */
#include <string.h>

#include "core/graph/operator.h"

const mc_op mc_op_input = {.name = "input"};

static mc_status add_input_port(mc_graph *graph, const char *name, mc_dtype type, const mc_shape *shape,
                                const char *const *axis_names) {
    mc_signature *signature = &graph->signature;
    MC_TRY(mc_shape_check(shape, graph->error));
    if (signature->inputs.count == MC_MAX_INPUT_PORTS)
        return mc_fail(graph->error, MC_TOO_LARGE, "the model has more than %d inputs", MC_MAX_INPUT_PORTS);
    if (shape->rank == 0 || shape->dims[0] != 1 || mc_shape_count(shape) == 0)
        return mc_fail(graph->error, MC_INVALID, "the input's shape, %s, is empty or has no batch axis",
                       mc_shape_format(shape).text);
    MC_TRY(mc_ports_add(&signature->inputs, name, type, mc_shape_without(shape, 0), graph->error));
    mc_port *port = &signature->inputs.items[signature->inputs.count - 1];
    for (int axis = 1; axis_names && axis < shape->rank; axis++)
        if (shape->dims[axis] == MC_DYNAMIC && axis_names[axis] && *axis_names[axis])
            MC_TRY(mc_signature_symbol(signature, axis_names[axis], &port->symbols[axis - 1], graph->error));
    return MC_OK;
}

mc_value mc_graph_add_input(mc_graph *graph, const char *name, mc_dtype type, mc_shape shape,
                            const char *const *axis_names) {
    if (graph->status != MC_OK)
        return MC_NO_VALUE;
    size_t port = graph->signature.inputs.count;
    if (add_input_port(graph, name, type, &shape, axis_names) != MC_OK)
        return mc_graph_take_failure(graph);
    return graph->inputs[port] =
               mc_graph_append(graph, (mc_node){.op = &mc_op_input, .shape = shape, .as.port = port});
}

void mc_graph_add_output(mc_graph *graph, const char *name, mc_value value) {
    mc_ports *outputs = &graph->signature.outputs;
    if (outputs->count == MC_MAX_OUTPUTS)
        mc_graph_fail(graph, MC_TOO_LARGE, "the model has more than %d outputs", MC_MAX_OUTPUTS);
    if (graph->status != MC_OK)
        return;
    graph->outputs[outputs->count] = value;
    if (mc_ports_add(outputs, name, MC_FLOAT32, mc_graph_shape(graph, value), graph->error) != MC_OK)
        mc_graph_take_failure(graph);
}

void mc_graph_remove_output(mc_graph *graph, size_t index) {
    mc_ports *outputs = &graph->signature.outputs;
    mc_ports_remove(outputs, index);
    memmove(graph->outputs + index, graph->outputs + index + 1, (outputs->count - index) * sizeof(mc_value));
}

mc_value mc_graph_input(mc_graph *graph, mc_shape shape) {
    return mc_graph_add_input(graph, "input", MC_FLOAT32, shape, NULL);
}

void mc_graph_set_output(mc_graph *graph, mc_value value) {
    if (graph->signature.outputs.count)
        mc_graph_remove_output(graph, 0);
    mc_graph_add_output(graph, "output", value);
}
