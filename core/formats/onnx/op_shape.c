/* Operators that change a tensor's shape, or repeat it. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/noise.h"
#include "core/formats/onnx/open.h"
#include "core/formats/onnx/operators.h"

#include <math.h>
#include <stdlib.h>

mc_onnx_value mc_onnx_op_identity(mc_onnx_node *node) {
    return node->inputs[0];
}

/* The sizes that an input lists, or NULL. */
static const float *read_sizes(const mc_onnx_node *node, size_t input, int *rank) {
    size_t count;
    const float *sizes = mc_onnx_constant_input(node, input, &count);
    if (node->inputs[input].type != MC_ONNX_INTEGER)
        mc_graph_fail(node->graph, MC_INVALID, "a shape must be made of integers");
    if (count > MC_MAX_RANK)
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "a shape has %zu axes; the limit is %d", count,
                      MC_MAX_RANK);
    for (size_t i = 0; i < count; i++)
        if (sizes[i] < -1 || sizes[i] >= MC_ONNX_MAX_EXACT)
            mc_graph_fail(node->graph, MC_INVALID, "an axis can't have the size %g; the limit is %d",
                          sizes[i], MC_ONNX_MAX_EXACT - 1);
    *rank = (int)count;
    return mc_onnx_failed(node) ? NULL : sizes;
}

static int count_open(const mc_shape *shape) {
    int count = 0;
    for (int i = 0; i < shape->rank; i++)
        count += shape->dims[i] == MC_OPEN;
    return count;
}

/* The graph can match several open sizes only with the input's own, in their order. */
static bool are_plain_sizes(const float *sizes, int rank) {
    for (int i = 0; i < rank; i++) {
        if (isnan(sizes[i]) && !mc_onnx_is_traced(sizes[i]))
            return false;
        for (int j = 0; j < i; j++)
            if (isnan(sizes[i]) && mc_onnx_sizes_swapped(sizes[j], sizes[i]))
                return false;
    }
    return true;
}

mc_onnx_value mc_onnx_op_reshape(mc_onnx_node *node) {
    mc_shape from = mc_onnx_shape(node, node->inputs[0]), to = {0};
    const float *sizes = read_sizes(node, 1, &to.rank);
    if (!sizes)
        return MC_ONNX_NONE;
    int inferred = -1;
    for (int i = 0; i < to.rank; i++) {
        bool copied = sizes[i] == 0 && !mc_onnx_int(node, "allowzero", 0);
        if ((copied && i >= from.rank) || (sizes[i] == -1 && inferred >= 0))
            return mc_onnx_fail(node, MC_INVALID, "entry %d of the new shape has no meaning", i);
        if (sizes[i] == -1)
            inferred = i;
        to.dims[i] = copied ? from.dims[i] : isnan(sizes[i]) || inferred == i ? MC_OPEN : (int64_t)sizes[i];
    }
    if (mc_shape_count(&to) == 0 && !mc_graph_data(node->graph, node->inputs[0].id))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "empty tensors are not supported");
    if (count_open(&to) > 1 && !are_plain_sizes(sizes, to.rank))
        return mc_onnx_fail_open(node);
    size_t count = mc_shape_count(&from), known = mc_shape_count(&to);
    if (inferred >= 0 && count_open(&to) == count_open(&from) + 1) {
        if (known == 0 || count % known != 0)
            return mc_onnx_fail(node, MC_INVALID, "a tensor of shape %s can't take the shape %s",
                                mc_shape_format(&from).text, mc_shape_format(&to).text);
        to.dims[inferred] = (int64_t)(count / known);
    }
    return mc_onnx_reshape(node, node->inputs[0], to);
}

static int64_t merged_size(const mc_shape *shape, int first, int end) {
    for (int i = first; i < end; i++)
        if (shape->dims[i] == MC_OPEN)
            return MC_OPEN;
    return (int64_t)mc_shape_span(shape, first, end);
}

mc_onnx_value mc_onnx_op_flatten(mc_onnx_node *node) {
    mc_shape shape = mc_onnx_shape(node, node->inputs[0]);
    int64_t given = mc_onnx_int(node, "axis", 1);
    int axis = given == shape.rank ? shape.rank : mc_onnx_axis(node, given, shape.rank);
    return mc_onnx_reshape(node, node->inputs[0],
                           MC_SHAPE(merged_size(&shape, 0, axis), merged_size(&shape, axis, shape.rank)));
}

mc_onnx_value mc_onnx_op_squeeze(mc_onnx_node *node) {
    mc_shape from = mc_onnx_shape(node, node->inputs[0]), to = {0};
    mc_onnx_list list = mc_onnx_integers(node, "axes", 1);
    unsigned axes = mc_onnx_axes(node, &list, from.rank);
    mc_onnx_work_along(node, node->inputs[0], axes);
    for (int i = 0; i < from.rank; i++) {
        if (list.count ? !(axes >> i & 1) : from.dims[i] != 1)
            to.dims[to.rank++] = from.dims[i];
        else if (from.dims[i] != 1)
            return mc_onnx_fail(node, MC_INVALID, "axis %d of the shape %s can't be squeezed", i,
                                mc_shape_format(&from).text);
    }
    return mc_onnx_reshape(node, node->inputs[0], to);
}

