#include "core/ops/winograd.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/kernels/costs.h"

enum {
    FEWEST_CHANNELS = 8,
    /* Transformed weights are 16/9 as many in two dimensions. Past this they are made as they are needed,
     * since such layers have most of a network's weights, and reading more of them costs most of what it
     * saves. */
    MOST_STORED_FLOATS = 1024 * 1024,
    CACHED_FLOATS = 128 * 1024, /* stay in L2 */
};

int mc_winograd_axes(const mc_node *node, size_t channels) {
    if (channels < FEWEST_CHANNELS)
        return 0;
    const mc_window *window = &node->as.filter.window;
    int axes = 0;
    for (int axis = 0; axis < node->shape.rank - 2; axis++) {
        if (window->stride[axis] != 1 || window->dilation[axis] != 1)
            return 0;
        if (window->size[axis] == 3)
            axes++;
        else if (window->size[axis] != 1 || axes)
            return 0;
    }
    /* The kernel pools over the axes that it transforms. */
    return node->as.filter.pooled && axes != node->shape.rank - 2 ? 0 : axes;
}

static size_t transformed_floats(const mc_winograd *method, size_t filters) {
    return mc_winograd_points(method->axes) * method->channels * filters;
}

/* The method for a convolution with these weights. It has no axes if it does not apply. */
static mc_winograd describe(const mc_node *node, const mc_weights *weights) {
    mc_winograd method = {.channels = weights->depth,
                          .pooled = node->as.filter.pooled,
                          .upsamples = node->as.filter.upsamples,
                          .weights = weights[1].panels};
    for (int axis = 0; axis < node->shape.rank - 2; axis++)
        method.channels /= (size_t)node->as.filter.window.size[axis];
    method.axes = mc_winograd_axes(node, method.channels);
    /* Few patches stay in L1 from one step to the next. More are needed to pay for fetching the weights, or
     * for transforming them. */
    method.streams = transformed_floats(&method, weights->columns) > CACHED_FLOATS;
    method.patches = MC_PATCH_GROUP;
    if (method.streams)
        method.patches *= method.weights || method.axes == MC_SPATIAL_AXES ? 4 : 8;
    return method;
}

mc_status mc_winograd_pack(const mc_node *node, const mc_kernels *kernels, mc_weights *weights,
                           mc_error *error) {
    mc_winograd method = describe(node, weights);
    size_t floats = transformed_floats(&method, mc_round_up(weights->columns, 2 * kernels->lanes));
    if (!method.axes || floats > MOST_STORED_FLOATS)
        return MC_OK;
    weights[1].panels = mc_alloc_filled(floats * sizeof(float));
    if (!weights[1].panels)
        return mc_fail_memory(error);
    weights[1].depth = mc_winograd_points(method.axes) * method.channels;
    weights[1].columns = floats / weights[1].depth;
    kernels->winograd_weights(weights, &method, weights[1].panels);
    return MC_OK;
}

float mc_winograd_cycles(const mc_call *call, const mc_geometry *window) {
    mc_winograd method = describe(call->node, call->weights);
    if (!method.axes)
        return INFINITY;
    size_t patches = 1;
    for (int axis = 0; axis < MC_SPATIAL_AXES; axis++)
        patches *= mc_ceil_div(window->out[axis], axis < MC_SPATIAL_AXES - method.axes ? 1 : 2);
    float channels = (float)method.channels, vectors = mc_linear_vectors(call);
    float cycles = mc_winograd_point_cycles(channels, channels / (float)call->kernels->lanes, vectors);
    if (!method.weights)
        cycles += mc_winograd_weight_cycles(channels, vectors) / (float)mc_size_min(patches, method.patches);
    return cycles * (float)(mc_winograd_points(method.axes) * patches) / (float)mc_volume(window->out);
}

size_t mc_winograd_scratch_bytes(const mc_call *call) {
    mc_winograd method = describe(call->node, call->weights);
    return method.axes ? mc_winograd_scratch_floats(call->kernels, &method) * sizeof(float) : 0;
}

void mc_winograd_run(const mc_call *call, const mc_product *product, size_t first_filter, mc_tile tile,
                     float *scratch) {
    mc_winograd method = describe(call->node, call->weights);
    if (method.weights)
        method.weights += first_filter * mc_winograd_points(method.axes) * method.channels;
    tile.y += first_filter;
    if (tile.addend)
        tile.addend += first_filter;
    call->kernels->winograd(product, &method, &tile, scratch);
}
