/* Operators that pick parts of tensors, or join them. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"
#include "core/lowerings/dynamic_axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One axis of a slice whose bounds are known. */
static mc_onnx_value slice_axis(const mc_onnx_node *node, mc_onnx_value x, int axis, int64_t start,
                                int64_t end, int64_t step) {
    int64_t size = mc_onnx_shape(node, x).dims[axis];
    if (size >= MC_ONNX_MAX_EXACT)
        return mc_onnx_fail(node, MC_TOO_LARGE, "an axis to slice must have under %d values",
                            MC_ONNX_MAX_EXACT);
    if (start == 0 && step == 1 && end >= (size == MC_DYNAMIC ? INT64_MAX : size))
        return x;
    if (step < 0 && size > 0 && start < -size)
        start = 0; /* where Python's slice would be empty */
    mc_onnx_work_along(node, x, 1U << axis);
    return mc_onnx_like(x, mc_graph_slice(node->graph, x.id, axis, start, end, step));
}

/* The same for scalars, which may follow dynamic sizes. */
static mc_onnx_value slice_between(const mc_onnx_node *node, mc_onnx_value x, int axis, mc_value start,
                                   mc_value end, int64_t step) {
    const float *known_start = mc_graph_data(node->graph, start),
                *known_end = mc_graph_data(node->graph, end);
    if (known_start && known_end)
        return slice_axis(node, x, axis, mc_onnx_to_integer(node, *known_start),
                          mc_onnx_to_integer(node, *known_end), step);
    mc_onnx_work_along(node, x, 1U << axis);
    return mc_onnx_like(x, mc_graph_slice_between(node->graph, x.id, axis, start, end, step));
}

mc_onnx_value mc_onnx_op_slice(mc_onnx_node *node) {
    enum { STARTS = 1, ENDS, AXES, STEPS };
    mc_onnx_value x = node->inputs[0];
    bool is_dynamic = mc_onnx_has_dynamic_sizes(node, STARTS) || mc_onnx_has_dynamic_sizes(node, ENDS);
    mc_onnx_list starts = {true, (int)mc_onnx_entry_count(node, STARTS), {0}};
    mc_onnx_list ends = {true, (int)mc_onnx_entry_count(node, ENDS), {0}};
    if (!is_dynamic) {
        starts = mc_onnx_integers(node, "starts", STARTS);
        ends = mc_onnx_integers(node, "ends", ENDS);
    }
    mc_onnx_list axes = mc_onnx_integers(node, "axes", AXES), steps = mc_onnx_integers(node, "steps", STEPS);
    if (!starts.given || ends.count != starts.count || (axes.given && axes.count != starts.count) ||
        (steps.given && steps.count != starts.count))
        return mc_onnx_fail(node, MC_INVALID, "Slice needs as many ends, axes and steps as starts");
    for (int i = 0; i < starts.count; i++) {
        int axis = mc_onnx_axis(node, axes.given ? axes.at[i] : i, mc_onnx_rank(node, x));
        int64_t step = steps.given ? steps.at[i] : 1;
        if (is_dynamic)
            x = slice_between(node, x, axis, mc_onnx_size_entry(node, STARTS, (size_t)i),
                              mc_onnx_size_entry(node, ENDS, (size_t)i), step);
        else
            x = slice_axis(node, x, axis, starts.at[i], ends.at[i], step);
    }
    return x;
}

/* The last of several equal parts may be shorter. */
static mc_onnx_value split_dynamic_axis(mc_onnx_node *node, int axis) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, "split");
    size_t parts = node->proto->n_output,
           listed = attribute ? attribute->n_ints : mc_onnx_entry_count(node, 1);
    if (listed && listed != parts)
        return mc_onnx_fail(node, MC_INVALID, "Split needs a length for each part");
    mc_value rounded_up = mc_graph_with_scalar(graph, MC_ADD, mc_onnx_size(node, x, axis), (float)parts - 1);
    mc_value length =
        mc_graph_apply(graph, MC_FLOOR, mc_graph_with_scalar(graph, MC_DIVIDE, rounded_up, (float)parts));
    mc_value start = mc_graph_scalar(graph, 0);
    for (size_t i = 0; i < parts && !mc_onnx_failed(node); i++) {
        if (listed)
            length = attribute ? mc_graph_scalar(graph, (float)attribute->ints[i])
                               : mc_onnx_size_entry(node, 1, i);
        mc_value end = mc_graph_binary(graph, MC_ADD, start, length);
        node->outputs[i] = slice_between(node, x, axis, start, end, 1);
        start = end;
    }
    return node->outputs[0];
}