mc_onnx_value mc_onnx_op_unsqueeze(mc_onnx_node *node) {
    mc_shape from = mc_onnx_shape(node, node->inputs[0]);
    mc_onnx_list list = mc_onnx_integers(node, "axes", 1);
    mc_shape to = {.rank = from.rank + list.count};
    if (to.rank > MC_MAX_RANK)
        return mc_onnx_fail(node, MC_UNSUPPORTED, "the result has %d axes; the limit is %d", to.rank,
                            MC_MAX_RANK);
    unsigned axes = mc_onnx_axes(node, &list, to.rank);
    for (int i = 0, next = 0; i < to.rank; i++)
        to.dims[i] = axes >> i & 1 ? 1 : from.dims[next++];
    return mc_onnx_reshape(node, node->inputs[0], to);
}

mc_onnx_value mc_onnx_op_transpose(mc_onnx_node *node) {
    int rank = mc_onnx_rank(node, node->inputs[0]), order[MC_MAX_RANK] = {0};
    mc_onnx_list list = mc_onnx_integers(node, "perm", MC_ONNX_NO_INPUT);
    if (list.given && list.count != rank)
        return mc_onnx_fail(node, MC_INVALID, "'perm' has %d entries for %d axes", list.count, rank);
    for (int i = 0; i < rank; i++)
        order[i] = list.given ? mc_onnx_axis(node, list.at[i], rank) : rank - 1 - i;
    return mc_onnx_transpose(node, node->inputs[0], order);
}

/* Adds zeros, of the sizes that x lacks. */
mc_onnx_value mc_onnx_expand(const mc_onnx_node *node, mc_onnx_value x, size_t shape_input) {
    mc_graph *graph = node->graph;
    mc_shape from = mc_onnx_shape(node, x), fixed = {0};
    const float *sizes = read_sizes(node, shape_input, &fixed.rank);
    if (!sizes)
        return MC_ONNX_NONE;
    double sole_number = mc_onnx_sole_number(node, x);
    bool holds_sizes = mc_onnx_has_open_sizes(node, x);
    for (int i = 0; i < fixed.rank; i++) {
        int own_axis = i + from.rank - fixed.rank;
        int64_t own = own_axis >= 0 ? from.dims[own_axis] : 1;
        /* PyTorch writes -1 for a size to keep. */
        fixed.dims[i] = isnan(sizes[i]) || sizes[i] == -1 || (int64_t)sizes[i] == own ? 1 : (int64_t)sizes[i];
        if (!isnan(sizes[i]) || own != 1)
            continue;
        if (holds_sizes)
            return mc_onnx_fail_open(node);
        mc_shape line = {.rank = fixed.rank - i};
        for (int j = 0; j < line.rank; j++)
            line.dims[j] = j ? 1 : MC_OPEN;
        mc_value zeros = mc_graph_reshape(graph, mc_onnx_open_zeros(node, sizes[i]), line);
        x = mc_onnx_combine(node, MC_ADD, x, (mc_onnx_value){.id = zeros});
    }
    if (mc_shape_count(&fixed) != 1 || fixed.rank > mc_onnx_rank(node, x))
        x = mc_onnx_combine(node, MC_ADD, x, (mc_onnx_value){.id = mc_graph_fill(graph, fixed, 0)});
    x.origin = (mc_onnx_origin){.known = !isnan(sole_number), .factor = sole_number};
    return x;
}

mc_onnx_value mc_onnx_op_expand(mc_onnx_node *node) {
    return mc_onnx_expand(node, node->inputs[0], 1);
}

mc_onnx_value mc_onnx_op_tile(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_onnx_list repeats = mc_onnx_integers(node, "repeats", 1);
    if (repeats.count != mc_onnx_rank(node, x))
        return mc_onnx_fail(node, MC_INVALID, "'repeats' must have an entry for each axis");
    for (int axis = 0; axis < repeats.count; axis++) {
        int64_t times = repeats.at[axis];
        if (times == 1)
            continue;
        if (times < 1 || times > MC_MAX_NODES)
            return mc_onnx_fail(node, MC_UNSUPPORTED, "Tile repeats from 1 to %d times", MC_MAX_NODES);
        mc_value *copies = malloc((size_t)times * sizeof *copies);
        if (!copies)
            return mc_onnx_fail(node, MC_NO_MEMORY, "out of memory");
        for (int64_t i = 0; i < times; i++)
            copies[i] = x.id;
        x = mc_onnx_like(
            x, mc_graph_concat(node->graph, copies, (size_t)times, mc_onnx_working_axis(node, x, axis)));
        free(copies);
    }
    return x;
}
