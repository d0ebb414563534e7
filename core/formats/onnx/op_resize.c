/* Operators that enlarge images: Resize, its forerunner Upsample, and DepthToSpace. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"

#include <string.h>

static bool text_is(const mc_onnx_node *node, const char *name, const char *fallback, const char *value) {
    return strcmp(mc_onnx_text(node, name, fallback), value) == 0;
}

static mc_resize_coordinates read_coordinates(const mc_onnx_node *node) {
    const char *mode =
        mc_onnx_text(node, "coordinate_transformation_mode", node->opset < 11 ? "asymmetric" : "half_pixel");
    if (strcmp(mode, "asymmetric") == 0)
        return MC_RESIZE_ASYMMETRIC;
    if (strcmp(mode, "align_corners") == 0)
        return MC_RESIZE_ALIGN_CORNERS;
    return strcmp(mode, "half_pixel") == 0 ? MC_RESIZE_HALF_PIXEL : MC_RESIZE_PYTORCH_HALF_PIXEL;
}

static mc_interpolation read_method(const mc_onnx_node *node, bool shrinks) {
    if (text_is(node, "mode", "nearest", "linear"))
        return MC_RESIZE_LINEAR;
    if (text_is(node, "mode", "nearest", "cubic"))
        return MC_RESIZE_CUBIC;
    const char *before_opset_11 = shrinks ? "ceil" : "floor";
    const char *mode =
        mc_onnx_text(node, "nearest_mode", node->opset < 11 ? before_opset_11 : "round_prefer_floor");
    if (strcmp(mode, "floor") == 0)
        return MC_RESIZE_FLOOR;
    if (strcmp(mode, "ceil") == 0)
        return MC_RESIZE_CEIL;
    return strcmp(mode, "round_prefer_ceil") == 0 ? MC_RESIZE_ROUND_UP : MC_RESIZE_ROUND_DOWN;
}

enum { SIZES = 3 };

/* Where the node has its scales or, failing those, its sizes. */
typedef struct {
    const Onnx__Attribute *attribute;
    size_t input, count;
} targets;

static targets find_targets(const mc_onnx_node *node) {
    targets found = {.attribute = mc_onnx_attribute(node, "scales"), .input = node->opset < 11 ? 1 : 2};
    if (!found.attribute && mc_onnx_input(node, SIZES).id)
        found.input = SIZES;
    found.count = found.attribute ? found.attribute->n_floats : mc_onnx_entry_count(node, found.input);
    return found;
}

static mc_onnx_value resize_axis(const mc_onnx_node *node, mc_onnx_value x, int axis, targets given,
                                 size_t index) {
    mc_graph *graph = node->graph;
    mc_value target = given.attribute ? mc_graph_scalar(graph, given.attribute->floats[index])
                                      : mc_onnx_size_entry(node, given.input, index);
    const float *known = mc_graph_data(graph, target);
    mc_value size = mc_onnx_size(node, x, axis);
    mc_resize how = {.coordinates = read_coordinates(node),
                     .cubic_slope = mc_onnx_float(node, "cubic_coeff_a", -0.75F),
                     .excludes_outside = mc_onnx_int(node, "exclude_outside", 0)};
    if (given.input == SIZES) {
        const float *change = mc_graph_data(graph, mc_graph_binary(graph, MC_SUBTRACT, target, size));
        if (change && *change == 0)
            return x;
        how.length = target;
    } else if (!known) { /* before opset 11, PyTorch gives a size as its ratio to the input's */
        mc_value length =
            mc_graph_with_scalar(graph, MC_ADD, mc_graph_binary(graph, MC_MULTIPLY, size, target), 1e-3F);
        how.length = mc_graph_apply(graph, MC_FLOOR, length);
    } else if (*known == 1) {
        return x;
    } else {
        how.scale = *known;
    }
    how.method = read_method(node, how.scale > 0 && how.scale < 1);
    mc_onnx_work_along(node, x, 1U << axis);
    return mc_onnx_like(x, mc_graph_resize(graph, x.id, axis, how));
}

mc_onnx_value mc_onnx_op_resize(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    int rank = mc_onnx_rank(node, x);
    mc_onnx_list axes = mc_onnx_integers(node, "axes", MC_ONNX_NO_INPUT);
    targets given = find_targets(node);
    if (x.type != MC_ONNX_REAL && !text_is(node, "mode", "nearest", "nearest"))
        return mc_onnx_fail(node, MC_UNSUPPORTED,
                            "interpolation is not supported on integers; cast them to float first");
    if (given.count != (size_t)(axes.given ? axes.count : rank))
        return mc_onnx_fail(node, MC_INVALID, "%s needs a scale or a size for each axis", node->row->name);
    mc_onnx_axes(node, &axes, rank);
    /* The last axis moves the smallest pieces, so it goes first, while there are few of them. */
    for (size_t i = given.count; i-- > 0 && !mc_onnx_failed(node);)
        x = resize_axis(node, x, mc_onnx_axis(node, axes.given ? axes.at[i] : (int64_t)i, rank), given, i);
    return x;
}

mc_onnx_value mc_onnx_op_depth_to_space(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    mc_shape shape = mc_graph_shape(graph, x.id);
    int64_t block = mc_onnx_int(node, "blocksize", 0), channels = shape.dims[1];
    if (shape.rank != 4 || block < 1 || block > channels || channels % (block * block))
        return mc_onnx_fail(node, MC_INVALID, "'blocksize' does not fit the shape %s",
                            mc_shape_format(&shape).text);
    mc_onnx_work_along(node, x, mc_onnx_axes_from(1, shape.rank));
    mc_value y = mc_graph_move_axis(graph, x.id, 1, -1);
    if (text_is(node, "mode", "DCR", "CRD")) { /* the block is the faster part of the channel's number */
        mc_shape pixels = mc_graph_shape(graph, y);
        y = mc_graph_reshape(graph, y,
                             MC_SHAPE(pixels.dims[0], pixels.dims[1], pixels.dims[2],
                                      channels / (block * block), block * block));
        y = mc_graph_reshape(graph, mc_graph_move_axis(graph, y, -1, -2), pixels);
    }
    y = mc_graph_depth_to_space(graph, y, (mc_blocks){.size = {block, block}});
    return mc_onnx_like(x, mc_graph_move_axis(graph, y, -1, 1));
}
