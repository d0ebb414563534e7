/* The order and precision of the arithmetic here decide ties, so they are those of the library matched. */
#include "core/image/filter.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"

static double source_step(const mc_resize_axis *axis) {
    return (double)axis->source / (double)axis->resized;
}

/* Pillow adds the step up, which rounds differently from multiplying it. */
static void fill_nearest(mc_filter *filter, const mc_resize_axis *axis) {
    double step = source_step(axis), center = step / 2;
    for (size_t i = 0; i < axis->crop_start; i++)
        center += step;
    for (size_t i = 0; i < axis->outputs; i++) {
        size_t nearest = mc_size_min((size_t)center, axis->source - 1);
        filter->windows[i] = (mc_filter_window){.first = (uint32_t)nearest, .count = 1};
        center += step;
    }
}

/* TensorFlow's half-pixel centres, in single precision. */
static void fill_bilinear(mc_filter *filter, const mc_resize_axis *axis) {
    float step = (float)axis->source / (float)axis->resized, last = (float)(axis->source - 1);
    for (size_t i = 0; i < axis->outputs; i++) {
        float center = ((float)(axis->crop_start + i) + 0.5F) * step - 0.5F;
        center = fminf(fmaxf(center, 0), last);
        float fraction = center - floorf(center);
        filter->windows[i] = (mc_filter_window){(uint32_t)center, fraction > 0 ? 2 : 1, fraction};
    }
}

/* A triangle, or Keys's cubic with a = -0.5. */
static double kernel(mc_resize_method method, double offset) {
    const double a = -0.5, x = fabs(offset);
    if (method == MC_RESIZE_BILINEAR_ANTIALIAS)
        return x < 1 ? 1 - x : 0;
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* Shrinking stretches the kernel, so that every source pixel counts. */
static double kernel_stretch(const mc_resize_axis *axis) {
    return fmax(source_step(axis), 1);
}

static double kernel_radius(const mc_resize_axis *axis, mc_resize_method method) {
    return (method == MC_RESIZE_BICUBIC_ANTIALIAS ? 2 : 1) * kernel_stretch(axis);
}

static void fill_antialiased(mc_filter *filter, const mc_resize_axis *axis, mc_resize_method method) {
    double radius = kernel_radius(axis, method), shrink = 1 / kernel_stretch(axis);
    for (size_t i = 0; i < axis->outputs; i++) {
        double center = ((double)(axis->crop_start + i) + 0.5) * source_step(axis);
        size_t first = (size_t)fmax(center - radius + 0.5, 0);
        size_t end = (size_t)fmin(center + radius + 0.5, (double)axis->source);
        assert(first < end && end - first <= filter->taps);
        filter->windows[i] = (mc_filter_window){.first = (uint32_t)first, .count = (uint32_t)(end - first)};

        double total = 0;
        for (size_t x = first; x < end; x++)
            total += kernel(method, ((double)x - center + 0.5) * shrink);
        for (size_t x = first; x < end; x++) {
            double weight = kernel(method, ((double)x - center + 0.5) * shrink) / total;
            filter->weights[i * filter->taps + x - first] = (int32_t)lround(weight * (1 << MC_WEIGHT_BITS));
        }
    }
}

static void reverse_weights(int32_t *weights, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        int32_t swapped = weights[i];
        weights[i] = weights[count - 1 - i];
        weights[count - 1 - i] = swapped;
    }
}

/* Makes a filter of the upright axis into one of the stored axis, so that no pixels need to be moved. */
static void mirror(mc_filter *filter, size_t source) {
    for (size_t i = 0; i < filter->outputs; i++) {
        mc_filter_window *window = &filter->windows[i];
        window->first = (uint32_t)source - window->first - window->count;
        window->fraction = 1 - window->fraction;
        /* Moves the weights to the end of their row, which the next reversal makes its start. */
        if (filter->weights) {
            int32_t *weights = filter->weights + i * filter->taps;
            reverse_weights(weights, window->count);
            reverse_weights(weights, filter->taps);
        }
    }
    if (filter->weights)
        reverse_weights(filter->weights, filter->outputs * filter->taps);
    for (size_t i = 0; i < filter->outputs / 2; i++) {
        mc_filter_window swapped = filter->windows[i];
        filter->windows[i] = filter->windows[filter->outputs - 1 - i];
        filter->windows[filter->outputs - 1 - i] = swapped;
    }
}

size_t mc_filter_taps(const mc_resize_axis *axis, mc_resize_method method) {
    if (!mc_resize_antialiases(method))
        return 2;
    return mc_size_min(2 * (size_t)ceil(kernel_radius(axis, method)) + 1, axis->source);
}

bool mc_filter_init(mc_filter *filter, const mc_resize_axis *axis, mc_resize_method method) {
    *filter = (mc_filter){.outputs = axis->outputs, .taps = mc_filter_taps(axis, method)};
    filter->windows = calloc(filter->outputs, sizeof *filter->windows);
    if (!filter->windows)
        return false;
    if (method == MC_RESIZE_NEAREST) {
        fill_nearest(filter, axis);
    } else if (method == MC_RESIZE_BILINEAR) {
        fill_bilinear(filter, axis);
    } else {
        filter->weights = calloc(filter->outputs * filter->taps, sizeof *filter->weights);
        if (!filter->weights)
            return false;
        fill_antialiased(filter, axis, method);
    }
    if (axis->mirrored)
        mirror(filter, axis->source);
    return true;
}

void mc_filter_free(mc_filter *filter) {
    free(filter->windows);
    free(filter->weights);
}
