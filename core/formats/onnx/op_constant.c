/* Operators that make constants, from attributes or from shapes. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"
#include "core/formats/onnx/tensor.h"
#include "core/lowerings/dynamic_axes.h"

#include <math.h>

static mc_onnx_value integers(mc_value id) {
    return (mc_onnx_value){.id = id, .type = MC_ONNX_INTEGER};
}

mc_onnx_value mc_onnx_op_constant(mc_onnx_node *node) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, "value");
    if (attribute && attribute->t)
        return mc_onnx_copy_tensor(node->reader->import, attribute->t);
    if (mc_onnx_attribute(node, "value_float"))
        return (mc_onnx_value){.id = mc_graph_scalar(node->graph, mc_onnx_float(node, "value_float", 0))};
    if ((attribute = mc_onnx_attribute(node, "value_int")))
        return integers(mc_graph_scalar(node->graph, (float)attribute->i));

    Onnx__Tensor list = ONNX__TENSOR__INIT;
    const Onnx__Attribute *floats = mc_onnx_attribute(node, "value_floats");
    attribute = floats ? floats : mc_onnx_attribute(node, "value_ints");
    if (!attribute)
        return mc_onnx_fail(node, MC_INVALID, "Constant has no value");
    list.data_type = floats ? MC_ONNX_FLOAT32 : MC_ONNX_INT64;
    list.float_data = attribute->floats;
    list.n_float_data = attribute->n_floats;
    list.int64_data = attribute->ints;
    list.n_int64_data = attribute->n_ints;
    list.n_dims = 1;
    list.dims = &(int64_t){(int64_t)(floats ? attribute->n_floats : attribute->n_ints)};
    return mc_onnx_copy_tensor(node->reader->import, &list);
}

mc_onnx_value mc_onnx_op_constant_of_shape(mc_onnx_node *node) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, "value");
    mc_onnx_value fill = attribute && attribute->t ? mc_onnx_copy_tensor(node->reader->import, attribute->t)
                                                   : (mc_onnx_value){.id = mc_graph_scalar(node->graph, 0)};
    return mc_onnx_expand(node, mc_onnx_reshape(node, fill, (mc_shape){0}), 0);
}

mc_onnx_value mc_onnx_op_shape(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_shape shape = mc_onnx_shape(node, node->inputs[0]);
    mc_value all = MC_NO_VALUE;
    if (mc_shape_is_dynamic(&shape)) {
        mc_value sizes[MC_MAX_RANK];
        for (int i = 0; i < shape.rank; i++)
            sizes[i] = mc_graph_reshape(graph, mc_onnx_size(node, node->inputs[0], i), MC_SHAPE(1));
        all = mc_graph_concat(graph, sizes, (size_t)shape.rank, 0);
    } else {
        float sizes[MC_MAX_RANK];
        for (int i = 0; i < shape.rank; i++)
            sizes[i] = (float)shape.dims[i];
        all = mc_graph_constant(graph, MC_SHAPE(shape.rank), sizes);
    }
    return integers(
        mc_graph_slice(graph, all, 0, mc_onnx_int(node, "start", 0), mc_onnx_int(node, "end", INT64_MAX), 1));
}

mc_onnx_value mc_onnx_op_size(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    return integers(mc_onnx_span(node, x, 0, mc_onnx_rank(node, x)));
}

mc_onnx_value mc_onnx_op_range(mc_onnx_node *node) {
    mc_value first = mc_onnx_size_entry(node, 0, 0), limit = mc_onnx_size_entry(node, 1, 0);
    return mc_onnx_like(node->inputs[0], mc_graph_range_between(node->graph, first, limit,
                                                                mc_onnx_number(node, "delta", 2, 1)));
}

mc_value mc_onnx_positions(const mc_onnx_node *node, mc_onnx_value x, int axis) {
    return mc_graph_range(node->graph, mc_graph_size(node->graph, x.id, mc_onnx_working_axis(node, x, axis)));
}

/* For each row of the matrices in x, the column of the diagonal `k` places above the main one: [rows, 1]. */
static mc_value diagonal_columns(const mc_onnx_node *node, mc_onnx_value x, float k) {
    mc_graph *graph = node->graph;
    mc_value rows = mc_onnx_positions(node, x, -2);
    rows = mc_graph_reshape(graph, rows, MC_SHAPE(mc_graph_shape(graph, rows).dims[0], 1));
    return mc_graph_with_scalar(graph, MC_ADD, rows, k);
}

mc_onnx_value mc_onnx_op_eye_like(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0],
                  y = {.type = x.type, .element = (int)mc_onnx_int(node, "dtype", x.element)};
    if (mc_onnx_rank(node, x) != 2 || (y.element && !mc_onnx_element_type(y.element, &y.type)))
        return mc_onnx_fail(node, MC_UNSUPPORTED, "EyeLike makes only matrices of numbers");
    mc_value diagonal = diagonal_columns(node, x, (float)mc_onnx_int(node, "k", 0));
    return mc_onnx_like(y, mc_graph_binary(node->graph, MC_EQUAL, mc_onnx_positions(node, x, -1), diagonal));
}

mc_onnx_value mc_onnx_op_trilu(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_value diagonal = diagonal_columns(node, x, mc_onnx_number(node, "k", 1, 0));
    mc_value columns = mc_onnx_positions(node, x, -1);
    mc_value cleared = mc_onnx_int(node, "upper", 1) ? mc_graph_binary(graph, MC_LESS, columns, diagonal)
                                                     : mc_graph_binary(graph, MC_LESS, diagonal, columns);
    return mc_onnx_like(
        x, mc_graph_binary(graph, MC_GATE, x.id, mc_graph_with_scalar(graph, MC_EQUAL, cleared, 0)));
}
