#include "core/formats/onnx/batch.h"

#include "core/base/sizes.h"

#include <inttypes.h>
#include <string.h>

mc_shape mc_onnx_shape(const mc_onnx_node *node, mc_onnx_value value) {
    if (value.noise.stage && !value.id)
        return value.noise.shape;
    mc_shape shape = mc_graph_shape(node->graph, value.id);
    if (value.batch.present)
        shape.dims[value.batch.axis] *= node->reader->batch_size;
    return shape;
}

mc_onnx_value mc_onnx_fail_mixing(const mc_onnx_node *node) {
    if (!mc_onnx_failed(node))
        node->reader->mixes_batch = true;
    return mc_onnx_fail(node, MC_UNSUPPORTED,
                        "%s mixes the %" PRId64 " inputs of a batch; export the model with a batch of 1",
                        node->proto->op_type, node->reader->batch_size);
}

void mc_onnx_work_along(const mc_onnx_node *node, mc_onnx_value x, unsigned axes) {
    if (x.batch.present && (axes >> x.batch.axis & 1))
        mc_onnx_fail_mixing(node);
}

int mc_onnx_working_axis(const mc_onnx_node *node, mc_onnx_value x, int64_t axis) {
    int index = mc_onnx_axis(node, axis, mc_onnx_rank(node, x));
    mc_onnx_work_along(node, x, 1U << index);
    return index;
}

/* One input's part of a constant whose `axis` is [outer, batch, inner], if all inputs have the same. */
static mc_value narrow(const mc_onnx_node *node, mc_value constant, int axis, int64_t inner) {
    mc_graph *graph = node->graph;
    mc_shape shape = mc_graph_shape(graph, constant);
    const float *data = mc_graph_data(graph, constant);
    size_t batch = (size_t)node->reader->batch_size;
    size_t run = (size_t)inner * mc_shape_span(&shape, axis + 1, shape.rank);
    if (!data || run == 0)
        return mc_onnx_fail_mixing(node).id;
    size_t runs = mc_shape_count(&shape) / run;
    for (size_t i = 0; i < runs; i++)
        if (i % batch && memcmp(data + i * run, data + (i - 1) * run, run * sizeof *data) != 0)
            return mc_onnx_fail_mixing(node).id;
    mc_value rows = mc_graph_reshape(graph, constant, MC_SHAPE((int64_t)runs, (int64_t)run));
    shape.dims[axis] /= (int64_t)batch;
    return mc_graph_reshape(graph, mc_graph_slice(graph, rows, 0, 0, INT64_MAX, (int64_t)batch), shape);
}

mc_onnx_batch mc_onnx_align(const mc_onnx_node *node, mc_onnx_value *values, size_t count) {
    mc_onnx_value leader = MC_ONNX_NONE;
    int rank = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i].batch.present)
            leader = values[i];
        if (mc_onnx_rank(node, values[i]) > rank)
            rank = mc_onnx_rank(node, values[i]);
    }
    if (!leader.batch.present)
        return leader.batch;

    int from_end = mc_onnx_rank(node, leader) - leader.batch.axis;
    int64_t size = mc_onnx_shape(node, leader).dims[leader.batch.axis];
    for (size_t i = 0; i < count; i++) {
        mc_shape shape = mc_onnx_shape(node, values[i]);
        mc_onnx_batch own = values[i].batch;
        int axis = shape.rank - from_end;
        if (!own.present && (axis < 0 || shape.dims[axis] == 1))
            continue;
        bool elsewhere = own.present && (own.axis != axis || own.inner != leader.batch.inner);
        if (elsewhere || shape.dims[axis] != size)
            mc_onnx_fail_mixing(node);
        else if (!own.present)
            values[i].id = narrow(node, values[i].id, axis, leader.batch.inner);
    }
    leader.batch.axis = rank - from_end;
    return leader.batch;
}

mc_onnx_value mc_onnx_combine(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                              mc_onnx_value b) {
    mc_onnx_value pair[] = {a, b};
    a.batch = mc_onnx_align(node, pair, 2);
    return mc_onnx_like(a, mc_graph_binary(node->graph, kind, pair[0].id, pair[1].id));
}

static int open_axes_before(const mc_shape *shape, int end) {
    int count = 0;
    for (int i = 0; i < end; i++)
        count += shape->dims[i] == MC_OPEN;
    return count;
}

/* A reshape keeps the order of the values, so the batch still has as many blocks of them before it. */
static mc_onnx_batch batch_after_reshape(const mc_onnx_node *node, mc_onnx_value x, const mc_shape *to) {
    mc_shape from = mc_onnx_shape(node, x);
    size_t batch = (size_t)node->reader->batch_size;
    size_t blocks = mc_shape_span(&from, 0, x.batch.axis + 1) / (size_t)x.batch.inner;
    int open_before = open_axes_before(&from, x.batch.axis);
    bool keeps_open_sizes = open_axes_before(&from, from.rank) == open_axes_before(to, to->rank) &&
                            mc_shape_count(&from) == mc_shape_count(to);
    for (int axis = 0; axis < to->rank && blocks && (!open_before || keeps_open_sizes); axis++) {
        size_t before = mc_shape_span(to, 0, axis), through = mc_shape_span(to, 0, axis + 1);
        if (through && to->dims[axis] != MC_OPEN && open_axes_before(to, axis) == open_before &&
            blocks / batch % before == 0 && through % blocks == 0)
            return (mc_onnx_batch){true, axis, (int64_t)(through / blocks)};
    }
    return (mc_onnx_batch){0};
}

mc_onnx_value mc_onnx_reshape(const mc_onnx_node *node, mc_onnx_value x, mc_shape shape) {
    if (x.batch.present) {
        x.batch = batch_after_reshape(node, x, &shape);
        if (!x.batch.present)
            return mc_onnx_fail_mixing(node);
        shape.dims[x.batch.axis] /= node->reader->batch_size;
    }
    return mc_onnx_like(x, mc_graph_reshape(node->graph, x.id, shape));
}

mc_onnx_value mc_onnx_transpose(const mc_onnx_node *node, mc_onnx_value x, const int *order) {
    mc_onnx_value y = mc_onnx_like(x, mc_graph_transpose(node->graph, x.id, order));
    for (int i = 0; i < mc_onnx_rank(node, y); i++)
        if (order[i] == x.batch.axis)
            y.batch.axis = i;
    return y;
}
