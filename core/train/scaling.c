#include "core/train/scaling.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"

enum { FEWEST_FLAT_PIXELS = 64, FEWEST_PIXELS = 16, ROWS_LOOKED_AT = 1000 };

bool mc_looks_like_images(const float *values, size_t rows, const mc_shape *shape) {
    size_t width = mc_shape_count(shape), step = mc_ceil_div(rows, ROWS_LOOKED_AT);
    if (width < (shape->rank > 1 ? FEWEST_PIXELS : FEWEST_FLAT_PIXELS))
        return false;
    float brightest = 0;
    double peak_sum = 0, used_columns = 0;
    for (size_t column = 0; column < width; column++) {
        float peak = 0;
        for (size_t row = 0; row < rows; row += step) {
            float value = values[row * width + column];
            if (value < 0)
                return false;
            peak = value > peak ? value : peak;
        }
        brightest = fmaxf(brightest, peak);
        peak_sum += peak;
        used_columns += peak > 0;
    }
    return peak_sum >= 0.6 * brightest * used_columns;
}

/* 1 / size, unless that would overflow. */
static float inverse_or_one(double size) {
    return size > 1e-30 ? (float)(1 / size) : 1;
}

static void fit_images(mc_scaling *scaling, const float *values, size_t rows, size_t width) {
    float largest = 0;
    for (size_t i = 0; i < rows * width; i++)
        largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
    for (size_t i = 0; i < width; i++)
        scaling->scales[i] = inverse_or_one(largest);
}

static mc_status fit_columns(mc_scaling *scaling, const float *values, size_t rows, size_t width,
                             mc_error *error) {
    /* Sums are of the distance from the first row, which keeps a large mean from swamping the variance. */
    struct {
        double plain, squared;
    } *sums = calloc(width, sizeof *sums);
    scaling->offsets = calloc(width, sizeof *scaling->offsets);
    if (!sums || !scaling->offsets) {
        free(sums);
        return mc_fail_memory(error);
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++) {
            double distance = (double)values[row * width + i] - values[i];
            sums[i].plain += distance;
            sums[i].squared += distance * distance;
        }
    for (size_t i = 0; i < width; i++) {
        double shift = sums[i].plain / (double)rows;
        scaling->offsets[i] = (float)(values[i] + shift);
        scaling->scales[i] = inverse_or_one(sqrt(fmax(sums[i].squared / (double)rows - shift * shift, 0)));
    }
    free(sums);
    return MC_OK;
}

mc_status mc_scaling_fit(mc_scaling *scaling, const float *values, size_t rows, size_t width, bool images,
                         mc_error *error) {
    scaling->scales = calloc(width, sizeof *scaling->scales);
    if (!scaling->scales)
        return mc_fail_memory(error);
    if (images)
        fit_images(scaling, values, rows, width);
    else
        MC_TRY(fit_columns(scaling, values, rows, width, error));
    return MC_OK;
}

void mc_scaling_apply(const mc_scaling *scaling, const float *row, size_t width, float *scaled) {
    for (size_t i = 0; i < width; i++)
        scaled[i] = (row[i] - (scaling->offsets ? scaling->offsets[i] : 0)) * scaling->scales[i];
}

void mc_scaling_free(mc_scaling *scaling) {
    free(scaling->offsets);
    free(scaling->scales);
}
