/* A depthwise convolution, perhaps with the pointwise layer that expands its input, as in MobileNet's and
 * EfficientNet's blocks.
 *
 * It takes one panel of channels at a time, and goes down a tile of the image. The input lines under the
 * window are kept in a ring, padded, where they stay in L1. Each is copied there, or is computed there by the
 * pointwise layer, whose output, the largest tensor of such a block, is thus never written out. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/kernels/weights.h"
#include "core/ops/linear.h"
#include "core/ops/window.h"

enum {
    /* A tile computes again the input lines that it shares with the one above. That costs little with this
     * many output lines, or even with half of them if it lets a thread keep to its own part of the image. */
    TILE_LINES = 24,
    TILE_COLUMNS = 256, /* of the input, or a few windows if those are more; longer lines are cut */
    LINE_FLOATS = MC_CACHE_LINE / sizeof(float),
};

typedef struct {
    const mc_call *call;
    mc_geometry window; /* its channels are the output's */
    bool expands;
    const mc_weights *weights; /* a row for each tap */
    const float *bias;
    float low, high;
    mc_activation activation;
    size_t panel; /* channels */
    size_t tiles_down, tiles_across, panels;
    size_t ring_lines, line_floats; /* a ring is [slice][ring_lines][line_floats] */
    size_t ring_start, ring_floats; /* in the scratch, after the list of tap lines */
} depthwise;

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

    size_t lines = window->out[MC_HEIGHT], columns = window->out[MC_WIDTH];
    own.tiles_down = mc_size_max(mc_size_max(1, lines / TILE_LINES),
                                 mc_size_min(call->share.count, 2 * lines / TILE_LINES));
    size_t span = mc_size_max(TILE_COLUMNS, 4 * mc_covered(window, MC_WIDTH, 1));
    own.tiles_across = mc_ceil_div(columns, mc_ceil_div(span, window->stride[MC_WIDTH]));
    own.panels = mc_ceil_div(window->channels, own.panel);

    size_t slices = mc_size_min(window->size[MC_DEPTH], window->in[MC_DEPTH]);
    own.ring_lines = mc_size_min(mc_covered(window, MC_HEIGHT, 1), window->in[MC_HEIGHT]);
    own.line_floats = mc_covered(window, MC_WIDTH, mc_ceil_div(columns, own.tiles_across)) * own.panel;
    own.ring_start = mc_round_up(slices * own.ring_lines * sizeof(mc_tap_line), MC_CACHE_LINE);
    own.ring_floats = slices * own.ring_lines * own.line_floats + own.panel * 2 * MC_DEPTHWISE_STRIP;
    return own;
}

/* A panel of channels, in a box of one output slice. */
typedef struct {
    size_t image, slice;
    mc_interval lines, columns, channels;
    mc_interval inputs; /* the columns of the input under its windows */
    size_t padding;     /* the columns before those */
    bool is_padded;     /* at either end */
} tile;

/* The tiles are [image][slice][down][across][panel]. */
static size_t count_tiles(const depthwise *own) {
    return mc_count_images(own->call) * own->window.out[MC_DEPTH] * own->tiles_down * own->tiles_across *
           own->panels;
}

static tile find_tile(const depthwise *own, size_t index) {
    const mc_geometry *window = &own->window;
    size_t box = index / own->panels, slice = box / own->tiles_across / own->tiles_down;
    tile found = {
        .image = slice / window->out[MC_DEPTH],
        .slice = slice % window->out[MC_DEPTH],
        .lines = mc_share_of((mc_share){box / own->tiles_across % own->tiles_down, own->tiles_down},
                             window->out[MC_HEIGHT]),
        .columns = mc_share_of((mc_share){box % own->tiles_across, own->tiles_across}, window->out[MC_WIDTH]),
        .channels = mc_linear_columns(own->call, (mc_share){index % own->panels, own->panels})};
    /* In the padded line. */
    size_t before = window->before[MC_WIDTH], start = found.columns.first * window->stride[MC_WIDTH];
    size_t end = start + mc_covered(window, MC_WIDTH, found.columns.end - found.columns.first);
    size_t first = mc_size_max(start, before), last = mc_size_min(end, before + window->in[MC_WIDTH]);
    found.is_padded = first > start || last < end;
    if (first < last) {
        found.inputs = (mc_interval){first - before, last - before};
        found.padding = first - start;
    }
    return found;
}

/* The pointwise layer's product for the tile's channels. Its input lines share the fetching of the next
 * panel. */
static mc_product start_product(const depthwise *own, const tile *part, mc_weights *panel) {
    mc_product product = mc_linear_product_of(own->call, part->channels, panel);
    product.out_stride = own->panel;
    if (part->channels.end < own->window.channels) {
        size_t lines = (part->lines.end - part->lines.first) * own->window.stride[MC_HEIGHT];
        product.upcoming = (const char *)(panel->panels + panel->panel_stride);
        product.upcoming_bytes = mc_ceil_div(own->panel * sizeof(float), lines);
    }
    return product;
}

