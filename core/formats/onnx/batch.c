#include "core/formats/onnx/batch.h"

#include "core/base/sizes.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

/* The length of one input's runs of values in a constant whose batch lies at `place`. */
static size_t run_length(const mc_shape *shape, mc_onnx_batch place) {
    return (size_t)place.inner * mc_shape_span(shape, place.axis + 1, shape->rank);
}

static bool has_step(const mc_onnx_node *node, mc_value constant, mc_onnx_batch place,
                     mc_onnx_row_step step) {
    mc_shape shape = mc_graph_shape(node->graph, constant);
    const float *data = mc_graph_data(node->graph, constant);
    size_t batch = (size_t)node->reader->batch_size, run = run_length(&shape, place);
    if (!data || run == 0 || (size_t)shape.dims[place.axis] % (batch * (size_t)place.inner))
        return false;
    for (size_t i = 0, count = mc_shape_count(&shape); i < count; i++) {
        bool grows =
            step.column == MC_ONNX_ALL_COLUMNS || (int64_t)i % shape.dims[shape.rank - 1] == step.column;
        if (i / run % batch && data[i] != data[i - run] + (grows ? (float)step.size : 0))
            return false;
    }
    return true;
}

mc_onnx_value mc_onnx_narrow(const mc_onnx_node *node, mc_onnx_value constant, mc_onnx_batch place,
                             mc_onnx_row_step step) {
    mc_graph *graph = node->graph;
    if (!has_step(node, constant.id, place, step))
        return mc_onnx_fail_mixing(node);
    mc_shape shape = mc_graph_shape(graph, constant.id);
    size_t run = run_length(&shape, place), runs = mc_shape_count(&shape) / run;
    int64_t batch = node->reader->batch_size;
    mc_value rows = mc_graph_reshape(graph, constant.id, MC_SHAPE((int64_t)runs, (int64_t)run));
    shape.dims[place.axis] /= batch;
    constant.id = mc_graph_reshape(graph, mc_graph_slice(graph, rows, 0, 0, INT64_MAX, batch), shape);
    constant.batch = place;
    constant.row_step = step;
    return constant;
}

mc_onnx_value mc_onnx_own_indices(const mc_onnx_node *node, mc_onnx_value indices, mc_onnx_row_step step) {
    for (int axis = 0; axis < mc_onnx_rank(node, indices) && !indices.batch.present; axis++) {
        mc_onnx_batch place = {true, axis, 1};
        if (has_step(node, indices.id, place, step))
            indices = mc_onnx_narrow(node, indices, place, step);
    }
    mc_shape shape = mc_graph_shape(node->graph, indices.id);
    bool has_one_column =
        shape.rank && shape.dims[shape.rank - 1] == 1 && indices.row_step.column != MC_ONNX_UNKNOWN_COLUMNS;
    if (!indices.batch.present || indices.row_step.size != step.size ||
        (indices.row_step.column != step.column && !has_one_column))
        return mc_onnx_fail_mixing(node);
    return mc_onnx_like(indices, indices.id);
}

mc_onnx_row_step mc_onnx_joined_step(const mc_onnx_node *node, int axis) {
    mc_onnx_row_step step = {0};
    bool joins_columns = true;
    for (size_t i = 0; i < node->proto->n_input; i++) {
        mc_onnx_value part = node->inputs[i];
        mc_shape shape = mc_graph_shape(node->graph, part.id);
        joins_columns &= axis == shape.rank - 1 && shape.dims[axis] == 1;
        if (!part.row_step.size)
            continue;
        joins_columns &= !step.size && part.row_step.column == MC_ONNX_ALL_COLUMNS;
        step = (mc_onnx_row_step){part.row_step.size, (int)i};
    }
    if (step.size && !joins_columns)
        step.column = MC_ONNX_UNKNOWN_COLUMNS;
    return step;
}

/* PyTorch takes the Max of indices only for the shape that they broadcast to. */
static bool carries_steps(const mc_onnx_node *node) {
    int kind = node->row->variant;
    return node->row->translate == mc_onnx_op_concat ||
           (node->row->translate == mc_onnx_op_arithmetic &&
            (kind == MC_ADD || kind == MC_SUBTRACT || kind == MC_MAXIMUM));
}

mc_onnx_row_step mc_onnx_check_steps(const mc_onnx_node *node) {
    mc_onnx_translation *translate = node->row->translate;
    bool looks_up = translate == mc_onnx_op_gather || translate == mc_onnx_op_gather_nd ||
                    translate == mc_onnx_op_scatter_nd;
    bool reshapes = translate == mc_onnx_op_reshape || translate == mc_onnx_op_unsqueeze ||
                    translate == mc_onnx_op_expand || translate == mc_onnx_op_identity ||
                    translate == mc_onnx_op_slice ||
                    (translate == mc_onnx_op_cast && mc_onnx_cast_target(node).element == MC_ONNX_INT64);
    for (size_t i = 0; i < node->proto->n_input; i++) {
        mc_onnx_row_step step = node->inputs[i].row_step;
        if (!step.size || carries_steps(node) || translate == mc_onnx_op_shape || (looks_up && i == 1))
            continue;
        if (reshapes && i == 0 && step.column == MC_ONNX_ALL_COLUMNS)
            return step;
        mc_onnx_fail_mixing(node);
    }
    return (mc_onnx_row_step){0};
}

