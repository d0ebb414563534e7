#include "core/formats/onnx/ports.h"

#include "core/formats/onnx/numbers.h"
#include "core/formats/onnx/tensor.h"

#include <string.h>

enum { TRIAL_BATCH = 3, TRIAL_LENGTH = 16 };

/* The name of each axis of the port. Files give one name to an image's height and width alike, and runtimes
 * let them differ, so a name binds only axes of different inputs. */
static void name_axes(const Onnx__ValueInfo *input, int batch_axis, const char *names[MC_MAX_RANK]) {
    int count = 1, rank = mc_onnx_declared_shape(input).rank;
    for (int axis = 0; axis < rank; axis++) {
        if (axis == batch_axis)
            continue;
        const char *name = mc_onnx_axis_name(input, axis);
        for (int earlier = 1; earlier < count; earlier++)
            if (name && names[earlier] && strcmp(names[earlier], name) == 0)
                name = NULL;
        names[count++] = name;
    }
}

static mc_onnx_value add_input(mc_onnx_reader *reader, const Onnx__ValueInfo *input, int batch_axis,
                               bool trial) {
    mc_graph *graph = reader->import->graph;
    mc_onnx_value value = {.element = input->type->tensor_type->elem_type};
    mc_onnx_element_type(value.element, &value.type);
    mc_shape declared = mc_onnx_declared_shape(input);
    for (int axis = 0; trial && axis < declared.rank; axis++)
        if (declared.dims[axis] == MC_DYNAMIC)
            declared.dims[axis] = axis == batch_axis ? TRIAL_BATCH : TRIAL_LENGTH;

    mc_shape one = batch_axis == MC_ONNX_UNBATCHED ? declared : mc_shape_without(&declared, batch_axis);
    const char *axis_names[MC_MAX_RANK] = {0};
    name_axes(input, batch_axis, axis_names);
    mc_graph_label(graph, input->name);
    mc_value x = mc_graph_add_input(graph, input->name, mc_onnx_port_type(value.element),
                                    mc_shape_with(&one, 0, 1), axis_names);
    x = mc_import_layer(reader->import, input->name, NULL, "Input", x);
    if (batch_axis == MC_ONNX_UNBATCHED) {
        x = mc_graph_reshape(graph, x, declared);
    } else {
        x = mc_graph_move_axis(graph, x, 0, batch_axis);
        value.batch =
            (mc_onnx_batch){.present = declared.dims[batch_axis] > 1, .axis = batch_axis, .inner = 1};
    }
    return mc_onnx_perturb(graph, mc_onnx_like(value, x));
}

void mc_onnx_add_inputs(mc_onnx_scope *scope, const Onnx__ValueInfo *leader, mc_onnx_layout layout) {
    mc_onnx_reader *reader = scope->reader;
    reader->batch_size = 1;
    if (layout.trial)
        reader->batch_size = TRIAL_BATCH;
    else if (layout.batch_axis != MC_ONNX_UNBATCHED &&
             mc_onnx_declared_shape(leader).dims[layout.batch_axis] != MC_DYNAMIC)
        reader->batch_size = mc_onnx_declared_shape(leader).dims[layout.batch_axis];
    const Onnx__Graph *source = reader->model->graph;
    for (size_t i = 0; i < source->n_input && mc_graph_status(reader->import->graph) == MC_OK; i++) {
        const Onnx__ValueInfo *input = source->input[i];
        int batch_axis = mc_onnx_matching_batch_axis(input, leader, layout.batch_axis);
        mc_onnx_define(scope, input->name, add_input(reader, input, batch_axis, layout.trial));
    }
}

static void check_output(mc_onnx_reader *reader, mc_onnx_value output) {
    mc_graph *graph = reader->import->graph;
    if (output.noise.stage)
        mc_graph_fail(graph, MC_UNSUPPORTED, "the output holds random numbers that are not dropout");
    if (output.sequence.present)
        mc_graph_fail(graph, MC_UNSUPPORTED,
                      "the output is a sequence of tensors; return its tensors instead");
    if (output.row_step.size) {
        reader->mixes_batch |= mc_graph_status(graph) == MC_OK;
        mc_graph_fail(graph, MC_UNSUPPORTED, "the output depends on an input's place in the batch");
    }
}

static mc_value with_batch_first(mc_graph *graph, mc_value x, bool is_batched) {
    mc_shape shape = mc_graph_shape(graph, x);
    /* [steps, batch, features], or a recurrent layer's [layers, batch, units]. */
    if (is_batched && shape.rank == 3 && shape.dims[0] != 1 && shape.dims[1] == 1)
        return mc_graph_move_axis(graph, x, 1, 0);
    while (shape.rank < 2 || (shape.dims[0] != 1 && shape.rank < MC_MAX_RANK)) {
        shape = mc_shape_with(&shape, 0, 1);
        x = mc_graph_reshape(graph, x, shape);
    }
    return x;
}

void mc_onnx_add_outputs(const mc_onnx_scope *scope, mc_onnx_layout layout) {
    mc_onnx_reader *reader = scope->reader;
    mc_graph *graph = reader->import->graph;
    const Onnx__Graph *source = reader->model->graph;
    bool any_has_batch_first = false;
    for (size_t i = 0; i < source->n_output && mc_graph_status(graph) == MC_OK; i++) {
        const char *name = source->output[i]->name;
        mc_graph_label(graph, name);
        if (!mc_onnx_is_wanted(source, &reader->import->spec->outputs, name)) {
            mc_graph_add_output(graph, name, mc_graph_scalar(graph, 0)); /* the model's builder removes it */
            continue;
        }
        mc_onnx_value output = mc_onnx_look_up(scope, name);
        check_output(reader, output);
        any_has_batch_first |= !output.batch.present || output.batch.axis == 0;
        mc_value x = mc_onnx_require_stable(graph, output.id, output);
        if (output.type == MC_ONNX_INTEGER)
            x = mc_graph_require_exact(graph, x, x);
        mc_graph_add_output(graph, name, with_batch_first(graph, x, layout.batch_axis != MC_ONNX_UNBATCHED));
    }
    /* Many models leave a second axis alone, but only a batch goes on to become an output's first. */
    if (layout.batch_axis == 1 && !any_has_batch_first)
        mc_graph_fail(graph, MC_UNSUPPORTED, "the input's second axis is not its batch");
}
