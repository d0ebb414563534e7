#include "core/formats/onnx/layout.h"

#include "core/formats/onnx/tensor.h"

#include <string.h>

static mc_status check_input(const Onnx__ValueInfo *input, mc_error *error) {
    const Onnx__TensorType *tensor = input->type ? input->type->tensor_type : NULL;
    mc_onnx_type type;
    if (!tensor || !mc_onnx_element_type(tensor->elem_type, &type))
        return mc_fail(error, MC_UNSUPPORTED,
                       "the input '%s' is not a tensor of numbers; export a model that takes one",
                       input->name);
    if (!tensor->shape || tensor->shape->n_dim >= MC_MAX_RANK)
        return mc_fail(error, MC_UNSUPPORTED, "the input '%s' must declare a shape, of at most %d axes",
                       input->name, MC_MAX_RANK - 1);
    for (size_t axis = 0; axis < tensor->shape->n_dim; axis++)
        if (tensor->shape->dim[axis]->dim_value >= MC_ONNX_MAX_EXACT)
            return mc_fail(error, MC_TOO_LARGE, "axis %zu of the input '%s' is past the limit of %d values",
                           axis, input->name, MC_ONNX_MAX_EXACT - 1);
    return MC_OK;
}

mc_shape mc_onnx_declared_shape(const Onnx__ValueInfo *input) {
    const Onnx__Shape *declared = input->type->tensor_type->shape;
    mc_shape shape = {.rank = (int)declared->n_dim};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = declared->dim[axis]->dim_value > 0 ? declared->dim[axis]->dim_value : MC_DYNAMIC;
    return shape;
}

const char *mc_onnx_axis_name(const Onnx__ValueInfo *input, int axis) {
    const Onnx__Shape *declared = input->type->tensor_type->shape;
    if ((size_t)axis >= declared->n_dim || declared->dim[axis]->dim_value > 0)
        return NULL;
    /* Converters write these for any size that they don't know. */
    const char *name = declared->dim[axis]->dim_param;
    bool is_name = name[0] && strcmp(name, "?") != 0 && strcmp(name, "None") != 0 && strcmp(name, "-1") != 0;
    return is_name ? name : NULL;
}

static bool is_named_batch(const Onnx__ValueInfo *input, int axis) {
    const char *name = mc_onnx_axis_name(input, axis);
    return name && strcasestr(name, "batch");
}

/* The first axis that has this name, or -1. */
static int find_axis(const Onnx__ValueInfo *input, const char *name) {
    for (int axis = 0; name && axis < MC_MAX_RANK; axis++) {
        const char *own = mc_onnx_axis_name(input, axis);
        if (own && strcmp(own, name) == 0)
            return axis;
    }
    return -1;
}

int mc_onnx_matching_batch_axis(const Onnx__ValueInfo *input, const Onnx__ValueInfo *leader, int batch_axis) {
    if (input == leader || batch_axis == MC_ONNX_UNBATCHED)
        return batch_axis;
    int named = find_axis(input, mc_onnx_axis_name(leader, batch_axis));
    if (named >= 0)
        return named;
    /* A recurrent layer's state has its batch second, and a padding mask has it first, whatever the leader.
     */
    mc_shape shape = mc_onnx_declared_shape(input);
    int64_t batch = mc_onnx_declared_shape(leader).dims[batch_axis];
    const int likeliest[] = {batch_axis, 1 - batch_axis};
    for (int i = 0; i < 2; i++) {
        int axis = likeliest[i];
        bool is_another_size = find_axis(leader, mc_onnx_axis_name(input, axis)) >= 0;
        if (axis < shape.rank && shape.dims[axis] == batch && !is_another_size)
            return axis;
    }
    return batch == MC_DYNAMIC && shape.rank > 0 && shape.dims[0] == 1 ? 0 : MC_ONNX_UNBATCHED;
}

static const Onnx__ValueInfo *choose_leader(const Onnx__Graph *graph) {
    for (size_t i = 0; i < graph->n_input; i++)
        if (is_named_batch(graph->input[i], 0))
            return graph->input[i];
    for (int least_rank = 2; least_rank > 0; least_rank--)
        for (size_t i = 0; i < graph->n_input; i++)
            if (mc_onnx_declared_shape(graph->input[i]).rank >= least_rank)
                return graph->input[i];
    return graph->input[0];
}

static void add_layout(mc_onnx_layouts *layouts, int batch_axis, bool trial) {
    layouts->items[layouts->count++] = (mc_onnx_layout){batch_axis, trial};
}

mc_status mc_onnx_list_layouts(const Onnx__Graph *graph, mc_onnx_layouts *layouts, mc_error *error) {
    if (!graph->n_input || !graph->n_output)
        return mc_fail(error, MC_INVALID, "the ONNX graph has no %s", graph->n_input ? "output" : "input");
    for (size_t i = 0; i < graph->n_input; i++)
        MC_TRY(check_input(graph->input[i], error));
    *layouts = (mc_onnx_layouts){.leader = choose_leader(graph)};
    mc_shape shape = mc_onnx_declared_shape(layouts->leader);
    mc_onnx_type type;
    mc_onnx_element_type(layouts->leader->type->tensor_type->elem_type, &type);

    int sequence_rank = type == MC_ONNX_REAL ? 3 : 2; /* [steps, batch, features], or tokens */
    bool maybe_steps_first = shape.rank == sequence_rank && shape.dims[2] != MC_DYNAMIC;
    bool dynamic = shape.rank > 0 && shape.dims[0] == MC_DYNAMIC;
    /* One vector is one input, but several are columns, such as a user's and an item's ids. */
    bool may_have_batch = shape.rank > (graph->n_input == 1 ? 1 : 0);
    bool surely_batch = dynamic ? shape.rank > sequence_rank || is_named_batch(layouts->leader, 0)
                                : may_have_batch && shape.dims[0] == 1;
    if (surely_batch) {
        add_layout(layouts, 0, false);
        return MC_OK;
    }
    if (dynamic || may_have_batch)
        add_layout(layouts, 0, dynamic);
    if (maybe_steps_first && shape.dims[1] == MC_DYNAMIC)
        add_layout(layouts, 1, true);
    if (maybe_steps_first)
        add_layout(layouts, 1, false);
    add_layout(layouts, MC_ONNX_UNBATCHED, false);
    if (dynamic)
        add_layout(layouts, 0, false);
    return MC_OK;
}
