/* With a stride of s, the outputs at positions p, p + s, p + 2 s... all use the taps p, p + s, p + 2 s...,
 * and so each such phase is a plain convolution of the input. One convolution with a set of filters for each
 * phase computes them all, and depth-to-space interleaves them. No zeros are put between the input's
 * positions. */
#include "core/lowerings/conv_transpose.h"

#include <stdlib.h>

#include "core/base/sizes.h"

enum { MAX_TAPS = 1 << 20, MAX_PADDING = 1 << 24 };

typedef struct {
    int axes;
    mc_window given;
    mc_window plain;  /* of the convolution */
    mc_blocks phases; /* and how to crop the result */
    size_t taps, phase_count;
} lowering;

static int64_t at_least_zero(int64_t value) {
    return value > 0 ? value : 0;
}

/* The convolution's position q holds the outputs from q * stride on. It is padded to reach those that the
 * crop leaves. */
static void plan_axis(lowering *own, int axis) {
    const mc_window *given = &own->given;
    int64_t stride = given->stride[axis], reach = (given->size[axis] - 1) * given->dilation[axis];
    int64_t plain_reach = reach / stride,
            last_kept = reach - given->after[axis]; /* past the last input's first */
    own->plain.stride[axis] = 1;
    own->plain.dilation[axis] = stride == 1 ? given->dilation[axis] : 1;
    own->plain.size[axis] = plain_reach / own->plain.dilation[axis] + 1;
    own->plain.before[axis] = at_least_zero(plain_reach - given->before[axis] / stride);
    own->plain.after[axis] = at_least_zero(last_kept) / stride;
    own->phases.size[axis] = stride;
    own->phases.crop_before[axis] = given->before[axis] - (plain_reach - own->plain.before[axis]) * stride;
    own->phases.crop_after[axis] = (own->plain.after[axis] + 1) * stride - 1 - last_kept;
    own->taps = mc_size_mul(own->taps, (size_t)own->plain.size[axis]);
    own->phase_count = mc_size_mul(own->phase_count, (size_t)stride);
}

/* The given tap that a tap of the convolution is in a phase, or `none`. All count with the last axis fastest.
 */
static int64_t find_tap(const lowering *own, int64_t tap, int64_t phase, int64_t none) {
    int64_t found = 0, place = 1;
    for (int axis = own->axes - 1; axis >= 0; axis--) {
        int64_t size = own->plain.size[axis], stride = own->given.stride[axis];
        int64_t mirrored = size - 1 - tap % size, dilation = own->given.dilation[axis];
        int64_t offset = mirrored * own->plain.dilation[axis] * stride + phase % stride;
        if (offset % dilation || offset / dilation >= own->given.size[axis])
            return none;
        found += offset / dilation * place;
        place *= own->given.size[axis];
        tap /= size;
        phase /= stride;
    }
    return found;
}

/* [window..., channels, filters] to [plain window..., channels, groups * phases * filters of a group] */
static mc_value spread_weights(mc_graph *graph, const lowering *own, mc_value weights, int64_t groups) {
    mc_shape shape = mc_graph_shape(graph, weights);
    int64_t given_taps = (int64_t)mc_shape_span(&shape, 0, own->axes), phases = (int64_t)own->phase_count;
    float *sources = malloc(own->taps * own->phase_count * sizeof *sources);
    if (!sources)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (int64_t i = 0; i < (int64_t)own->taps * phases; i++)
        sources[i] = (float)find_tap(own, i / phases, i % phases, given_taps);
    mc_value ids = mc_graph_adopt(graph, MC_SHAPE((int64_t)own->taps, phases), sources);

    int64_t *filters = &shape.dims[own->axes + 1];
    weights = mc_graph_reshape(graph, weights,
                               MC_SHAPE(given_taps, shape.dims[own->axes], groups, *filters / groups));
    weights = mc_graph_gather(graph, mc_graph_pad(graph, weights, 0, 0, 1, 0), ids, 0);
    weights = mc_graph_transpose(graph, weights, (int[]){0, 2, 3, 1, 4});
    for (int axis = 0; axis < own->axes; axis++)
        shape.dims[axis] = own->plain.size[axis];
    *filters *= phases;
    return mc_graph_reshape(graph, weights, shape);
}

/* Reorders the channels from [groups, phases, filters] to [phases, groups, filters]. */
static mc_value put_phases_first(mc_graph *graph, mc_value y, int64_t groups, int64_t phases) {
    if (!y || groups == 1 || phases == 1)
        return y;
    mc_shape shape = mc_graph_shape(graph, y), split = shape;
    int last = shape.rank - 1, order[] = {0, 1, 2, 3, 4, 5, 6};
    split.dims[last] = groups;
    split.dims[split.rank++] = phases;
    split.dims[split.rank++] = shape.dims[last] / groups / phases;
    order[last] = last + 1;
    order[last + 1] = last;
    return mc_graph_reshape(graph, mc_graph_transpose(graph, mc_graph_reshape(graph, y, split), order),
                            shape);
}

static bool within(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most;
}

mc_value mc_graph_conv_transpose(mc_graph *graph, mc_value x, mc_value weights, mc_window window,
                                 int64_t groups) {
    mc_shape kernel = mc_graph_shape(graph, weights);
    lowering own = {.axes = kernel.rank - 2, .given = window, .taps = 1, .phase_count = 1};
    if (!mc_graph_data(graph, weights) || !within(own.axes, 1, MC_SPATIAL_AXES) || groups < 1 ||
        kernel.dims[kernel.rank - 1] % groups)
        return mc_graph_fail(graph, MC_INVALID, "its weights must be a constant of 1-D, 2-D or 3-D filters");
    bool rearranges = false;
    for (int axis = 0; axis < own.axes; axis++) {
        own.given.size[axis] = kernel.dims[axis];
        if (!within(kernel.dims[axis], 1, MAX_TAPS) || !within(window.stride[axis], 1, MAX_TAPS) ||
            !within(window.dilation[axis], 1, MAX_TAPS) || !within(window.before[axis], 0, MAX_PADDING) ||
            !within(window.after[axis], -MAX_PADDING, MAX_PADDING))
            return mc_graph_fail(graph, MC_INVALID,
                                 "its window's size, stride, dilation or padding is out of range");
        plan_axis(&own, axis);
        rearranges |= window.stride[axis] > 1 || own.phases.crop_before[axis] || own.phases.crop_after[axis];
    }
    if (mc_size_mul(own.taps, own.phase_count) > MAX_TAPS)
        return mc_graph_fail(graph, MC_TOO_LARGE, "its window spans more than %d positions", MAX_TAPS);
    mc_value y = mc_graph_conv(graph, x, spread_weights(graph, &own, weights, groups), own.plain, groups);
    y = put_phases_first(graph, y, groups, (int64_t)own.phase_count);
    return rearranges ? mc_graph_depth_to_space(graph, y, own.phases) : y;
}
