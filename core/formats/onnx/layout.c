#include "core/formats/onnx/layout.h"

#include "core/formats/onnx/numbers.h"
#include "core/formats/onnx/tensor.h"

#include <string.h>

enum { TRIAL_BATCH = 3, TRIAL_LENGTH = 16 };

static mc_status require_one(const char *what, Onnx__ValueInfo *const *list, size_t count,
                             const char *way_out, mc_error *error) {
    if (count < 2)
        return count ? MC_OK : mc_fail(error, MC_INVALID, "the ONNX graph has no %s", what);
    mc_buffer names = {0};
    for (size_t i = 0; i < count; i++)
        mc_buffer_printf(&names, "%s'%s'", i ? ", " : "", list[i]->name);
    mc_error_set(error, MC_UNSUPPORTED,
                 "the model has %zu %ss (%.1000s), and mcdrop serves models with one; %s", count, what,
                 names.failed ? "" : names.data, way_out);
    mc_buffer_free(&names);
    return MC_UNSUPPORTED;
}

static void add_layout(mc_onnx_entrance *entrance, mc_shape shape, int batch_axis) {
    if (batch_axis != MC_ONNX_UNBATCHED && shape.dims[batch_axis] == MC_OPEN)
        shape.dims[batch_axis] = 1;
    entrance->layouts[entrance->layout_count++] = (mc_onnx_layout){.shape = shape, .batch_axis = batch_axis};
}

static void add_trial(mc_onnx_entrance *entrance, mc_shape shape, int batch_axis) {
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == MC_OPEN)
            shape.dims[i] = i == batch_axis ? TRIAL_BATCH : TRIAL_LENGTH;
    entrance->layouts[entrance->layout_count++] = (mc_onnx_layout){shape, batch_axis, .trial = true};
}

static void list_layouts(mc_onnx_entrance *entrance, mc_shape shape, const char *first_axis_name) {
    int sequence_rank = entrance->type == MC_ONNX_REAL ? 3 : 2; /* [steps, batch, features], or tokens */
    bool maybe_steps_first = shape.rank == sequence_rank && shape.dims[2] != MC_OPEN;
    bool open = shape.rank > 0 && shape.dims[0] == MC_OPEN;
    bool surely_batch = open ? shape.rank > sequence_rank || strcasestr(first_axis_name, "batch")
                             : shape.rank > 1 && shape.dims[0] == 1;
    if (surely_batch) {
        add_layout(entrance, shape, 0);
        return;
    }
    if (open)
        add_trial(entrance, shape, 0);
    else if (shape.rank > 1)
        add_layout(entrance, shape, 0);
    if (maybe_steps_first && shape.dims[1] == MC_OPEN)
        add_trial(entrance, shape, 1);
    if (maybe_steps_first)
        add_layout(entrance, shape, 1);
    add_layout(entrance, shape, MC_ONNX_UNBATCHED);
    if (open)
        add_layout(entrance, shape, 0);
}

mc_status mc_onnx_find_entrance(const Onnx__Graph *graph, mc_onnx_entrance *entrance, mc_error *error) {
    MC_TRY(require_one("input", graph->input, graph->n_input,
                       "export it with its weights, in a wrapper that takes one tensor", error));
    MC_TRY(require_one("output", graph->output, graph->n_output,
                       "export a wrapper that returns one of them, or their concatenation", error));
    const Onnx__ValueInfo *input = graph->input[0];
    *entrance = (mc_onnx_entrance){.name = input->name};
    const Onnx__TensorType *tensor = input->type ? input->type->tensor_type : NULL;
    if (!tensor || !mc_onnx_element_type(tensor->elem_type, &entrance->type))
        return mc_fail(error, MC_UNSUPPORTED,
                       "the input '%s' is not a tensor of numbers; export a model that takes one",
                       input->name);
    entrance->element = tensor->elem_type;
    if (!tensor->shape || tensor->shape->n_dim >= MC_MAX_RANK)
        return mc_fail(error, MC_UNSUPPORTED, "the input '%s' must declare a shape, of at most %d axes",
                       input->name, MC_MAX_RANK - 1);

    mc_shape shape = {.rank = (int)tensor->shape->n_dim};
    for (int i = 0; i < shape.rank; i++) {
        int64_t size = tensor->shape->dim[i]->dim_value;
        if (size >= MC_ONNX_MAX_EXACT)
            return mc_fail(error, MC_TOO_LARGE, "axis %d of the input '%s' is past the limit of %d values", i,
                           input->name, MC_ONNX_MAX_EXACT - 1);
        shape.dims[i] = size > 0 ? size : MC_OPEN;
    }
    list_layouts(entrance, shape, shape.rank ? tensor->shape->dim[0]->dim_param : "");
    return MC_OK;
}

static mc_shape with_batch_axis(mc_shape shape) {
    memmove(shape.dims + 1, shape.dims, (MC_MAX_RANK - 1) * sizeof *shape.dims);
    shape.dims[0] = 1;
    shape.rank++;
    return shape;
}

mc_onnx_value mc_onnx_enter(mc_onnx_reader *reader, const mc_onnx_entrance *entrance,
                            const mc_onnx_layout *layout) {
    mc_graph *graph = reader->import->graph;
    mc_graph_label(graph, entrance->name);
    mc_shape shape = layout->shape;
    int axis = layout->batch_axis;
    mc_onnx_value input = {.type = entrance->type, .element = entrance->element};
    if (axis == MC_ONNX_UNBATCHED) {
        reader->batch_size = 1;
        shape = with_batch_axis(shape);
    } else {
        reader->batch_size = shape.dims[axis];
        input.batch = (mc_onnx_batch){.present = reader->batch_size > 1, .axis = axis, .inner = 1};
        shape.dims[axis] = shape.dims[0];
        shape.dims[0] = 1;
    }
    mc_value x = mc_import_layer(reader->import, entrance->name, NULL, "Input", mc_graph_input(graph, shape));
    x = axis == MC_ONNX_UNBATCHED ? mc_graph_reshape(graph, x, layout->shape)
                                  : mc_onnx_move_axis(graph, x, 0, axis);
    return mc_onnx_perturb(graph, mc_onnx_like(input, x));
}

void mc_onnx_leave(mc_onnx_reader *reader, const mc_onnx_layout *layout, mc_onnx_value output) {
    mc_graph *graph = reader->import->graph;
    if (output.noise.stage)
        mc_graph_fail(graph, MC_UNSUPPORTED, "the output holds random numbers that are not dropout");
    if (output.sequence.present)
        mc_graph_fail(graph, MC_UNSUPPORTED, "the output is a sequence of tensors; return one tensor");
    /* Many models leave a second axis alone, but only a batch goes on to become the output's first. */
    if (layout->batch_axis == 1 && output.batch.present && output.batch.axis != 0)
        mc_graph_fail(graph, MC_UNSUPPORTED, "the input's second axis is not its batch");
    if (output.row_step.size) {
        reader->mixes_batch |= mc_graph_status(graph) == MC_OK;
        mc_graph_fail(graph, MC_UNSUPPORTED, "the output depends on an input's place in the batch");
    }
    output.id = mc_onnx_require_stable(graph, output.id, output);
    if (output.type == MC_ONNX_INTEGER)
        output.id = mc_graph_require_exact(graph, output.id, output.id);
    mc_shape shape = mc_graph_shape(graph, output.id);
    while (shape.rank < 2 || (shape.dims[0] != 1 && shape.rank < MC_MAX_RANK)) {
        shape = with_batch_axis(shape);
        output.id = mc_graph_reshape(graph, output.id, shape);
    }
    mc_graph_set_output(graph, output.id);
}
