/* A depthwise convolution, perhaps with the pointwise layer that expands its input, as in MobileNet's and
 * EfficientNet's blocks.
 *
 * It takes one panel of channels at a time, and goes down a band of lines. The input lines under the window
 * are kept in a ring, padded, where they stay in L1. Each is copied there, or is computed there by the
 * pointwise layer, whose output, the largest tensor of such a block, is thus never written out. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/ops/linear.h"
#include "core/ops/window.h"

/* A band computes again the input lines that it shares with the one above. That costs little with this many
 * output lines, or even with half of them if it lets a thread keep to its own part of the image. */
enum { BAND_LINES = 24 };
enum { LINE_FLOATS = MC_CACHE_LINE / sizeof(float) };

typedef struct {
    const mc_call *call;
    mc_geometry window; /* its channels are the output's */
    bool expands;
    const mc_weights *weights; /* a row for each tap */
    const float *bias;
    float low, high;
    mc_activation activation;
    size_t panel;                   /* channels */
    size_t ring_lines, line_floats; /* a ring is [slice][ring_lines][line_floats] */
    size_t ring_start, ring_floats; /* in the scratch, after the list of tap lines */
} depthwise;

static size_t reach(const mc_geometry *window, int axis) {
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

static depthwise describe(const mc_call *call) {
    const mc_node *node = call->node;
    depthwise own = {call, mc_window_geometry(call), node->op == &mc_op_expand_depthwise,
                     .panel = 2 * call->kernels->lanes};
    own.weights = &call->weights[own.expands];
    own.bias = call->in[own.expands ? MC_DEPTHWISE_BIAS : MC_LINEAR_BIAS].data;
    own.low = own.expands ? node->as.filter.depthwise.low : node->as.filter.low;
    own.high = own.expands ? node->as.filter.depthwise.high : node->as.filter.high;
    own.activation = own.expands ? node->as.filter.depthwise.activation : node->as.filter.activation;
    mc_geometry *window = &own.window;
    window->channels = mc_last_size(call->shape);
    size_t padded = window->before[MC_WIDTH] + window->in[MC_WIDTH] + window->after[MC_WIDTH];
    own.line_floats = padded * own.panel;
    own.ring_lines = mc_size_min(reach(window, MC_HEIGHT), window->in[MC_HEIGHT]);
    size_t slices = mc_size_min(window->size[MC_DEPTH], window->in[MC_DEPTH]);
    own.ring_start = mc_round_up(slices * own.ring_lines * sizeof(mc_tap_line), MC_CACHE_LINE);
    own.ring_floats =
        slices * own.ring_lines * own.line_floats + MC_DEPTHWISE_STRIP * window->stride[MC_WIDTH] * own.panel;
    return own;
}

/* Some channels of some lines of one output slice. */
typedef struct {
    size_t image, slice;
    mc_interval lines, channels;
} band;

/* Puts an input line into the ring. `product` is the pointwise layer's, for the band's channels. */
static void load_line(const depthwise *own, const band *part, mc_product *product, const float *x,
                      float *to) {
    const mc_call *call = own->call;
    size_t width = own->window.in[MC_WIDTH], depth = mc_last_size(call->in[MC_LINEAR_X].shape);
    size_t channels = part->channels.end - part->channels.first;
    to += own->window.before[MC_WIDTH] * own->panel;
    if (!own->expands) {
        call->kernels->activate_panel((mc_activation){MC_IDENTITY, 0, 0}, x + part->channels.first, depth,
                                      width, channels, to, own->panel);
        return;
    }
    for (size_t done = 0; done < width; done += product->rows) {
        const float *rows[MC_MAX_ROWS];
        product->rows = mc_size_min(MC_MAX_ROWS, width - done);
        product->out = to + done * own->panel;
        for (size_t r = 0; r < product->rows; r++, x += depth)
            rows[r] = x;
        call->kernels->dense(product, rows, &(mc_pieces){&(size_t){0}, 1, depth});
    }
    if (product->upcoming)
        product->upcoming += product->upcoming_bytes * depth;
    if (call->node->as.filter.activation.kind != MC_IDENTITY)
        call->kernels->activate_panel(call->node->as.filter.activation, to, own->panel, width, channels, to,
                                      own->panel);
}

/* The pointwise layer's product for the band's channels. Its input lines share the fetching of the next
 * panel. */
static mc_product start_product(const depthwise *own, const band *part, mc_weights *panel) {
    mc_product product = mc_linear_product_of(own->call, part->channels, panel);
    product.out_stride = own->panel;
    if (part->channels.end < own->window.channels) {
        size_t lines = (part->lines.end - part->lines.first) * own->window.stride[MC_HEIGHT];
        product.upcoming = (const char *)(panel->panels + panel->panel_stride);
        product.upcoming_bytes = mc_ceil_div(own->panel * sizeof(float), lines);
    }
    return product;
}

static void convolve_band(const depthwise *own, const band *part) {
    const mc_call *call = own->call;
    const mc_geometry *window = &own->window;
    mc_strides in = mc_strides_of(window->in, mc_last_size(call->in[MC_LINEAR_X].shape));
    mc_strides out = mc_strides_of(window->out, window->channels);
    mc_tap_line *lines = call->scratch;
    float *ring = (float *)((char *)call->scratch + own->ring_start);
    mc_depthwise_line line = {.taps = lines,
                              .size = window->size[MC_WIDTH],
                              .stride = window->stride[MC_WIDTH],
                              .dilation = window->dilation[MC_WIDTH],
                              .width = window->out[MC_WIDTH],
                              .channels = part->channels.end - part->channels.first,
                              .pitch = window->channels,
                              .bias = own->bias ? own->bias + part->channels.first : NULL,
                              .low = own->low,
                              .high = own->high};
    const float *weights =
        own->weights->panels + part->channels.first / own->panel * own->weights->panel_stride;
    for (size_t i = 0; part->channels.end < window->channels && i < own->weights->panel_stride;
         i += LINE_FLOATS)
        __builtin_prefetch(weights + own->weights->panel_stride + i);
    mc_weights panel = {0};
    mc_product product = own->expands ? start_product(own, part, &panel) : (mc_product){0};

    mc_taps deep = mc_taps_on_input(window, MC_DEPTH, part->slice);
    size_t per_row = (size_t)call->shape->dims[0];
    const float *x = mc_operand_row(&call->in[MC_LINEAR_X], part->image / per_row) +
                     mc_strides_offset(&in, part->image % per_row, deep.position, 0);
    size_t before = window->before[MC_HEIGHT], next = 0; /* the input line to load next */
    for (size_t y = part->lines.first; y < part->lines.end; y++) {
        size_t top = y * window->stride[MC_HEIGHT]; /* in the padded input */
        next = mc_size_max(next + before, top) - before;
        for (; next < window->in[MC_HEIGHT] && next + before < top + reach(window, MC_HEIGHT); next++)
            for (size_t i = 0; i < deep.end - deep.first; i++)
                load_line(own, part, &product,
                          x + mc_strides_offset(&in, 0, i * window->dilation[MC_DEPTH], next),
                          ring + (i * own->ring_lines + next % own->ring_lines) * own->line_floats);

        mc_taps down = mc_taps_on_input(window, MC_HEIGHT, y);
        line.count = 0;
        for (size_t i = deep.first; i < deep.end; i++) {
            for (size_t j = down.first, slot = down.position % own->ring_lines; j < down.end; j++) {
                lines[line.count++] =
                    (mc_tap_line){ring + ((i - deep.first) * own->ring_lines + slot) * own->line_floats,
                                  weights + (i * window->size[MC_HEIGHT] + j) * line.size * own->panel};
                slot += window->dilation[MC_HEIGHT];
                slot -= slot < own->ring_lines ? 0 : own->ring_lines;
            }
        }
        line.out = call->out + mc_strides_offset(&out, part->image, part->slice, y) + part->channels.first;
        call->kernels->depthwise(&line);
        if (own->activation.kind != MC_IDENTITY)
            call->kernels->activate_panel(own->activation, line.out, line.pitch, line.width, line.channels,
                                          line.out, line.pitch);
    }
}

static size_t count_bands(const mc_call *call, const mc_geometry *window) {
    size_t lines = window->out[MC_HEIGHT], bands = mc_size_max(1, lines / BAND_LINES);
    return mc_size_max(bands, mc_size_min(call->share.count, 2 * lines / BAND_LINES));
}

/* The work is [image][slice][band][panel]. */
static size_t count_items(const depthwise *own) {
    return mc_count_images(own->call) * own->window.out[MC_DEPTH] * count_bands(own->call, &own->window) *
           mc_ceil_div(own->window.channels, own->panel);
}

static size_t most_shares(const mc_call *call) {
    depthwise own = describe(call);
    return count_items(&own);
}

static mc_status run(const mc_call *call) {
    depthwise own = describe(call);
    size_t channels = own.window.channels, lines = own.window.out[MC_HEIGHT],
           slices = own.window.out[MC_DEPTH];
    size_t panels = mc_ceil_div(channels, own.panel), bands = count_bands(call, &own.window);
    memset((char *)call->scratch + own.ring_start, 0, own.ring_floats * sizeof(float)); /* for the padding */
    mc_interval items = mc_share_of(call->share, count_items(&own));
    for (size_t item = items.first; item < items.end; item++) {
        size_t channel = item % panels * own.panel, slice = item / panels / bands;
        convolve_band(&own, &(band){slice / slices,
                                    slice % slices,
                                    mc_share_of((mc_share){item / panels % bands, bands}, lines),
                                    {channel, mc_size_min(channels, channel + own.panel)}});
    }
    return MC_OK;
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    if (node->op == &mc_op_expand_depthwise)
        out->dims[out->rank - 1] = in[MC_LINEAR_WEIGHTS]->dims[1];
    return mc_window_infer(&node->as.filter.window, in[0], out, error);
}

static mc_status pack_both(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                           mc_weights weights[MC_MAX_MATRICES], mc_error *error) {
    mc_node second = {.inputs = {[MC_LINEAR_WEIGHTS] = node->inputs[MC_DEPTHWISE_WEIGHTS],
                                 [MC_LINEAR_SCALE] = node->inputs[MC_DEPTHWISE_SCALE]}};
    MC_TRY(mc_linear_pack(graph, node, kernels, &weights[0], error));
    return mc_linear_pack(graph, &second, kernels, &weights[1], error);
}

static mc_step_cost measure(const mc_call *call) {
    depthwise own = describe(call);
    double cycles = (double)call->size * (0.5 + (double)mc_volume(own.window.size) / 8);
    if (own.expands)
        cycles += mc_linear_cycles(call) * (double)mc_volume(own.window.stride);
    return (mc_step_cost){cycles, own.ring_start + own.ring_floats * sizeof(float)};
}

const mc_op mc_op_depthwise = {.name = "depthwise convolution",
                               .two_inputs = true,
                               .infer = infer,
                               .pack = mc_linear_pack,
                               .measure = measure,
                               .most_shares = most_shares,
                               .run = run};
const mc_op mc_op_expand_depthwise = {.name = "pointwise and depthwise convolution",
                                      .two_inputs = true,
                                      .infer = infer,
                                      .pack = pack_both,
                                      .measure = measure,
                                      .most_shares = most_shares,
                                      .run = run};
