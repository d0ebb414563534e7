#include "core/ops/winograd.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/kernels/weights.h"
#include "core/ops/linear.h"

enum {
    FEWEST_CHANNELS = 16,
    MOST_WEIGHTS = 1 << 19, /* they take 16/9 of their room again, so large layers go without */
};

static bool is_plain(const mc_window *window, int axes) {
    for (int axis = 0; axis < axes; axis++)
        if (window->size[axis] != 3 || window->stride[axis] != 1 || window->dilation[axis] != 1)
            return false;
    return true;
}

mc_status mc_winograd_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                           mc_weights *weights, mc_error *error) {
    static const double shares[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    mc_shape kernel = mc_graph_shape(graph, node->inputs[MC_LINEAR_WEIGHTS]);
    if (!is_plain(&node->as.filter.window, kernel.rank - 2) ||
        kernel.dims[kernel.rank - 2] < FEWEST_CHANNELS || mc_shape_count(&kernel) > MOST_WEIGHTS)
        return MC_OK;
    size_t taps = mc_shape_span(&kernel, 0, kernel.rank - 2), points = taps == 3 ? 4 : 16;
    size_t each = mc_shape_count(&kernel) / taps, filters = mc_last_size(&kernel);
    const float *given = mc_graph_data(graph, node->inputs[MC_LINEAR_WEIGHTS]);
    float *matrix = malloc(points * each * sizeof *matrix);
    if (!matrix)
        return mc_fail_memory(error);
    for (size_t point = 0; point < points; point++) {
        for (size_t i = 0; i < each; i++) {
            double sum = 0;
            for (size_t tap = 0; tap < taps; tap++)
                sum += shares[point / 4][tap / 3] * shares[point % 4][tap % 3] * given[tap * each + i];
            matrix[point * each + i] = (float)sum;
        }
    }
    mc_status status = mc_weights_pack(weights, kernels, matrix, points * each / filters, filters, filters,
                                       mc_graph_data(graph, node->inputs[MC_LINEAR_SCALE]), error);
    free(matrix);
    return status;
}

float mc_winograd_cycles(const mc_call *call, const mc_geometry *window) {
    /* The weights may have been packed for another layer that shares them. */
    if (!call->weights[1].panels || !is_plain(&call->node->as.filter.window, call->shape->rank - 2))
        return INFINITY;
    size_t patches = mc_ceil_div(window->out[0], 2) * mc_ceil_div(window->out[1], 2);
    float points = window->size[0] == 1 ? 4 : 16, channels = (float)window->channels;
    return mc_winograd_point_cycles(channels, channels / (float)call->kernels->lanes,
                                    mc_linear_vectors(call)) *
           points * (float)patches / (float)(window->out[0] * window->out[1]);
}

/* As many as keep their products in L2, but enough to pay for reading the weights. */
static size_t patches_at_once(const mc_call *call, const mc_geometry *window) {
    enum { L2_FLOATS = 16 * 1024 };
    size_t fit = L2_FLOATS / 16 / (window->channels + call->weights->columns);
    return mc_size_min(MC_MAX_ROWS - 8, mc_size_max(24, fit)) / 6 * 6;
}

size_t mc_winograd_scratch_bytes(const mc_call *call, const mc_geometry *window) {
    size_t most = patches_at_once(call, window) + 6;
    size_t floats =
        mc_winograd_plane(window->channels, most) + mc_winograd_plane(call->weights->columns, most);
    return call->weights[1].panels ? 16 * floats * sizeof(float) : 0;
}

void mc_winograd_run(const mc_call *call, mc_product product, mc_winograd input, float *scratch) {
    product.weights = &call->weights[1];
    input.patches = patches_at_once(call, input.window);
    call->kernels->winograd(&product, &input, scratch);
}
