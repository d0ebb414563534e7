#include "core/kernels/weights.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"

mc_status mc_weights_pack(mc_weights *weights, const mc_kernels *kernels, const float *matrix, size_t depth,
                          size_t columns, size_t stride, const float *column_scales, mc_error *error) {
    size_t width = 2 * kernels->lanes, panels = mc_ceil_div(columns, width);
    /* An odd number of rows keeps one row's panels out of each other's cache sets. */
    *weights = (mc_weights){.depth = depth, .columns = columns, .panel_stride = (depth | 1) * width};
    weights->panels = mc_alloc_aligned(panels * weights->panel_stride * sizeof(float));
    weights->row_peaks = calloc(depth + MC_SLACK, sizeof(float));
    if (!weights->panels || !weights->row_peaks)
        return mc_fail_memory(error);

    bool finite = true;
    for (size_t row = 0; row < depth; row++) {
        float peak = 0;
        for (size_t panel = 0; panel < panels; panel++) {
            float *packed = weights->panels + panel * weights->panel_stride + row * width;
            for (size_t i = 0, column = panel * width; i < width; i++, column++) {
                float weight = column < columns ? matrix[row * stride + column] : 0;
                if (column_scales && column < columns)
                    weight *= column_scales[column];
                packed[i] = weight;
                finite &= isfinite(weight) != 0;
                peak = fabsf(weight) > peak ? fabsf(weight) : peak;
            }
        }
        weights->row_peaks[row] = peak;
    }
    if (!finite)
        return mc_fail(error, MC_INVALID, "its weights hold NaN or infinity, as after training diverged");
    return MC_OK;
}

void mc_weights_free(mc_weights *weights) {
    free(weights->panels);
    free(weights->row_peaks);
}
