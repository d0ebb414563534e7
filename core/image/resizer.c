#include "core/image/resizer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/image/color.h"
#include "core/image/convolve.h"

static const double SECONDS_PER_TAP = 0.4e-9, SECONDS_PER_OUTPUT = 3e-9;

/* Where one channel of the pixels goes, and its scale. */
typedef struct {
    float *origin; /* of the first output, in the file's order */
    double gain, bias;
} channel_target;

struct mc_resizer {
    mc_resize_plan plan;
    size_t channels;
    bool premultiplies; /* as Pillow does, so that the colour of transparent pixels does not bleed */
    mc_filter x, y;
    size_t rows_taken, rows_written;

    uint8_t *ring; /* [y.taps][ring_row_bytes]: source row r, resized if x is first, is at r % y.taps */
    size_t ring_row_bytes;
    const uint8_t **window_rows; /* [y.taps], into the ring */
    uint8_t *wide_row;           /* [source width][channels] */
    uint8_t *output_row;         /* [x.outputs][channels] */

    channel_target targets[MC_IMAGE_MAX_CHANNELS];
    ptrdiff_t x_stride, y_stride; /* in the tensor; negative along a mirrored axis */
};

static size_t ring_row_bytes(const mc_resize_plan *plan) {
    return (plan->x_first ? plan->x.outputs : plan->x.source) * plan->options->channels;
}

size_t mc_resizer_bytes(const mc_resize_plan *plan) {
    size_t x_taps = mc_filter_taps(&plan->x, plan->method), y_taps = mc_filter_taps(&plan->y, plan->method);
    size_t windows = (plan->x.outputs + plan->y.outputs) * sizeof(mc_filter_window);
    size_t weights = (plan->x.outputs * x_taps + plan->y.outputs * y_taps) * sizeof(int32_t);
    size_t ring = y_taps * (ring_row_bytes(plan) + sizeof(uint8_t *));
    size_t rows = (plan->x.source + plan->x.outputs) * plan->options->channels;
    return sizeof(mc_resizer) + windows + weights + ring + rows;
}

double mc_resizer_seconds(const mc_resize_plan *plan) {
    size_t channels = plan->options->channels;
    double seconds = SECONDS_PER_OUTPUT * (double)(plan->x.outputs * plan->y.outputs * channels);
    if (!mc_resize_antialiases(plan->method))
        return seconds;
    size_t rows_resized = plan->x_first ? plan->y.source : plan->y.outputs;
    size_t x_taps = rows_resized * plan->x.outputs * channels * mc_filter_taps(&plan->x, plan->method);
    size_t y_taps = plan->y.outputs * ring_row_bytes(plan) * mc_filter_taps(&plan->y, plan->method);
    return seconds + SECONDS_PER_TAP * (double)(x_taps + y_taps);
}

static void aim_at_tensor(mc_resizer *resizer, float *tensor) {
    const mc_resize_plan *plan = &resizer->plan;
    const mc_image_options *options = plan->options;
    ptrdiff_t x_outputs = (ptrdiff_t)plan->x.outputs, y_outputs = (ptrdiff_t)plan->y.outputs;
    ptrdiff_t channel_stride = options->channels_first ? x_outputs * y_outputs : 1;
    ptrdiff_t pixel_stride = options->channels_first ? 1 : (ptrdiff_t)options->channels;
    resizer->x_stride = plan->transpose ? y_outputs * pixel_stride : pixel_stride;
    resizer->y_stride = plan->transpose ? pixel_stride : x_outputs * pixel_stride;
    if (plan->x.mirrored) {
        tensor += (x_outputs - 1) * resizer->x_stride;
        resizer->x_stride = -resizer->x_stride;
    }
    if (plan->y.mirrored) {
        tensor += (y_outputs - 1) * resizer->y_stride;
        resizer->y_stride = -resizer->y_stride;
    }

    const mc_pixel_scale *scale = &options->scale;
    for (size_t c = 0; c < options->channels; c++) {
        size_t source_channel = scale->bgr && c < 3 ? 2 - c : c;
        resizer->targets[source_channel] = (channel_target){
            .origin = tensor + (ptrdiff_t)c * channel_stride,
            .gain = scale->factor / scale->std[c],
            .bias = -scale->mean[c] / scale->std[c],
        };
    }
}

mc_resizer *mc_resizer_new(const mc_resize_plan *plan, float *tensor) {
    mc_resizer *resizer = calloc(1, sizeof *resizer);
    if (!resizer)
        return NULL;
    resizer->plan = *plan;
    resizer->channels = plan->options->channels;
    resizer->premultiplies = resizer->channels == 4 && mc_resize_antialiases(plan->method);
    resizer->ring_row_bytes = ring_row_bytes(plan);
    aim_at_tensor(resizer, tensor);

    size_t ring_rows = mc_filter_taps(&plan->y, plan->method);
    resizer->ring = malloc(ring_rows * resizer->ring_row_bytes);
    resizer->window_rows = malloc(ring_rows * sizeof *resizer->window_rows);
    resizer->wide_row = malloc(plan->x.source * resizer->channels);
    resizer->output_row = malloc(plan->x.outputs * resizer->channels);
    bool has_rows = resizer->ring && resizer->window_rows && resizer->wide_row && resizer->output_row;
    if (has_rows && mc_filter_init(&resizer->x, &plan->x, plan->method) &&
        mc_filter_init(&resizer->y, &plan->y, plan->method))
        return resizer;
    mc_resizer_free(resizer);
    return NULL;
}

