#include <string.h>

#include "core/base/sizes.h"
#include "core/ops/conv.h"

/* Scratch holds a position's runs, and then two positions of every row. */
static size_t run_bytes(const mc_conv *conv) {
    return mc_round_up(conv->window.size[0] * conv->window.size[1] * sizeof(mc_run), 64);
}

size_t mc_conv_thinned_bytes(const mc_call *call, const mc_conv *conv) {
    return run_bytes(conv) + (size_t)2 * MC_MAX_ROWS * call->weights->columns * sizeof(float);
}

/* The runs of the input that one output position reads; the padding adds nothing. */
static size_t find_runs(const mc_call *call, const mc_conv *conv, size_t position, mc_run *runs) {
    const mc_geometry *window = &conv->window;
    size_t column = position % window->out[1], row = position / window->out[1] % window->out[0];
    size_t image = position / window->out[1] / window->out[0], count = 0;
    for (size_t i = 0; i < window->size[0]; i++) {
        size_t y = row * window->stride[0] + i * window->dilation[0] - window->before[0]; /* may wrap */
        for (size_t j = 0; y < window->in[0] && j < window->size[1]; j++) {
            size_t x = column * window->stride[1] + j * window->dilation[1] - window->before[1];
            if (x >= window->in[1])
                continue;
            size_t first = image * conv->image + y * conv->line + x * window->channels;
            mc_run run = {call->in[MC_LINEAR_X].data + first, first % call->mask_units,
                          (i * window->size[1] + j) * window->channels, window->channels};
            mc_run *last = count ? &runs[count - 1] : NULL;
            if (last && last->values + last->length == run.values &&
                last->first_bit + last->length == run.first_bit &&
                last->first_row + last->length == run.first_row)
                last->length += run.length;
            else
                runs[count++] = run;
        }
    }
    return count;
}

static void thin(const mc_call *call, const mc_conv *conv, size_t position, float *out, size_t out_stride) {
    mc_linear_thin(call, position, call->scratch, find_runs(call, conv, position, call->scratch), out,
                   out_stride);
}

static void thin_cell(const mc_call *call, const mc_conv *conv, size_t first_position, float *out) {
    size_t filters = call->weights->columns, count = call->rows * filters;
    float *largest = (float *)((char *)call->scratch + run_bytes(conv)), *next = largest + count;
    thin(call, conv, first_position, largest, filters);
    for (size_t i = 1; i < conv->cell_positions; i++) {
        thin(call, conv, first_position + i / 2 * conv->window.out[1] + i % 2, next, filters);
        call->kernels->binary(MC_MAXIMUM, (mc_plane){largest, 0, false}, (mc_plane){next, 0, false}, 1, count,
                              largest);
    }
    for (size_t row = 0; row < call->rows; row++)
        memcpy(out + row * call->size, largest + row * filters, filters * sizeof(float));
}

void mc_conv_thinned(const mc_call *call, const mc_conv *conv) {
    const size_t *positions = conv->window.out;
    float *out = call->out;
    for (size_t image = 0; image < (size_t)call->shape->dims[0]; image++) {
        for (size_t y = 0; y < conv->grid[0]; y++) {
            for (size_t x = 0; x < conv->grid[1]; x++, out += call->weights->columns) {
                size_t position =
                    (image * positions[0] + y * conv->cell[0]) * positions[1] + x * conv->cell[1];
                if (conv->cell_positions > 1)
                    thin_cell(call, conv, position, out);
                else
                    thin(call, conv, position, out, call->size);
            }
        }
    }
}
