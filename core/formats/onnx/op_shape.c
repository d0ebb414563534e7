/* Operators that change a tensor's shape, or repeat it. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/noise.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"
#include "core/lowerings/dynamic_axes.h"

#include <math.h>
#include <stdlib.h>

mc_onnx_value mc_onnx_op_identity(mc_onnx_node *node) {
    return node->inputs[0];
}

/* Gives the axis that the file has as -1 what the others leave of x. */
static void infer_size(const mc_onnx_node *node, mc_onnx_value x, mc_sized_shape *to, int inferred) {
    mc_graph *graph = node->graph;
    mc_shape from = mc_onnx_shape(node, x);
    size_t count = mc_shape_count(&from), known = mc_shape_count(&to->shape);
    to->shape.dims[inferred] = 1;
    if (!mc_shape_is_dynamic(&from) && !mc_shape_is_dynamic(&to->shape)) {
        if (known && count % known == 0)
            to->shape.dims[inferred] = (int64_t)(count / known);
        return;
    }
    mc_value others = mc_graph_scalar(graph, (float)known);
    for (int i = 0; i < to->shape.rank; i++)
        if (to->dynamic[i])
            others = mc_graph_binary(graph, MC_MULTIPLY, others, to->dynamic[i]);
    mc_value size = mc_graph_binary(graph, MC_DIVIDE, mc_onnx_span(node, x, 0, from.rank), others);
    mc_onnx_set_size(node, to, inferred, mc_graph_apply(graph, MC_FLOOR, size));
}

mc_onnx_value mc_onnx_op_reshape(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_sized_shape to = mc_onnx_read_shape(node, 1);
    int inferred = -1;
    for (int i = 0; i < to.shape.rank; i++) {
        bool is_copied = to.shape.dims[i] == 0 && !mc_onnx_int(node, "allowzero", 0);
        bool is_inferred = to.shape.dims[i] == MC_DYNAMIC && !to.dynamic[i];
        if ((is_copied && i >= mc_onnx_rank(node, x)) || (is_inferred && inferred >= 0))
            return mc_onnx_fail(node, MC_INVALID, "entry %d of the new shape has no meaning", i);
        if (is_copied)
            mc_onnx_set_size(node, &to, i, mc_onnx_size(node, x, i));
        if (is_inferred)
            inferred = i;
    }
    if (mc_shape_count(&to.shape) == 0 && !mc_graph_data(node->graph, x.id))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "empty tensors are not supported");
    if (inferred >= 0)
        infer_size(node, x, &to, inferred);
    return mc_onnx_reshape_to(node, x, to);
}

