#include "cli/report/pictures.h"

#include <gnutls/gnutls.h>

#include "core/base/floats.h"
#include "core/base/sizes.h"
#include "core/image/map.h"
#include "core/scoring/measures.h"

enum { MOST_SIDE = 256, LEVELS = 256, UNLABELLED = LEVELS - 1, MOST_CHANNELS = 4 };

/* The plane of a map that is shown: its last two axes. A sequence is one row. */
typedef struct {
    const mc_output_form *form;
    const mc_labelled_prediction *labelled;
    size_t first, height, width; /* its first position, and its size */
    size_t step;                 /* a large one is shown by every so many pixels */
    size_t channels, channel_stride,
        position_stride; /* of the input; no channels unless it is the map's image */
} plane;

typedef double pixel_reader(const plane *shown, size_t position);

/* A class, the likeliest label counting from 1, or a value; NaN for none. */
static double summarise(const mc_output_form *form, const float *values) {
    if (form->width == 1)
        return *values;
    size_t best = mc_floats_argmax(values, form->width);
    if (form->truth_width == 1)
        return (double)best;
    return values[best] > 0.5 ? (double)best + 1 : 0;
}

static double read_prediction(const plane *shown, size_t position) {
    return summarise(shown->form, shown->labelled->prediction->mean + position * shown->form->width);
}

static double read_truth(const plane *shown, size_t position) {
    const mc_output_form *form = shown->form;
    const float *truth = shown->labelled->truth;
    if (!mc_is_labelled(form, truth, position))
        return NAN;
    return form->truth_width == 1 ? truth[position] : summarise(form, truth + position * form->width);
}

static double read_uncertainty(const plane *shown, size_t position) {
    return mc_measure_at(mc_measure_for_errors(shown->form), shown->form, shown->labelled->prediction,
                         position);
}

static double read_input(const plane *shown, size_t position) {
    double sum = 0;
    for (size_t channel = 0; channel < shown->channels; channel++)
        sum += shown->labelled->input[position * shown->position_stride + channel * shown->channel_stride];
    return sum;
}

static void find_channels(plane *shown, const mc_shape *positions) {
    mc_shape input = mc_shape_squeeze(&shown->labelled->input_shape);
    if (positions->rank < 2 || input.rank < positions->rank)
        return;
    mc_shape but_last = mc_shape_without(&input, input.rank - 1), but_first = mc_shape_without(&input, 0);
    size_t count = mc_shape_count(positions), channels = mc_shape_count(&input) / count;
    bool last = mc_shape_equal(&input, positions) || mc_shape_equal(&but_last, positions);
    if (!last && !mc_shape_equal(&but_first, positions))
        return;
    shown->channels = mc_size_min(channels, MOST_CHANNELS);
    shown->channel_stride = last ? 1 : count;
    shown->position_stride = last ? channels : 1;
}

static plane choose_plane(const mc_output_form *form, const mc_labelled_prediction *labelled) {
    mc_shape all = mc_positions_shape(form, &labelled->prediction->shape), positions = mc_shape_squeeze(&all);
    int rank = positions.rank;
    plane shown = {.form = form,
                   .labelled = labelled,
                   .height = rank > 1 ? (size_t)positions.dims[rank - 2] : 1,
                   .width = rank > 0 ? (size_t)positions.dims[rank - 1] : 1};
    shown.step = mc_ceil_div(mc_size_max(shown.height, shown.width), MOST_SIDE);
    size_t area = shown.height * shown.width;
    double most = -1;
    for (size_t first = 0; first < mc_shape_count(&positions); first += area) {
        double sum = 0;
        for (size_t position = first; position < first + area; position++)
            sum += read_uncertainty(&shown, position);
        if (sum > most) {
            most = sum;
            shown.first = first;
        }
    }
    find_channels(&shown, &positions);
    return shown;
}

typedef struct {
    double low, high; /* black and white */
} grey_range;

static grey_range range_of(const plane *shown, pixel_reader *read) {
    grey_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < shown->height * shown->width; i++) {
        double value = read(shown, shown->first + i);
        range = (grey_range){fmin(range.low, value), fmax(range.high, value)};
    }
    return range;
}

static uint8_t level_of(double value, const grey_range *range) {
    if (!range)
        return isnan(value) ? UNLABELLED : (uint8_t)fmod(value, UNLABELLED);
    double share = range->high > range->low ? (value - range->low) / (range->high - range->low) : 0;
    return (uint8_t)lround((LEVELS - 1) * fmin(fmax(share, 0), 1));
}

static void write_base64(const mc_buffer *file, mc_buffer *out) {
    gnutls_datum_t bytes = {(unsigned char *)file->data, (unsigned)file->size}, text;
    if (gnutls_base64_encode2(&bytes, &text) != GNUTLS_E_SUCCESS) {
        out->failed = true;
        return;
    }
    mc_buffer_append(out, text.data, text.size);
    gnutls_free(text.data);
}

/* Without a range, the values are classes. */
static void write_picture(const plane *shown, const char *title, pixel_reader *read, const grey_range *range,
                          mc_buffer *out) {
    uint8_t pixels[MOST_SIDE * MOST_SIDE], *next = pixels;
    for (size_t y = 0; y < shown->height; y += shown->step)
        for (size_t x = 0; x < shown->width; x += shown->step)
            *next++ = level_of(read(shown, shown->first + y * shown->width + x), range);
    mc_color palette[LEVELS] = {[UNLABELLED] = {255, 255, 255}};
    for (size_t i = 0; i < UNLABELLED; i++)
        palette[i] = mc_class_color(i);
    mc_buffer file = {0};
    mc_error error;
    out->failed |= mc_map_write_png(pixels, mc_ceil_div(shown->height, shown->step),
                                    mc_ceil_div(shown->width, shown->step), range ? NULL : palette, LEVELS,
                                    &file, &error) != MC_OK;
    mc_buffer_printf(out, "<figure><img alt='%s' src='data:image/png;base64,", title);
    if (!out->failed)
        write_base64(&file, out);
    mc_buffer_printf(out, "'><figcaption>%s</figcaption></figure>", title);
    mc_buffer_free(&file);
}

void mc_report_pictures(const mc_output_form *form, const mc_labelled_prediction *labelled, mc_buffer *out) {
    plane shown = choose_plane(form, labelled);
    if (shown.channels) {
        grey_range brightness = range_of(&shown, read_input);
        write_picture(&shown, "Input", read_input, &brightness, out);
    }
    grey_range values = range_of(&shown, read_truth),
               uncertainty = {0, range_of(&shown, read_uncertainty).high};
    const grey_range *range = form->width == 1 ? &values : NULL;
    write_picture(&shown, "Truth", read_truth, range, out);
    write_picture(&shown, "Prediction", read_prediction, range, out);
    write_picture(&shown, "Uncertainty", read_uncertainty, &uncertainty, out);
}
