/* Operators that enlarge images: Resize, its forerunner Upsample, and DepthToSpace. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"

#include <math.h>
#include <string.h>

typedef struct {
    int axis;
    int64_t from, to;
    float scale;
} stretch;

static bool text_is(const mc_onnx_node *node, const char *name, const char *fallback, const char *value) {
    return strcmp(mc_onnx_text(node, name, fallback), value) == 0;
}

/* Where in the input an output position lies. */
static float source_of(const mc_onnx_node *node, const stretch *along, float position) {
    const char *mode =
        mc_onnx_text(node, "coordinate_transformation_mode", node->opset < 11 ? "asymmetric" : "half_pixel");
    if (strcmp(mode, "asymmetric") == 0)
        return position / along->scale;
    if (along->to == 1 && strcmp(mode, "half_pixel") != 0)
        return 0;
    if (strcmp(mode, "align_corners") == 0)
        return position * (float)(along->from - 1) / (float)(along->to - 1);
    return (position + 0.5F) / along->scale - 0.5F;
}

static float nearest(const mc_onnx_node *node, const stretch *along, float source) {
    const char *before_opset_11 = along->scale < 1 ? "ceil" : "floor";
    const char *mode =
        mc_onnx_text(node, "nearest_mode", node->opset < 11 ? before_opset_11 : "round_prefer_floor");
    if (strcmp(mode, "floor") == 0)
        return floorf(source);
    if (strcmp(mode, "ceil") == 0)
        return ceilf(source);
    return strcmp(mode, "round_prefer_ceil") == 0 ? floorf(source + 0.5F) : ceilf(source - 0.5F);
}

static mc_value resize_axis(const mc_onnx_node *node, mc_value x, const stretch *along) {
    mc_graph *graph = node->graph;
    bool linear = text_is(node, "mode", "nearest", "linear");
    float *sources = mc_onnx_new_values(node, (size_t)along->to);
    if (!sources)
        return MC_NO_VALUE;
    float last = (float)(along->from - 1);
    for (int64_t i = 0; i < along->to; i++) {
        float source = source_of(node, along, (float)i);
        sources[i] = fminf(fmaxf(linear ? source : nearest(node, along, source), 0), last);
    }
    mc_value source = mc_graph_adopt(graph, MC_SHAPE(along->to), sources);
    mc_value below = mc_onnx_apply(graph, MC_FLOOR, source);
    mc_value low = mc_graph_gather(graph, x, below, along->axis);
    if (!linear)
        return low;
    mc_value above =
        mc_onnx_with_scalar(graph, MC_MINIMUM, mc_onnx_with_scalar(graph, MC_ADD, below, 1), last);
    mc_value rise = mc_graph_binary(graph, MC_SUBTRACT, mc_graph_gather(graph, x, above, along->axis), low);
    mc_shape column = MC_SHAPE(along->to);
    while (column.rank < mc_graph_shape(graph, x).rank - along->axis)
        column.dims[column.rank++] = 1;
    mc_value share = mc_graph_reshape(graph, mc_graph_binary(graph, MC_SUBTRACT, source, below), column);
    return mc_graph_binary(graph, MC_ADD, low, mc_graph_binary(graph, MC_MULTIPLY, rise, share));
}

/* The scales or, failing those, the sizes that the node is given. */
static const float *read_targets(const mc_onnx_node *node, size_t *count, bool *are_sizes) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, "scales");
    *are_sizes = !attribute && mc_onnx_input(node, 3).id;
    *count = attribute ? attribute->n_floats : 0;
    return attribute ? attribute->floats
                     : mc_onnx_constant_input(node,
                                              *are_sizes         ? 3
                                              : node->opset < 11 ? 1
                                                                 : 2,
                                              count);
}

mc_onnx_value mc_onnx_op_resize(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_shape shape = mc_onnx_shape(node, x);
    mc_onnx_list axes = mc_onnx_integers(node, "axes", MC_ONNX_NO_INPUT);
    size_t count;
    bool are_sizes;
    const float *targets = read_targets(node, &count, &are_sizes);
    if (x.type != MC_ONNX_REAL && text_is(node, "mode", "nearest", "linear"))
        return mc_onnx_fail(node, MC_UNSUPPORTED,
                            "linear resizing is not supported on integers; cast them to float first");
    if (count != (size_t)(axes.given ? axes.count : shape.rank))
        return mc_onnx_fail(node, MC_INVALID, "%s needs a scale or a size for each axis", node->row->name);
    mc_onnx_axes(node, &axes, shape.rank);
    for (size_t i = 0; i < count && !mc_onnx_failed(node); i++) {
        stretch along = {.axis = mc_onnx_axis(node, axes.given ? axes.at[i] : (int64_t)i, shape.rank)};
        along.from = shape.dims[along.axis];
        if (!are_sizes && targets[i] == 1)
            continue;
        if (along.from == MC_OPEN)
            return mc_onnx_fail_open(node);
        along.scale = are_sizes ? targets[i] / (float)along.from : targets[i];
        along.to = mc_onnx_to_integer(node, are_sizes ? targets[i] : (float)along.from * targets[i]);
        if (along.from < 1 || along.to < 1 || along.to >= MC_ONNX_MAX_EXACT)
            return mc_onnx_fail(node, MC_INVALID, "axis %d can't be resized by %g", along.axis, along.scale);
        if (along.scale == 1)
            continue;
        mc_onnx_work_along(node, x, 1U << along.axis);
        x = mc_onnx_like(x, resize_axis(node, x.id, &along));
    }
    return x;
}

mc_onnx_value mc_onnx_op_depth_to_space(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    mc_shape shape = mc_onnx_shape(node, x);
    int64_t block = mc_onnx_int(node, "blocksize", 0);
    if (mc_shape_is_open(&shape))
        return mc_onnx_fail_open(node);
    if (shape.rank != 4 || block < 1 || block > shape.dims[1] || shape.dims[1] % (block * block))
        return mc_onnx_fail(node, MC_INVALID, "'blocksize' does not fit the shape %s",
                            mc_shape_format(&shape).text);
    int64_t n = shape.dims[0], channels = shape.dims[1] / (block * block), height = shape.dims[2],
            width = shape.dims[3];
    if (text_is(node, "mode", "DCR", "DCR"))
        x = mc_onnx_transpose(node,
                              mc_onnx_reshape(node, x, MC_SHAPE(n, block, block, channels, height, width)),
                              (int[]){0, 3, 4, 1, 5, 2});
    else
        x = mc_onnx_transpose(node,
                              mc_onnx_reshape(node, x, MC_SHAPE(n, channels, block, block, height, width)),
                              (int[]){0, 1, 4, 2, 5, 3});
    return mc_onnx_reshape(node, x, MC_SHAPE(n, channels, height * block, width * block));
}