mc_onnx_value mc_onnx_op_flatten(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    int rank = mc_onnx_rank(node, x);
    int64_t given = mc_onnx_int(node, "axis", 1);
    int axis = given == rank ? rank : mc_onnx_axis(node, given, rank);
    mc_sized_shape to = {.shape = MC_SHAPE(1, MC_DYNAMIC)};
    mc_onnx_set_size(node, &to, 0, mc_onnx_span(node, x, 0, axis));
    infer_size(node, x, &to, 1);
    return mc_onnx_reshape_to(node, x, to);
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

/* Whether broadcasting against a dynamic size may lengthen an axis of x. The axis is negative if x lacks it.
 */
static bool may_grow(const mc_onnx_node *node, mc_onnx_value x, int axis, mc_value size) {
    int64_t own = axis >= 0 ? mc_onnx_shape(node, x).dims[axis] : 1;
    if (own != MC_DYNAMIC)
        return own == 1;
    return !mc_graph_data(node->graph,
                          mc_graph_binary(node->graph, MC_EQUAL, mc_onnx_size(node, x, axis), size));
}

/* Whether so many copies of x along the first axis can stand for the batch. Any axis of copies can, and the
 * batch is found later in a constant, but not in a computed tensor. */
static bool repeats_for_batch(const mc_onnx_node *node, mc_onnx_value x, int64_t copies) {
    return copies > 1 && copies == node->reader->batch_size && !x.batch.present &&
           !mc_graph_data(node->graph, x.id) && !mc_graph_is_size_tensor(node->graph, x.id);
}

/* Zeros along the first of `rank` axes. */
static mc_onnx_value dynamic_zeros(mc_graph *graph, mc_value size, int rank) {
    mc_shape line = MC_SHAPE(MC_DYNAMIC);
    while (line.rank < rank)
        line.dims[line.rank++] = 1;
    mc_value zeros = mc_graph_with_scalar(graph, MC_GATE, mc_graph_range(graph, size), 0);
    return (mc_onnx_value){.id = mc_graph_reshape(graph, zeros, line)};
}

/* Adds zeros, of the sizes that x lacks. */
mc_onnx_value mc_onnx_expand(const mc_onnx_node *node, mc_onnx_value x, size_t shape_input) {
    mc_graph *graph = node->graph;
    mc_onnx_value y = x;
    mc_sized_shape to = mc_onnx_read_shape(node, shape_input);
    mc_shape from = mc_onnx_shape(node, x), fixed = to.shape;
    for (int i = 0; i < fixed.rank; i++) {
        int own_axis = i + from.rank - fixed.rank;
        if (to.dynamic[i] && may_grow(node, x, own_axis, to.dynamic[i]))
            y = mc_onnx_combine(node, MC_ADD, y, dynamic_zeros(graph, to.dynamic[i], fixed.rank - i));
        /* PyTorch writes -1 for a size to keep. */
        if (fixed.dims[i] == MC_DYNAMIC || (own_axis >= 0 && fixed.dims[i] == from.dims[own_axis]))
            fixed.dims[i] = 1;
    }
    mc_onnx_value zeros = {0};
    if (fixed.rank > 0 && fixed.rank >= from.rank && repeats_for_batch(node, y, fixed.dims[0])) {
        zeros.batch = (mc_onnx_batch){.present = true, .axis = 0, .inner = 1};
        fixed.dims[0] = 1;
    }
    if (mc_shape_count(&fixed) != 1 || fixed.rank > mc_onnx_rank(node, y) || zeros.batch.present) {
        zeros.id = mc_graph_fill(graph, fixed, 0);
        y = mc_onnx_combine(node, MC_ADD, y, zeros);
    }
    double sole_number = mc_onnx_sole_number(node, x);
    y.origin = (mc_onnx_origin){.known = !isnan(sole_number), .factor = sole_number};
    return y;
}

mc_onnx_value mc_onnx_op_expand(mc_onnx_node *node) {
    return mc_onnx_expand(node, node->inputs[0], 1);
}

static mc_value join_copies(mc_graph *graph, mc_value x, int axis, int64_t times) {
    if (times < 1 || times > MC_MAX_NODES)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "Tile repeats from 1 to %d times", MC_MAX_NODES);
    mc_value *copies = malloc((size_t)times * sizeof *copies);
    if (!copies)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (int64_t i = 0; i < times; i++)
        copies[i] = x;
    mc_value joined = mc_graph_concat(graph, copies, (size_t)times, axis);
    free(copies);
    return joined;
}

mc_onnx_value mc_onnx_op_tile(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_sized_shape repeats = mc_onnx_read_shape(node, 1);
    if (repeats.shape.rank != mc_onnx_rank(node, x))
        return mc_onnx_fail(node, MC_INVALID, "'repeats' must have an entry for each axis");
    for (int axis = 0; axis < repeats.shape.rank; axis++) {
        if (repeats.shape.dims[axis] == 1)
            continue;
        int64_t size = mc_onnx_shape(node, x).dims[axis];
        if (axis == 0 && size > 0 && repeats_for_batch(node, x, repeats.shape.dims[0])) {
            x = mc_onnx_like(x, x.id);
            x.batch = (mc_onnx_batch){.present = true, .axis = 0, .inner = size};
            continue;
        }
        mc_onnx_working_axis(node, x, axis);
        if (repeats.dynamic[axis])
            x = mc_onnx_like(x, mc_graph_tile_by(node->graph, x.id, axis, repeats.dynamic[axis]));
        else
            x = mc_onnx_like(x, join_copies(node->graph, x.id, axis, repeats.shape.dims[axis]));
    }
    return x;
}
