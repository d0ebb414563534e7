#include "core/formats/onnx/sizes.h"

#include "core/formats/onnx/batch.h"

mc_value mc_onnx_size(const mc_onnx_node *node, mc_onnx_value x, int axis) {
    int64_t size = mc_onnx_shape(node, x).dims[axis];
    if (size != MC_DYNAMIC)
        return mc_graph_scalar(node->graph, (float)size);
    return mc_graph_size(node->graph, x.id ? x.id : x.noise.like, axis);
}

mc_value mc_onnx_span(const mc_onnx_node *node, mc_onnx_value x, int first, int end) {
    mc_value product = mc_graph_scalar(node->graph, 1);
    for (int axis = first; axis < end; axis++)
        product = mc_graph_binary(node->graph, MC_MULTIPLY, product, mc_onnx_size(node, x, axis));
    return product;
}

bool mc_onnx_has_dynamic_sizes(const mc_onnx_node *node, size_t input) {
    return mc_graph_is_size_tensor(node->graph, mc_onnx_input(node, input).id);
}

size_t mc_onnx_entry_count(const mc_onnx_node *node, size_t input) {
    mc_value list = mc_onnx_input(node, input).id;
    mc_shape shape = mc_graph_shape(node->graph, list);
    return list ? mc_shape_count(&shape) : 0;
}

mc_value mc_onnx_size_entry(const mc_onnx_node *node, size_t input, size_t index) {
    mc_graph *graph = node->graph;
    size_t count = mc_onnx_entry_count(node, input);
    if (!mc_onnx_has_dynamic_sizes(node, input) && !mc_onnx_constant_input(node, input, &count))
        return MC_NO_VALUE;
    mc_value list = mc_graph_reshape(graph, node->inputs[input].id, MC_SHAPE((int64_t)count));
    return mc_graph_gather(graph, list, mc_graph_scalar(graph, (float)index), 0);
}

static int64_t checked_size(const mc_onnx_node *node, float size) {
    if (size >= -1 && size < MC_ONNX_MAX_EXACT)
        return (int64_t)size;
    mc_graph_fail(node->graph, MC_INVALID, "an axis can't have the size %g; the limit is %d", size,
                  MC_ONNX_MAX_EXACT - 1);
    return 1;
}

void mc_onnx_set_size(const mc_onnx_node *node, mc_sized_shape *shape, int axis, mc_value size) {
    const float *known = mc_graph_data(node->graph, size);
    shape->shape.dims[axis] = known ? checked_size(node, *known) : MC_DYNAMIC;
    shape->dynamic[axis] = known ? MC_NO_VALUE : size;
}

mc_sized_shape mc_onnx_read_shape(const mc_onnx_node *node, size_t input) {
    mc_sized_shape read = {0};
    size_t count = mc_onnx_entry_count(node, input);
    const float *sizes =
        mc_onnx_has_dynamic_sizes(node, input) ? NULL : mc_onnx_constant_input(node, input, &count);
    if (mc_onnx_input(node, input).type != MC_ONNX_INTEGER)
        mc_graph_fail(node->graph, MC_INVALID, "a shape must be made of integers");
    if (count > MC_MAX_RANK)
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "a shape has %zu axes; the limit is %d", count,
                      MC_MAX_RANK);
    for (size_t i = 0; i < count && !mc_onnx_failed(node); i++) {
        if (sizes)
            read.shape.dims[i] = checked_size(node, sizes[i]);
        else
            mc_onnx_set_size(node, &read, (int)i, mc_onnx_size_entry(node, input, i));
        read.shape.rank++;
    }
    return read;
}

mc_onnx_value mc_onnx_fail_dynamic(const mc_onnx_node *node) {
    return mc_onnx_fail(node, MC_UNSUPPORTED,
                        "%s depends on the size of a dynamic axis; export the model with that size fixed",
                        node->proto->op_type);
}
