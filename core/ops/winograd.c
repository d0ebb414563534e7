#include "core/ops/winograd.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/kernels/weights.h"

enum {
    FEWEST_CHANNELS = 16,
    MOST_WEIGHTS = 1 << 19, /* their transform takes more room than they do, so large layers go without */
};

/* How many of the last axes have three taps, provided that the others have one and nothing is strided or
 * dilated. Otherwise 0. */
static int count_axes(const mc_node *node) {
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

static size_t count_points(int axes) {
    return (size_t)1 << 2 * axes;
}

/* What a tap adds to a point of the transform. Both count with the last axis fastest. */
static double share_of(size_t point, size_t tap) {
    static const double shares[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    return shares[point / 16][tap / 9] * shares[point / 4 % 4][tap / 3 % 3] * shares[point % 4][tap % 3];
}

mc_status mc_winograd_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                           mc_weights *weights, mc_error *error) {
    mc_shape kernel = mc_graph_shape(graph, node->inputs[MC_LINEAR_WEIGHTS]);
    int axes = count_axes(node);
    if (!axes || kernel.dims[kernel.rank - 2] < FEWEST_CHANNELS || mc_shape_count(&kernel) > MOST_WEIGHTS)
        return MC_OK;
    size_t taps = mc_shape_span(&kernel, 0, kernel.rank - 2), points = count_points(axes);
    size_t each = mc_shape_count(&kernel) / taps, filters = mc_last_size(&kernel);
    const float *given = mc_graph_data(graph, node->inputs[MC_LINEAR_WEIGHTS]);
    float *matrix = malloc(points * each * sizeof *matrix); /* [point][channel][filter] */
    if (!matrix)
        return mc_fail_memory(error);
    for (size_t point = 0; point < points; point++) {
        double shares[27];
        for (size_t tap = 0; tap < taps; tap++)
            shares[tap] = share_of(point, tap);
        for (size_t i = 0; i < each; i++) {
            double sum = 0;
            for (size_t tap = 0; tap < taps; tap++)
                sum += shares[tap] * given[tap * each + i];
            matrix[point * each + i] = (float)sum;
        }
    }
    mc_status status = mc_weights_pack(weights, kernels, matrix, points * each / filters, filters, filters,
                                       mc_graph_data(graph, node->inputs[MC_LINEAR_SCALE]), error);
    free(matrix);
    return status;
}

float mc_winograd_cycles(const mc_call *call, const mc_geometry *window) {
    int axes =
        count_axes(call->node); /* the weights may have been packed for another layer that shares them */
    if (!call->weights[1].panels || !axes)
        return INFINITY;
    float points_per_output = 1, channels = (float)window->channels;
    for (int axis = MC_SPATIAL_AXES - axes; axis < MC_SPATIAL_AXES; axis++)
        points_per_output *= 4 * (float)mc_ceil_div(window->out[axis], 2) / (float)window->out[axis];
    return points_per_output * mc_winograd_point_cycles(channels, channels / (float)call->kernels->lanes,
                                                        mc_linear_vectors(call));
}

/* As many as keep their points in cache, but enough to pay for reading the weights. */
static size_t patches_at_once(const mc_call *call, const mc_geometry *window) {
    enum { CACHED_FLOATS = 16 * 1024, FEWEST = 4 * MC_ROW_GROUP, MOST = MC_MAX_ROWS - MC_ROW_GROUP };
    size_t fit = CACHED_FLOATS / 16 / (window->channels + call->weights->columns);
    return mc_size_min(MOST, mc_size_max(FEWEST, fit)) / MC_ROW_GROUP * MC_ROW_GROUP;
}

size_t mc_winograd_scratch_bytes(const mc_call *call, const mc_geometry *window) {
    if (!call->weights[1].panels)
        return 0;
    size_t most = patches_at_once(call, window) + MC_ROW_GROUP;
    size_t floats =
        mc_winograd_plane(window->channels, most) + mc_winograd_plane(call->weights->columns, most);
    return count_points(count_axes(call->node)) * floats * sizeof(float);
}

void mc_winograd_run(const mc_call *call, const mc_conv *conv, const mc_tile *tile, float *scratch) {
    mc_product product = mc_linear_product(call);
    product.weights = &call->weights[1];
    mc_winograd method = {.axes = count_axes(call->node),
                          .channels = conv->window.channels,
                          .pooled = call->node->as.filter.pooled,
                          .patches = patches_at_once(call, &conv->window)};
    call->kernels->winograd(&product, &method, tile, scratch);
}
