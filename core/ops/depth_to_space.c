/* Spreads each position's channels over a block of positions, and crops the result. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/ops/op.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    const mc_blocks *blocks = &node->as.blocks;
    if (out->rank < 3 || out->rank > MC_SPATIAL_AXES + 2)
        return mc_fail(error, MC_UNSUPPORTED, "the shape %s is no sequence, image or volume",
                       mc_shape_format(in[0]).text);
    int64_t *channels = &out->dims[out->rank - 1];
    for (int axis = 0; axis < out->rank - 2; axis++) {
        if (blocks->size[axis] < 1 || *channels < 1 || *channels % blocks->size[axis])
            return mc_fail(error, MC_INVALID, "its blocks don't divide the channels of the shape %s",
                           mc_shape_format(in[0]).text);
        *channels /= blocks->size[axis];
        int64_t *length = &out->dims[axis + 1];
        if (*length == MC_DYNAMIC)
            continue;
        *length = *length * blocks->size[axis] - blocks->crop_before[axis] - blocks->crop_after[axis];
        if (*length < 1)
            return mc_fail(error, MC_INVALID, "its padding leaves nothing of the result");
    }
    return MC_OK;
}

/* With the spatial axes counted as in mc_geometry. */
typedef struct {
    size_t in[MC_SPATIAL_AXES], out[MC_SPATIAL_AXES], block[MC_SPATIAL_AXES], crop[MC_SPATIAL_AXES];
} layout;

static layout describe(const mc_call *call) {
    layout own = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0}};
    int axes = call->shape->rank - 2;
    for (int axis = 0, to = MC_SPATIAL_AXES - axes; axis < axes; axis++, to++) {
        own.in[to] = (size_t)call->in[0].shape->dims[axis + 1];
        own.out[to] = (size_t)call->shape->dims[axis + 1];
        own.block[to] = (size_t)call->node->as.blocks.size[axis];
        own.crop[to] = (size_t)call->node->as.blocks.crop_before[axis];
    }
    return own;
}

/* One line of a block is `piece` neighbouring floats, and the next block's are `step` further on. Copies
 * `count` floats of these lines put end to end, after the first `skip`. */
static void copy_line(const float *from, size_t piece, size_t step, size_t skip, size_t count, float *to) {
    from += skip / piece * step;
    for (skip %= piece; count; skip = 0, from += step) {
        size_t length = mc_size_min(piece - skip, count);
        memcpy(to, from + skip, length * sizeof(float));
        to += length;
        count -= length;
    }
}

static mc_status run(const mc_call *call) {
    layout own = describe(call);
    size_t channels = mc_last_size(call->shape), step = mc_last_size(call->in[0].shape);
    size_t piece = own.block[MC_WIDTH] * channels, line_floats = own.out[MC_WIDTH] * channels;
    mc_strides in = mc_strides_of(own.in, step);
    float *out = call->out;
    for (size_t image = 0; image < mc_count_images(call); image++) {
        for (size_t z = own.crop[MC_DEPTH]; z < own.crop[MC_DEPTH] + own.out[MC_DEPTH]; z++) {
            for (size_t y = own.crop[MC_HEIGHT]; y < own.crop[MC_HEIGHT] + own.out[MC_HEIGHT]; y++) {
                size_t source =
                    mc_strides_offset(&in, image, z / own.block[MC_DEPTH], y / own.block[MC_HEIGHT]);
                size_t line_in_block =
                    z % own.block[MC_DEPTH] * own.block[MC_HEIGHT] + y % own.block[MC_HEIGHT];
                copy_line(call->in[0].data + source + line_in_block * piece, piece, step,
                          own.crop[MC_WIDTH] * channels, line_floats, out);
                out += line_floats;
            }
        }
    }
    return MC_OK;
}

const mc_op mc_op_depth_to_space = {.name = "depth to space", .infer = infer, .run = run};

mc_value mc_graph_depth_to_space(mc_graph *graph, mc_value x, mc_blocks blocks) {
    return mc_graph_add(graph, (mc_node){.op = &mc_op_depth_to_space, .inputs = {x}, .as.blocks = blocks});
}