mc_onnx_value mc_onnx_op_split(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    int axis = mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", 0));
    int64_t size = mc_graph_shape(node->graph, x.id).dims[axis], start = 0;
    if (size == MC_DYNAMIC || mc_onnx_has_dynamic_sizes(node, 1))
        return split_dynamic_axis(node, axis);
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, "split");
    size_t parts = node->proto->n_output, listed = attribute ? attribute->n_ints : parts;
    const float *lengths = mc_onnx_input(node, 1).id ? mc_onnx_constant_input(node, 1, &listed) : NULL;
    for (size_t i = 0; i < parts && listed == parts; i++) {
        int64_t even = (size + (int64_t)parts - 1) / (int64_t)parts, left = size - start;
        int64_t length = lengths       ? mc_onnx_to_integer(node, lengths[i])
                         : attribute   ? attribute->ints[i]
                         : even < left ? even
                                       : left;
        if (length < 0 || length > left)
            return mc_onnx_fail(node, MC_INVALID, "the parts of the Split don't fit its axis");
        node->outputs[i] = mc_onnx_like(x, mc_graph_slice(node->graph, x.id, axis, start, start + length, 1));
        start += length;
    }
    return start == size ? node->outputs[0]
                         : mc_onnx_fail(node, MC_INVALID, "the parts of the Split don't fill its axis");
}

