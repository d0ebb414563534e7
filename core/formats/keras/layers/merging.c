/* Layers that join several tensors. Keras 3.4 changed how they treat masks: before, a step counts if it does
 * in every input; since, if it does in any, and masked values stay out of a product, maximum or minimum. */
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

static bool any_mask_counts(const mc_keras_call *call) {
    return call->version >= MC_KERAS(3, 4);
}

static mc_value merge_masks(mc_keras_call *call) {
    mc_value merged = MC_NO_VALUE;
    for (size_t i = 0; i < call->input_count; i++) {
        mc_value mask = call->inputs[i].mask;
        if (!mask && any_mask_counts(call))
            return MC_NO_VALUE;
        if (!merged || merged == mask)
            merged = mask;
        else
            merged =
                mc_keras_with_optional(call, any_mask_counts(call) ? MC_MAXIMUM : MC_MINIMUM, merged, mask);
    }
    return merged;
}

/* An input of lower rank gains axes after the batch, and loses its mask. A constant has no batch axis. */
static mc_keras_tensor aligned_input(mc_keras_call *call, size_t index) {
    mc_keras_tensor input = call->inputs[index];
    for (size_t i = 0; i < call->input_count && !mc_graph_data(call->graph, input.value); i++)
        while (input.value && mc_keras_rank(call, input.value) < mc_keras_rank(call, call->inputs[i].value))
            input = (mc_keras_tensor){.value = mc_keras_expand(call, input.value, 1)};
    bool heeded = input.mask && any_mask_counts(call);
    input.mask = heeded ? mc_keras_expand(call, input.mask, -1) : MC_NO_VALUE;
    return input;
}

static mc_value fold(mc_keras_call *call) {
    call->output_mask = merge_masks(call);
    mc_value y = aligned_input(call, 0).value;
    for (size_t i = 1; i < call->input_count; i++)
        y = mc_graph_binary(call->graph, (mc_binary_kind)call->layer->class->variant, y,
                            aligned_input(call, i).value);
    return y;
}

static mc_value average(mc_keras_call *call) {
    return mc_keras_with_number(call, MC_DIVIDE, fold(call), (float)call->input_count);
}

static mc_value multiply(mc_keras_call *call) {
    call->output_mask = merge_masks(call);
    mc_value y = MC_NO_VALUE;
    bool all_masked = true;
    for (size_t i = 0; i < call->input_count; i++) {
        mc_keras_tensor input = aligned_input(call, i);
        if (input.mask)
            input.value = mc_keras_where(call, input.mask, input.value, mc_graph_scalar(call->graph, 1));
        all_masked &= input.mask != MC_NO_VALUE;
        y = mc_keras_with_optional(call, MC_MULTIPLY, input.value, y);
    }
    return all_masked ? mc_graph_binary(call->graph, MC_GATE, y, mc_keras_expand(call, call->output_mask, -1))
                      : y;
}

static mc_value extreme(mc_keras_call *call) {
    call->output_mask = merge_masks(call);
    mc_keras_tensor y = aligned_input(call, 0);
    for (size_t i = 1; i < call->input_count; i++) {
        mc_keras_tensor x = aligned_input(call, i);
        if (x.mask)
            x.value = mc_keras_where(call, x.mask, x.value, y.value);
        if (y.mask)
            y.value = mc_keras_where(call, y.mask, y.value, x.value);
        y.mask = x.mask ? mc_keras_with_optional(call, MC_MAXIMUM, y.mask, x.mask) : MC_NO_VALUE;
        y.value = mc_graph_binary(call->graph, (mc_binary_kind)call->layer->class->variant, y.value, x.value);
    }
    return y.value;
}

/* Along any axis but the features, the masks are joined too, and an input without one counts in full. */
static mc_value concatenate_masks(mc_keras_call *call, int axis) {
    int last = mc_keras_axis(call, call->x, -1);
    bool masked = false;
    for (size_t i = 0; i < call->input_count; i++)
        masked |= call->inputs[i].mask != MC_NO_VALUE;
    if (!masked)
        return MC_NO_VALUE;
    mc_value masks[MC_KERAS_MAX_INPUTS];
    for (size_t i = 0; i < call->input_count; i++) {
        mc_keras_tensor input = call->inputs[i];
        if (!input.mask)
            input.mask = mc_keras_fill_like(call, mc_keras_pick(call, input.value, last, 0), 1);
        masks[i] =
            mc_keras_rank(call, input.mask) > last ? input.mask : mc_keras_expand(call, input.mask, -1);
    }
    mc_value joined = mc_graph_concat(call->graph, masks, call->input_count, axis);
    return mc_graph_reduce(call->graph, joined, any_mask_counts(call) ? MC_REDUCE_MAX : MC_REDUCE_MIN,
                           1U << last, false);
}

static mc_value concatenate(mc_keras_call *call) {
    int axis = mc_keras_axis(call, call->x, mc_keras_integer(call->layer, "axis", -1));
    call->output_mask = concatenate_masks(call, axis);
    return mc_keras_concatenate_inputs(call, axis);
}

/* Keras's batch_dot: [n, a..., k] and [n, k, b...] give [n, a..., b...], or [n, 1]. */
static mc_value dot(mc_keras_call *call) {
    mc_shape axes = mc_keras_to_shape(call->layer, json_object_get(call->layer->config, "axes"), "axes");
    if (call->input_count != 2 || axes.rank < 1 || axes.rank > 2)
        return mc_keras_refuse(call->layer, "it needs two inputs, and an axis of each");
    mc_value sides[2];
    mc_shape shape = MC_SHAPE(mc_keras_dim(call, call->x, 0));
    for (int side = 0; side < 2; side++) {
        mc_value x = call->inputs[side].value;
        int axis = mc_keras_axis(call, x, axes.dims[side % axes.rank]), rank = mc_keras_rank(call, x);
        if (axis == 0 || shape.rank + rank - 2 > MC_MAX_RANK)
            return mc_keras_refuse(call->layer, "its axes do not fit its inputs");
        if (mc_keras_flag(call->layer, "normalize", false))
            x = mc_keras_l2_normalize(call, x, 1U << axis, call->version >= MC_KERAS(3, 0) ? 1e-14F : 1e-12F);
        x = mc_graph_move_axis(call->graph, x, axis, -1);
        for (int free_axis = 1; free_axis < rank - 1; free_axis++)
            shape.dims[shape.rank++] = mc_keras_dim(call, x, free_axis);
        sides[side] = mc_keras_merge_axes(call, x, 1, rank - 1);
    }
    if (shape.rank == 1)
        shape.dims[shape.rank++] = 1;
    mc_value product =
        mc_graph_matmul(call->graph, sides[0], mc_graph_move_axis(call->graph, sides[1], 2, 1));
    return mc_graph_reshape(call->graph, product, shape);
}

const mc_keras_class mc_keras_merging_classes[] = {
    {"Add", .translate = fold, .variant = MC_ADD},
    {"Subtract", .translate = fold, .variant = MC_SUBTRACT},
    {"Average", .translate = average, .variant = MC_ADD},
    {"Multiply", .translate = multiply},
    {"Maximum", .translate = extreme, .variant = MC_MAXIMUM},
    {"Minimum", .translate = extreme, .variant = MC_MINIMUM},
    {"Concatenate", .translate = concatenate},
    {"Dot", .translate = dot},
    {0},
};
