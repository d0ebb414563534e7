#include "core/ops/window.h"

#include <inttypes.h>

#include "core/base/sizes.h"

/* Along one axis: how many positions the window takes, and the padding at both ends. */
typedef struct {
    int64_t out, before, after;
} placement;

/* From the first tap to the last. */
static int64_t reach(const mc_window *window, int axis) {
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

/* "Same" padding gives ceil(length / stride) positions. An odd amount has its extra step at one end. */
static placement place_same(const mc_window *window, int axis, int64_t length) {
    int64_t stride = window->stride[axis], out = (length + stride - 1) / stride;
    int64_t total = (out - 1) * stride + reach(window, axis) - length;
    if (total < 0)
        total = 0;
    int64_t before = window->padding == MC_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    return (placement){out, before, total - before};
}

/* size_rules.c has the same count as a formula. */
static placement place(const mc_window *window, int axis, int64_t length) {
    if (window->padding != MC_PAD_EXPLICIT)
        return place_same(window, axis, length);
    placement placed = {0, window->before[axis], window->after[axis]};
    int64_t stride = window->stride[axis];
    int64_t travel = length + placed.before + placed.after - reach(window, axis);
    if (window->ceil_mode)
        travel += stride - 1;
    if (travel >= 0)
        placed.out = travel / stride + 1;
    if (window->ceil_mode && (placed.out - 1) * stride >= length + placed.before)
        placed.out--; /* a window may not start in the padding at the end */
    return placed;
}

static bool within(int64_t value, int64_t least) {
    return value >= least && value <= 1 << 24;
}

mc_status mc_window_infer(const mc_window *window, const mc_shape *x, mc_shape *out, mc_error *error) {
    if (x->rank < 3 || x->rank > MC_SPATIAL_AXES + 2)
        return mc_fail(error, MC_UNSUPPORTED, "a window slides over one to three axes, but the input is %s",
                       mc_shape_format(x).text);
    size_t padded = mc_shape_span(x, x->rank - 1, x->rank);
    for (int axis = 0; axis < x->rank - 2; axis++) {
        if (!within(window->size[axis], 1) || !within(window->stride[axis], 1) ||
            !within(window->dilation[axis], 1) || !within(window->before[axis], 0) ||
            !within(window->after[axis], 0))
            return mc_fail(error, MC_INVALID,
                           "its window's size, stride, dilation or padding is out of range");
        int64_t length = x->dims[axis + 1];
        if (length == MC_DYNAMIC)
            continue;
        placement placed = place(window, axis, length);
        if (placed.out < 1)
            return mc_fail(error, MC_INVALID,
                           "its window spans %" PRId64 " steps, but only %" PRId64 " reach it",
                           reach(window, axis), length);
        out->dims[axis + 1] = placed.out;
        padded = mc_size_mul(padded, (size_t)(length + placed.before + placed.after));
    }
    if (padded > MC_MAX_TENSOR_VALUES)
        return mc_fail(error, MC_TOO_LARGE, "its padded input is past the limit of %zu values",
                       MC_MAX_TENSOR_VALUES);
    return MC_OK;
}

mc_geometry mc_tiling_geometry(size_t in_height, size_t in_width, size_t height, size_t width,
                               size_t channels) {
    return (mc_geometry){.in = {1, in_height, in_width},
                         .out = {1, in_height / height, in_width / width},
                         .size = {1, height, width},
                         .stride = {1, height, width},
                         .dilation = {1, 1, 1},
                         .channels = channels};
}

mc_geometry mc_window_geometry(const mc_call *call) {
    const mc_window *window = &call->node->as.filter.window;
    const mc_shape *x = call->in[0].shape;
    mc_geometry geometry = mc_tiling_geometry(1, 1, 1, 1, mc_last_size(x));
    int axes = x->rank - 2;
    for (int axis = 0, to = MC_SPATIAL_AXES - axes; axis < axes; axis++, to++) {
        placement placed = place(window, axis, x->dims[axis + 1]);
        geometry.in[to] = (size_t)x->dims[axis + 1];
        geometry.out[to] = (size_t)placed.out;
        geometry.size[to] = (size_t)window->size[axis];
        geometry.stride[to] = (size_t)window->stride[axis];
        geometry.dilation[to] = (size_t)window->dilation[axis];
        geometry.before[to] = (size_t)placed.before;
        geometry.after[to] = (size_t)placed.after;
    }
    return geometry;
}
