/* The first convolution after dropout, where all samples have one input and differ only in their masks. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/ops/conv.h"

/* Scratch holds a position's spans, and then two positions of every row. */
static size_t span_bytes(const mc_conv *conv) {
    return mc_round_up(mc_volume(conv->window.size) * sizeof(mc_span), MC_CACHE_LINE);
}

size_t mc_conv_thinned_bytes(const mc_call *call, const mc_conv *conv) {
    return span_bytes(conv) + (size_t)2 * MC_MAX_ROWS * call->weights->columns * sizeof(float);
}

/* Adds a span to the list, or lengthens the last if it follows on from that. Returns the new count. */
static size_t append_span(mc_span *spans, size_t count, mc_span span) {
    mc_span *last = count ? &spans[count - 1] : NULL;
    if (last && last->values + last->length == span.values &&
        last->first_bit + last->length == span.first_bit &&
        last->first_row + last->length == span.first_row) {
        last->length += span.length;
        return count;
    }
    spans[count] = span;
    return count + 1;
}

/* Where a tap of the window at `out` falls. In the padding before the input it wraps around, and so is out of
 * range too. */
static size_t tap_position(const mc_geometry *window, int axis, const size_t *out, size_t tap) {
    return out[axis] * window->stride[axis] + tap * window->dilation[axis] - window->before[axis];
}

/* The spans of the input that the window at `out` reads; the padding adds nothing. */
static size_t find_spans(const mc_call *call, const mc_conv *conv, size_t image, const size_t *out,
                         mc_span *spans) {
    const mc_geometry *window = &conv->window;
    const size_t *size = window->size;
    size_t count = 0;
    for (size_t i = 0; i < size[MC_DEPTH]; i++) {
        size_t slice = tap_position(window, MC_DEPTH, out, i);
        for (size_t j = 0; slice < window->in[MC_DEPTH] && j < size[MC_HEIGHT]; j++) {
            size_t line = tap_position(window, MC_HEIGHT, out, j);
            for (size_t k = 0; line < window->in[MC_HEIGHT] && k < size[MC_WIDTH]; k++) {
                size_t column = tap_position(window, MC_WIDTH, out, k);
                if (column >= window->in[MC_WIDTH])
                    continue;
                size_t first = mc_strides_offset(&conv->in, image, slice, line) + column * window->channels;
                size_t tap = (i * size[MC_HEIGHT] + j) * size[MC_WIDTH] + k;
                count = append_span(spans, count,
                                    (mc_span){call->in[MC_LINEAR_X].data + first, first % call->mask_units,
                                              tap * window->channels, window->channels});
            }
        }
    }
    return count;
}

static void thin(const mc_call *call, const mc_conv *conv, size_t image, const size_t *at, float *out,
                 size_t out_stride) {
    mc_strides positions = mc_strides_of(conv->window.out, 1);
    size_t position = mc_strides_offset(&positions, image, at[MC_DEPTH], at[MC_HEIGHT]) + at[MC_WIDTH];
    mc_linear_thin(call, (mc_interval){0, call->weights->columns}, position, call->scratch,
                   find_spans(call, conv, image, at, call->scratch), out, out_stride);
}

/* The largest of the window positions that the pool at `at` covers. */
static void thin_and_pool(const mc_call *call, const mc_conv *conv, size_t image, const size_t *at,
                          float *out) {
    size_t filters = call->weights->columns, count = call->rows * filters;
    float *largest = (float *)((char *)call->scratch + span_bytes(conv)), *next = largest + count;
    thin(call, conv, image, at, largest, filters);
    for (size_t i = 1; i < mc_volume(conv->pool); i++) {
        thin(call, conv, image, (size_t[]){at[MC_DEPTH], at[MC_HEIGHT] + i / 2, at[MC_WIDTH] + i % 2}, next,
             filters);
        call->kernels->binary(MC_MAXIMUM, (mc_plane){largest, 0, false}, (mc_plane){next, 0, false}, 1, count,
                              largest);
    }
    for (size_t row = 0; row < call->rows; row++)
        memcpy(out + row * call->size, largest + row * filters, filters * sizeof(float));
}

void mc_conv_thinned(const mc_call *call, const mc_conv *conv) {
    float *out = call->out;
    for (size_t image = 0; image < (size_t)call->shape->dims[0]; image++) {
        for (size_t line = 0; line < conv->out[MC_DEPTH] * conv->out[MC_HEIGHT]; line++) {
            size_t at[] = {line / conv->out[MC_HEIGHT], line % conv->out[MC_HEIGHT] * conv->pool[MC_HEIGHT],
                           0};
            for (size_t column = 0; column < conv->out[MC_WIDTH]; column++, out += call->weights->columns) {
                at[MC_WIDTH] = column * conv->pool[MC_WIDTH];
                if (call->node->as.filter.pooled)
                    thin_and_pool(call, conv, image, at, out);
                else
                    thin(call, conv, image, at, out, call->size);
            }
        }
    }
    mc_linear_epilogue(call, call->out, call->rows * call->size);
}