/* The step that a constant of integers would have, going by its first two inputs. */
static mc_onnx_row_step guess_step(const mc_onnx_node *node, mc_onnx_value constant, mc_onnx_batch place) {
    mc_shape shape = mc_graph_shape(node->graph, constant.id);
    const float *data = mc_graph_data(node->graph, constant.id);
    size_t run = run_length(&shape, place);
    if (!carries_steps(node) || constant.type != MC_ONNX_INTEGER || !data || run >= mc_shape_count(&shape))
        return (mc_onnx_row_step){0};
    float size = data[run] - data[0];
    return (mc_onnx_row_step){fabsf(size) < MC_ONNX_MAX_EXACT ? (int64_t)size : 0, MC_ONNX_ALL_COLUMNS};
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
        mc_onnx_batch place = {true, axis, leader.batch.inner};
        if (elsewhere || shape.dims[axis] != size)
            mc_onnx_fail_mixing(node);
        else if (!own.present)
            values[i] = mc_onnx_narrow(node, values[i], place, guess_step(node, values[i], place));
    }
    leader.batch.axis = rank - from_end;
    return leader.batch;
}

static mc_onnx_row_step combined_step(mc_binary_kind kind, mc_onnx_row_step a, mc_onnx_row_step b) {
    if (!a.size && !b.size)
        return a;
    bool are_plain =
        (!a.size || a.column == MC_ONNX_ALL_COLUMNS) && (!b.size || b.column == MC_ONNX_ALL_COLUMNS);
    bool are_exact = llabs(a.size) < MC_ONNX_MAX_EXACT && llabs(b.size) < MC_ONNX_MAX_EXACT;
    if (!are_plain || !are_exact || (kind != MC_ADD && kind != MC_SUBTRACT))
        return (mc_onnx_row_step){1, MC_ONNX_UNKNOWN_COLUMNS};
    return (mc_onnx_row_step){kind == MC_ADD ? a.size + b.size : a.size - b.size, MC_ONNX_ALL_COLUMNS};
}

mc_onnx_value mc_onnx_combine(const mc_onnx_node *node, mc_binary_kind kind, mc_onnx_value a,
                              mc_onnx_value b) {
    mc_onnx_value pair[] = {a, b};
    a.batch = mc_onnx_align(node, pair, 2);
    mc_onnx_value y = mc_onnx_like(a, mc_graph_binary(node->graph, kind, pair[0].id, pair[1].id));
    y.row_step = combined_step(kind, pair[0].row_step, pair[1].row_step);
    return y;
}

static int dynamic_axes_before(const mc_shape *shape, int end) {
    int count = 0;
    for (int i = 0; i < end; i++)
        count += shape->dims[i] == MC_DYNAMIC;
    return count;
}

/* A reshape keeps the order of the values, so the batch still has as many blocks of them before it. */
static mc_onnx_batch batch_after_reshape(const mc_onnx_node *node, mc_onnx_value x, const mc_shape *to) {
    mc_shape from = mc_onnx_shape(node, x);
    size_t batch = (size_t)node->reader->batch_size;
    size_t blocks = mc_shape_span(&from, 0, x.batch.axis + 1) / (size_t)x.batch.inner;
    int dynamic_before = dynamic_axes_before(&from, x.batch.axis);
    /* Dynamic axes before the batch must keep their product, which is sure only if none lies after it. */
    bool keeps_dynamic_sizes = dynamic_axes_before(&from, from.rank) == dynamic_before &&
                               dynamic_axes_before(to, to->rank) == dynamic_before &&
                               mc_shape_count(&from) == mc_shape_count(to);
    for (int axis = 0; axis < to->rank && blocks && (!dynamic_before || keeps_dynamic_sizes); axis++) {
        size_t before = mc_shape_span(to, 0, axis), through = mc_shape_span(to, 0, axis + 1);
        if (through && to->dims[axis] != MC_DYNAMIC && dynamic_axes_before(to, axis) == dynamic_before &&
            blocks / batch % before == 0 && through % blocks == 0)
            return (mc_onnx_batch){true, axis, (int64_t)(through / blocks)};
    }
    return (mc_onnx_batch){0};
}

/* Turns a shape that the file gives x into the graph's, and returns x with its batch's new place. */
static mc_onnx_value move_batch(const mc_onnx_node *node, mc_onnx_value x, mc_shape *shape) {
    if (!x.batch.present)
        return x;
    x.batch = batch_after_reshape(node, x, shape);
    if (!x.batch.present)
        return mc_onnx_fail_mixing(node);
    shape->dims[x.batch.axis] /= node->reader->batch_size;
    return x;
}

mc_onnx_value mc_onnx_reshape(const mc_onnx_node *node, mc_onnx_value x, mc_shape shape) {
    x = move_batch(node, x, &shape);
    return mc_onnx_like(x, mc_graph_reshape(node->graph, x.id, shape));
}

mc_onnx_value mc_onnx_reshape_to(const mc_onnx_node *node, mc_onnx_value x, mc_sized_shape to) {
    x = move_batch(node, x, &to.shape);
    return mc_onnx_like(x, mc_graph_reshape_to(node->graph, x.id, &to));
}

mc_onnx_value mc_onnx_transpose(const mc_onnx_node *node, mc_onnx_value x, const int *order) {
    mc_onnx_value y = mc_onnx_like(x, mc_graph_transpose(node->graph, x.id, order));
    for (int i = 0; i < mc_onnx_rank(node, y); i++)
        if (order[i] == x.batch.axis)
            y.batch.axis = i;
    return y;
}
