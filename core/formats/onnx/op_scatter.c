/* Operators that write values by index. PyTorch exports x[...] = y as one. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/graph/indexing.h"

#include <string.h>

enum { X, INDICES, UPDATES };

static mc_scatter_kind read_reduction(const mc_onnx_node *node) {
    static const char *const names[] = {[MC_SCATTER_ADD] = "add",
                                        [MC_SCATTER_MULTIPLY] = "mul",
                                        [MC_SCATTER_MAX] = "max",
                                        [MC_SCATTER_MIN] = "min"};
    for (mc_scatter_kind kind = MC_SCATTER_ADD; kind <= MC_SCATTER_MIN; kind++) {
        if (strcmp(mc_onnx_text(node, "reduction", "none"), names[kind]) != 0)
            continue;
        if (node->inputs[X].type != MC_ONNX_REAL && kind <= MC_SCATTER_MULTIPLY)
            mc_graph_fail(node->graph, MC_UNSUPPORTED,
                          "%s adds and multiplies only floats; cast the integers first", node->row->name);
        return kind;
    }
    return MC_SCATTER_REPLACE;
}

mc_onnx_value mc_onnx_op_scatter_elements(mc_onnx_node *node) {
    mc_onnx_value *in = node->inputs;
    int axis = 0;
    for (int i = X; i <= UPDATES; i++)
        axis = mc_onnx_working_axis(node, in[i], mc_onnx_int(node, "axis", 0));
    mc_onnx_value y = in[X];
    y.batch = mc_onnx_align(node, in, 3);
    return mc_onnx_like(y, mc_graph_scatter_elements(node->graph, in[X].id, in[INDICES].id, in[UPDATES].id,
                                                     axis, read_reduction(node)));
}

/* One input's part of a tensor whose batch must lie at `place`. */
static mc_onnx_value with_batch_at(const mc_onnx_node *node, mc_onnx_value x, mc_onnx_batch place) {
    if (!x.batch.present && place.axis < mc_onnx_rank(node, x))
        return mc_onnx_narrow(node, x, place, (mc_onnx_row_step){0});
    bool is_there = x.batch.present && x.batch.axis == place.axis && x.batch.inner == place.inner;
    return is_there ? x : mc_onnx_fail_mixing(node);
}

/* x is [indexed..., rest...], the coordinates are [picks..., indexed axes], and the updates [picks...,
 * rest...]. */
static void align_batches(const mc_onnx_node *node, int picks, int depth) {
    mc_onnx_value *in = node->inputs;
    mc_onnx_batch in_x = in[X].batch, in_updates = in[UPDATES].batch;
    mc_onnx_row_step step = in[INDICES].row_step;
    if (!in_x.present && in_updates.present && in_updates.axis >= picks)
        in_x = (mc_onnx_batch){true, in_updates.axis - picks + depth, in_updates.inner};
    else if (!in_x.present && step.size > 0)
        in_x = (mc_onnx_batch){true, step.column > 0 && step.column < depth ? step.column : 0, step.size};
    else if (!in_x.present)
        in_x = (mc_onnx_batch){true, 0, 1};
    in[X] = with_batch_at(node, in[X], in_x);
    if (in_x.axis >= depth) {
        in_updates = (mc_onnx_batch){true, in_x.axis - depth + picks, in_x.inner};
        if (in[INDICES].batch.present)
            mc_onnx_fail_mixing(node);
    } else { /* each input's coordinates must point into its own part */
        if (mc_graph_shape(node->graph, in[X].id).dims[in_x.axis] != in_x.inner)
            mc_onnx_fail_mixing(node);
        in[INDICES] = mc_onnx_own_indices(node, in[INDICES], (mc_onnx_row_step){in_x.inner, in_x.axis});
        in_updates = in[INDICES].batch;
    }
    in[UPDATES] = with_batch_at(node, in[UPDATES], in_updates);
}

mc_onnx_value mc_onnx_op_scatter_nd(mc_onnx_node *node) {
    mc_onnx_value *in = node->inputs;
    int picks = mc_onnx_working_axis(node, in[INDICES], -1);
    int64_t depth = mc_onnx_shape(node, in[INDICES]).dims[picks];
    if (depth < 1 || depth > mc_onnx_rank(node, in[X]) ||
        mc_onnx_rank(node, in[UPDATES]) != picks + mc_onnx_rank(node, in[X]) - depth)
        return mc_onnx_fail(node, MC_INVALID, "the indices or the updates of ScatterND don't fit its input");
    if (in[X].batch.present || in[INDICES].batch.present || in[UPDATES].batch.present)
        align_batches(node, picks, (int)depth);
    return mc_onnx_like(in[X], mc_graph_scatter_nd(node->graph, in[X].id, in[INDICES].id, in[UPDATES].id,
                                                   read_reduction(node)));
}

mc_onnx_value mc_onnx_op_one_hot(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value ids = node->inputs[0], y = node->inputs[2];
    size_t count;
    const float *off_and_on = mc_onnx_constant_input(node, 2, &count);
    float depth = (float)mc_onnx_to_integer(node, mc_onnx_number(node, "depth", 1, 0));
    mc_shape shape = mc_graph_shape(graph, ids.id);
    int axis = mc_onnx_axis(node, mc_onnx_int(node, "axis", -1), shape.rank + 1);
    if (count != 2 || shape.rank == MC_MAX_RANK)
        return mc_onnx_fail(node, MC_INVALID, "OneHot needs two values, and ids of under %d axes",
                            MC_MAX_RANK);

    /* ONNX gives no class to an id out of range, where the frameworks that it comes from raise an error. */
    mc_value column = mc_graph_reshape(graph, mc_graph_apply(graph, MC_TRUNCATE, ids.id),
                                       mc_shape_with(&shape, shape.rank, 1));
    column = mc_graph_require_range(graph, column, column, 0, depth - 1,
                                    "an id to encode as one-hot must count from 0 to its classes");
    mc_value is_hot =
        mc_graph_binary(graph, MC_EQUAL, column, mc_graph_range(graph, mc_graph_scalar(graph, depth)));
    if (off_and_on[0] != 0 || off_and_on[1] != 1)
        is_hot = mc_graph_gather(graph, mc_graph_reshape(graph, y.id, MC_SHAPE(2)), is_hot, 0);
    y.batch = ids.batch;
    y.batch.axis += y.batch.present && y.batch.axis >= axis;
    return mc_onnx_like(y, mc_graph_move_axis(graph, is_hot, shape.rank, axis));
}
