#include "core/kernels/weights.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"

static size_t panel_width(const mc_kernels *kernels) {
    return 2 * kernels->lanes;
}

/* An odd number of rows keeps one row's panels out of each other's cache sets. */
static size_t panel_floats(const mc_kernels *kernels, size_t depth) {
    return (depth | 1) * panel_width(kernels);
}

size_t mc_weights_floats(const mc_kernels *kernels, size_t depth, size_t columns) {
    return mc_ceil_div(columns, panel_width(kernels)) * panel_floats(kernels, depth);
}

mc_weights mc_weights_arrange(const mc_kernels *kernels, const float *matrix, size_t depth, size_t columns,
                              size_t row_stride, size_t column_stride, float *memory) {
    mc_weights weights = {
        .panels = memory, .depth = depth, .columns = columns, .panel_stride = panel_floats(kernels, depth)};
    size_t width = panel_width(kernels);
    for (size_t first = 0; first < columns; first += width, memory += weights.panel_stride) {
        size_t count = mc_size_min(width, columns - first);
        if (count < width)
            memset(memory, 0, depth * width * sizeof(float));
        if (column_stride == 1) {
            for (size_t row = 0; row < depth; row++)
                memcpy(memory + row * width, matrix + row * row_stride + first, count * sizeof(float));
            continue;
        }
        for (size_t i = 0; i < count; i++)
            for (size_t row = 0; row < depth; row++)
                memory[row * width + i] = matrix[row * row_stride + (first + i) * column_stride];
    }
    return weights;
}

static void scale_columns(const mc_weights *weights, size_t width, const float *scales) {
    for (size_t first = 0; first < weights->columns; first += width) {
        float *panel = weights->panels + first / width * weights->panel_stride;
        size_t count = mc_size_min(width, weights->columns - first);
        for (size_t row = 0; row < weights->depth; row++)
            for (size_t i = 0; i < count; i++)
                panel[row * width + i] *= scales[first + i];
    }
}

/* Returns whether all weights are finite. */
static bool find_row_peaks(const mc_weights *weights, const mc_kernels *kernels) {
    size_t width = panel_width(kernels), panels = mc_ceil_div(weights->columns, width);
    for (size_t row = 0; row < weights->depth; row++) {
        /* Magnitudes are in the same order as their bits, where infinity and NaN come last. */
        uint32_t peak = 0;
        for (size_t panel = 0; panel < panels; panel++) {
            const float *packed = weights->panels + panel * weights->panel_stride + row * width;
            for (size_t i = 0; i < width; i++) {
                uint32_t bits;
                memcpy(&bits, packed + i, sizeof bits);
                bits &= INT32_MAX;
                peak = bits > peak ? bits : peak;
            }
        }
        memcpy(&weights->row_peaks[row], &peak, sizeof peak);
        if (!isfinite(weights->row_peaks[row]))
            return false;
    }
    return true;
}

mc_status mc_weights_pack(mc_weights *weights, const mc_kernels *kernels, const float *matrix, size_t depth,
                          size_t columns, size_t stride, const float *column_scales, mc_error *error) {
    size_t bytes = mc_weights_floats(kernels, depth, columns) * sizeof(float);
    *weights = (mc_weights){0};
    float *panels = mc_alloc_filled(bytes);
    if (!panels)
        return mc_fail_memory(error);
    *weights = mc_weights_arrange(kernels, matrix, depth, columns, stride, 1, panels);
    if (!(weights->row_peaks = calloc(depth + MC_SLACK, sizeof(float))))
        return mc_fail_memory(error);
    if (column_scales)
        scale_columns(weights, panel_width(kernels), column_scales);
    if (!find_row_peaks(weights, kernels))
        return mc_fail(error, MC_INVALID, "its weights hold NaN or infinity, as after training diverged");
    return MC_OK;
}

mc_weights mc_weights_columns(const mc_weights *weights, const mc_kernels *kernels, size_t first,
                              size_t end) {
    assert(first % panel_width(kernels) == 0 && first < end && end <= weights->columns);
    mc_weights view = *weights;
    view.panels += first / panel_width(kernels) * view.panel_stride;
    view.columns = end - first;
    return view;
}

void mc_weights_free(mc_weights *weights) {
    free(weights->panels);
    free(weights->row_peaks);
}