mc_onnx_value mc_onnx_op_concat(mc_onnx_node *node) {
    size_t count = node->proto->n_input;
    mc_onnx_value result = node->inputs[0];
    int axis = 0;
    for (size_t i = 0; i < count; i++) {
        axis = mc_onnx_working_axis(node, node->inputs[i], mc_onnx_int(node, "axis", 0));
        if (node->inputs[i].type != result.type)
            return mc_onnx_fail(node, MC_INVALID, "the inputs of Concat differ in type");
    }
    result.batch = mc_onnx_align(node, node->inputs, count);
    mc_onnx_row_step step = mc_onnx_joined_step(node, axis);
    mc_value *parts = calloc(count + 1, sizeof *parts);
    if (!parts)
        return mc_onnx_fail(node, MC_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        parts[i] = node->inputs[i].id;
    result = mc_onnx_like(result, mc_graph_concat(node->graph, parts, count, axis));
    free(parts);
    result.row_step = step;
    return result;
}

/* PyTorch writes split, chunk and unbind as a SplitToSequence, and a SequenceAt for each part. */
mc_onnx_value mc_onnx_op_split_to_sequence(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_value lengths = mc_onnx_input(node, 1).id;
    int axis = mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", 0));
    size_t count;
    if (lengths)
        mc_onnx_constant_input(node, 1, &count);
    if (mc_onnx_shape(node, x).dims[axis] == MC_DYNAMIC)
        return mc_onnx_fail_dynamic(node);
    x.sequence = (mc_onnx_sequence){true, axis, lengths, !lengths && !mc_onnx_int(node, "keepdims", 1)};
    return x;
}

mc_onnx_value mc_onnx_op_sequence_at(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_onnx_sequence split = x.sequence;
    mc_shape listed = mc_graph_shape(graph, split.lengths);
    const float *lengths = split.lengths ? mc_graph_data(graph, split.lengths) : &(float){1};
    double size = (double)mc_onnx_shape(node, x).dims[split.axis];
    double parts = listed.rank ? (double)mc_shape_count(&listed) : ceil(size / lengths[0]);
    double position = mc_onnx_number(node, "position", 1, 0);
    position += position < 0 ? parts : 0;
    if (!split.present || !(position >= 0 && position < parts && position < MC_ONNX_MAX_EXACT))
        return mc_onnx_fail(node, MC_INVALID, "SequenceAt needs a sequence, and a position within it");
    if (split.drop_axis)
        return mc_onnx_gather(node, x, (mc_onnx_value){.id = mc_graph_scalar(graph, (float)position)},
                              split.axis);
    size_t index = listed.rank ? (size_t)position : 0;
    float start = listed.rank ? 0 : (float)position * lengths[0];
    for (size_t i = 0; i < index; i++)
        start += lengths[i];
    return mc_onnx_like(x, mc_graph_slice(graph, x.id, split.axis, mc_onnx_to_integer(node, start),
                                          mc_onnx_to_integer(node, start + lengths[index]), 1));
}

static mc_border read_border(const mc_onnx_node *node) {
    const char *mode = mc_onnx_text(node, "mode", "constant");
    if (strcmp(mode, "edge") == 0)
        return MC_BORDER_EDGE;
    if (strcmp(mode, "reflect") == 0)
        return MC_BORDER_REFLECT;
    return strcmp(mode, "wrap") == 0 ? MC_BORDER_WRAP : MC_BORDER_CONSTANT;
}

/* A negative width crops. */
static mc_value pad_axis(const mc_onnx_node *node, mc_value x, int axis, int64_t before, int64_t after,
                         float fill) {
    mc_graph *graph = node->graph;
    if (before < -MC_ONNX_MAX_EXACT || before > MC_ONNX_MAX_EXACT || after < -MC_ONNX_MAX_EXACT ||
        after > MC_ONNX_MAX_EXACT)
        return mc_graph_fail(graph, MC_TOO_LARGE, "padding is limited to %d values", MC_ONNX_MAX_EXACT);
    if (before < 0 || after < 0)
        x = mc_graph_slice(graph, x, axis, before < 0 ? -before : 0, after < 0 ? after : INT64_MAX, 1);
    before = before > 0 ? before : 0;
    after = after > 0 ? after : 0;
    if (read_border(node) == MC_BORDER_CONSTANT)
        return mc_graph_pad(graph, x, axis, before, after, fill);
    return mc_graph_pad_by(graph, x, axis, mc_graph_scalar(graph, (float)before),
                           mc_graph_scalar(graph, (float)after), read_border(node), fill);
}

mc_onnx_value mc_onnx_op_pad(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    bool is_dynamic = mc_onnx_has_dynamic_sizes(node, 1);
    mc_onnx_list pads = {true, (int)mc_onnx_entry_count(node, 1), {0}},
                 axes = mc_onnx_integers(node, "axes", 3);
    if (!is_dynamic)
        pads = mc_onnx_integers(node, "pads", 1);
    int count = axes.given ? axes.count : mc_onnx_rank(node, x);
    if (pads.count != 2 * count)
        return mc_onnx_fail(node, MC_INVALID, "'pads' has %d entries for %d axes", pads.count, count);
    float fill = mc_onnx_number(node, "value", 2, 0);
    for (int i = 0; i < count; i++) {
        int64_t given_axis = axes.given ? axes.at[i] : i;
        if (is_dynamic) {
            mc_value before = mc_onnx_size_entry(node, 1, (size_t)i),
                     after = mc_onnx_size_entry(node, 1, (size_t)count + (size_t)i);
            if (!mc_graph_data(graph, before) || !mc_graph_data(graph, after)) {
                int axis = mc_onnx_working_axis(node, x, given_axis);
                x = mc_onnx_like(x,
                                 mc_graph_pad_by(graph, x.id, axis, before, after, read_border(node), fill));
                continue;
            }
            pads.at[i] = mc_onnx_to_integer(node, *mc_graph_data(graph, before));
            pads.at[count + i] = mc_onnx_to_integer(node, *mc_graph_data(graph, after));
        }
        if (pads.at[i] || pads.at[count + i])
            x = mc_onnx_like(x, pad_axis(node, x.id, mc_onnx_working_axis(node, x, given_axis), pads.at[i],
                                         pads.at[count + i], fill));
    }
    return x;
}