void mc_resizer_free(mc_resizer *resizer) {
    mc_filter_free(&resizer->x);
    mc_filter_free(&resizer->y);
    free(resizer->ring);
    free(resizer->window_rows);
    free(resizer->wide_row);
    free(resizer->output_row);
    free(resizer);
}

static uint8_t *ring_row(const mc_resizer *resizer, size_t source_row) {
    return resizer->ring + source_row % resizer->y.taps * resizer->ring_row_bytes;
}

/* Scales a level, and stores it as channel c of pixel x in the row being written. */
static inline void store(const mc_resizer *resizer, size_t x, size_t c, float level) {
    const channel_target *target = &resizer->targets[c];
    ptrdiff_t offset =
        (ptrdiff_t)resizer->rows_written * resizer->y_stride + (ptrdiff_t)x * resizer->x_stride;
    target->origin[offset] = (float)(level * target->gain + target->bias);
}

static inline float interpolate(float from, float to, float fraction) {
    return from + (to - from) * fraction;
}

/* Serves `nearest` too, whose windows have one pixel, which is both their first and their last. */
static void write_interpolated_row(const mc_resizer *resizer, mc_filter_window rows) {
    size_t channels = resizer->channels;
    const uint8_t *top = ring_row(resizer, rows.first),
                  *bottom = ring_row(resizer, rows.first + rows.count - 1);
    for (size_t x = 0; x < resizer->x.outputs; x++) {
        mc_filter_window columns = resizer->x.windows[x];
        size_t left = columns.first * channels, right = left + (columns.count - 1) * channels;
        for (size_t c = 0; c < channels; c++) {
            float upper = interpolate(top[left + c], top[right + c], columns.fraction);
            float lower = interpolate(bottom[left + c], bottom[right + c], columns.fraction);
            store(resizer, x, c, interpolate(upper, lower, rows.fraction));
        }
    }
}

static void write_antialiased_row(const mc_resizer *resizer, mc_filter_window rows) {
    size_t channels = resizer->channels;
    for (size_t k = 0; k < rows.count; k++)
        resizer->window_rows[k] = ring_row(resizer, rows.first + k);
    const int32_t *weights = resizer->y.weights + resizer->rows_written * resizer->y.taps;
    uint8_t *blended = resizer->plan.x_first ? resizer->output_row : resizer->wide_row;
    mc_convolve_y(resizer->window_rows, weights, rows.count, resizer->ring_row_bytes, blended);
    if (!resizer->plan.x_first)
        mc_convolve_x(&resizer->x, blended, channels, resizer->output_row);
    if (resizer->premultiplies)
        mc_color_unpremultiply(resizer->output_row, resizer->x.outputs);
    for (size_t x = 0; x < resizer->x.outputs; x++)
        for (size_t c = 0; c < channels; c++)
            store(resizer, x, c, resizer->output_row[x * channels + c]);
}

static void put_in_ring(const mc_resizer *resizer, size_t source_row, const uint8_t *row, size_t channels) {
    size_t width = resizer->plan.x.source;
    uint8_t *slot = ring_row(resizer, source_row);
    uint8_t *converted = resizer->plan.x_first ? resizer->wide_row : slot;
    if (channels == resizer->channels)
        memcpy(converted, row, width * channels);
    else
        mc_color_convert(row, channels, converted, resizer->channels, width);
    if (resizer->premultiplies)
        mc_color_premultiply(converted, width);
    if (resizer->plan.x_first)
        mc_convolve_x(&resizer->x, converted, resizer->channels, slot);
}

void mc_resizer_take_row(void *context, const uint8_t *row, size_t channels) {
    mc_resizer *resizer = context;
    size_t source_row = resizer->rows_taken++;
    assert(source_row < resizer->plan.y.source);
    bool is_finished = resizer->rows_written == resizer->y.outputs;
    if (is_finished || source_row < resizer->y.windows[resizer->rows_written].first)
        return;
    put_in_ring(resizer, source_row, row, channels);

    for (; resizer->rows_written < resizer->y.outputs; resizer->rows_written++) {
        mc_filter_window rows = resizer->y.windows[resizer->rows_written];
        if (rows.first + rows.count > resizer->rows_taken)
            break;
        if (mc_resize_antialiases(resizer->plan.method))
            write_antialiased_row(resizer, rows);
        else
            write_interpolated_row(resizer, rows);
    }
}