/* Puts the tile's part of an input line into the ring. */
static void load_line(const depthwise *own, const tile *part, mc_product *product, const float *x,
                      float *to) {
    const mc_call *call = own->call;
    size_t width = part->inputs.end - part->inputs.first, depth = mc_last_size(call->in[MC_LINEAR_X].shape);
    size_t channels = part->channels.end - part->channels.first;
    x += part->inputs.first * depth;
    to += part->padding * own->panel;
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

static float *ring_line(const depthwise *own, size_t slice, size_t slot) {
    float *ring = (float *)((char *)own->call->scratch + own->ring_start);
    return ring + (slice * own->ring_lines + slot) * own->line_floats;
}

/* Lists the ring's lines under output line y, and returns how many. */
static size_t list_taps(const depthwise *own, mc_taps deep, size_t y, const float *weights,
                        mc_tap_line *lines) {
    const mc_geometry *window = &own->window;
    mc_taps down = mc_taps_on_input(window, MC_HEIGHT, y);
    size_t count = 0;
    for (size_t i = deep.first; i < deep.end; i++) {
        for (size_t j = down.first, slot = down.position % own->ring_lines; j < down.end; j++) {
            size_t first_tap = (i * window->size[MC_HEIGHT] + j) * window->size[MC_WIDTH];
            lines[count++] =
                (mc_tap_line){ring_line(own, i - deep.first, slot), weights + first_tap * own->panel};
            slot += window->dilation[MC_HEIGHT];
            if (slot >= own->ring_lines)
                slot -= own->ring_lines;
        }
    }
    return count;
}

/* The taps' weights for the tile's channels. Those of the next panel are asked for. */
static const float *fetch_weights(const depthwise *own, const tile *part) {
    mc_weights panel =
        mc_weights_columns(own->weights, own->call->kernels, part->channels.first, part->channels.end);
    if (part->channels.end < own->window.channels)
        for (size_t i = 0; i < panel.panel_stride; i += LINE_FLOATS)
            __builtin_prefetch(panel.panels + panel.panel_stride + i);
    return panel.panels;
}

static void convolve_tile(const depthwise *own, const tile *part) {
    const mc_call *call = own->call;
    const mc_geometry *window = &own->window;
    mc_depthwise_line line = {.taps = call->scratch,
                              .size = window->size[MC_WIDTH],
                              .stride = window->stride[MC_WIDTH],
                              .dilation = window->dilation[MC_WIDTH],
                              .width = part->columns.end - part->columns.first,
                              .channels = part->channels.end - part->channels.first,
                              .pitch = window->channels,
                              .bias = own->bias ? own->bias + part->channels.first : NULL,
                              .low = own->low,
                              .high = own->high};
    const float *weights = fetch_weights(own, part);
    mc_weights panel = {0};
    mc_product product = own->expands ? start_product(own, part, &panel) : (mc_product){0};

    mc_strides in = mc_strides_of(window->in, mc_last_size(call->in[MC_LINEAR_X].shape));
    mc_strides out = mc_strides_of(window->out, window->channels);
    mc_taps deep = mc_taps_on_input(window, MC_DEPTH, part->slice);
    const float *x =
        mc_operand_image(&call->in[MC_LINEAR_X], part->image, in.image) + deep.position * in.slice;
    size_t before = window->before[MC_HEIGHT], next = 0; /* the input line to load next */
    for (size_t y = part->lines.first; y < part->lines.end; y++) {
        size_t top = y * window->stride[MC_HEIGHT],
               bottom = top + mc_covered(window, MC_HEIGHT, 1); /* padded */
        next = mc_size_max(next + before, top) - before;
        for (; next < window->in[MC_HEIGHT] && next + before < bottom; next++)
            for (size_t i = 0; i < deep.end - deep.first; i++)
                load_line(own, part, &product,
                          x + mc_strides_offset(&in, 0, i * window->dilation[MC_DEPTH], next),
                          ring_line(own, i, next % own->ring_lines));
        line.count = list_taps(own, deep, y, weights, call->scratch);
        line.out = call->out + mc_strides_offset(&out, part->image, part->slice, y) +
                   part->columns.first * line.pitch + part->channels.first;
        call->kernels->depthwise(&line);
        if (own->activation.kind != MC_IDENTITY)
            call->kernels->activate_panel(own->activation, line.out, line.pitch, line.width, line.channels,
                                          line.out, line.pitch);
    }
}

static size_t most_shares(const mc_call *call) {
    depthwise own = describe(call);
    return count_tiles(&own);
}

static mc_status run(const mc_call *call) {
    depthwise own = describe(call);
    mc_interval tiles = mc_share_of(call->share, count_tiles(&own));
    for (size_t index = tiles.first; index < tiles.end; index++) {
        tile part = find_tile(&own, index);
        /* The padding stays zero as long as the tiles have the same columns. */
        if (index == tiles.first || (part.is_padded && own.tiles_across > 1))
            memset(ring_line(&own, 0, 0), 0, own.ring_floats * sizeof(float));
        convolve_tile(&own, &part);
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
