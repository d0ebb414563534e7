/* A convolution, as one matrix product whose rows are the windows of all the samples, read in place. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/ops/linear.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    out->dims[out->rank - 1] = in[1]->dims[in[1]->rank - 1];
    return mc_window_infer(&node->as.filter.window, in[0], out, error);
}

/* Images that need padding or masking are copied to scratch first, a few at a time. */
typedef struct {
    mc_geometry window;
    size_t line, image;               /* floats in the input */
    size_t padded_line, padded_image; /* and in the stage */
    size_t staged_images;
    /* Scratch holds piece offsets or runs, the staged images, windows copied into rows, and their lists. */
    size_t images_at, windows_at, lists_at;
} staging;

static staging plan_staging(const mc_call *call) {
    enum { STAGE_FLOATS = 16 * 1024 };
    staging stage = {.window = mc_window_geometry(call)};
    const mc_geometry *window = &stage.window;
    stage.line = window->in[1] * window->channels;
    stage.image = window->in[0] * stage.line;
    stage.padded_line = (window->before[1] + window->in[1] + window->after[1]) * window->channels;
    stage.padded_image = (window->before[0] + window->in[0] + window->after[0]) * stage.padded_line;
    stage.staged_images = mc_ceil_div(STAGE_FLOATS, stage.padded_image);
    size_t window_floats = (mc_linear_chunk(call, SIZE_MAX) + 6) * call->weights->depth + MC_SLACK;
    stage.images_at = mc_round_up(window->size[0] * window->size[1] * sizeof(mc_run), 64);
    stage.windows_at =
        stage.images_at + mc_round_up(stage.staged_images * stage.padded_image * sizeof(float), 64);
    stage.lists_at = stage.windows_at + window_floats * sizeof(float);
    return stage;
}

static mc_status pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                      mc_weights weights[MC_MAX_MATRICES], mc_error *error) {
    MC_TRY(mc_linear_pack(graph, node, kernels, weights, error));
    return mc_winograd_pack(graph, node, kernels, &weights[1], error);
}

static mc_work measure(const mc_call *call) {
    staging stage = plan_staging(call);
    return (mc_work){mc_linear_cycles(call),
                     mc_size_max(stage.lists_at + mc_sparse_list_bytes(call->weights->depth),
                                 stage.windows_at + mc_winograd_scratch_bytes(call, &stage.window))};
}

/* `image` counts through all the rows. */
static void stage_image(const mc_call *call, const staging *stage, size_t image, float *to) {
    size_t per_row = (size_t)call->shape->dims[0], row = image / per_row,
           first = image % per_row * stage->image;
    const float *from = mc_operand_row(&call->in[MC_LINEAR_X], row) + first;
    size_t piece = call->masks ? mc_size_min(stage->line, call->mask_units) : stage->line;
    size_t bit = call->masks ? first % call->mask_units : 0;
    to += stage->window.before[0] * stage->padded_line + stage->window.before[1] * stage->window.channels;
    for (size_t y = 0; y < stage->window.in[0]; y++, to += stage->padded_line) {
        for (size_t at = 0; at < stage->line; at += piece, from += piece) {
            if (call->masks)
                call->kernels->drop(from, (mc_row_mask){call->masks[row], bit}, 1, piece, to + at);
            else
                memcpy(to + at, from, piece * sizeof(float));
            bit = bit + piece < call->mask_units ? bit + piece : 0;
        }
    }
}

static mc_pieces find_pieces(const staging *stage, size_t *offsets) {
    const mc_geometry *window = &stage->window;
    size_t joined = window->dilation[1] == 1 ? window->size[1] : 1, count = 0;
    for (size_t i = 0; i < window->size[0]; i++)
        for (size_t j = 0; j < window->size[1]; j += joined)
            offsets[count++] =
                i * window->dilation[0] * stage->padded_line + j * window->dilation[1] * window->channels;
    return (mc_pieces){offsets, count, joined * window->channels};
}

/* With many filters, it pays to copy windows that are mostly zeros into rows for the sparse kernel. */
static float sparse_cycles(const mc_call *call, const mc_pieces *pieces, float density, float rows) {
    float depth = (float)call->weights->depth;
    float copying = pieces->count > 1 ? depth / 4 + 12 * (float)pieces->count : 0;
    return copying + mc_sparse_cycles(depth, density * depth, mc_linear_vectors(call), rows);
}

static float dense_cycles(const mc_call *call, float rows) {
    return mc_dense_cycles((float)call->weights->depth, mc_linear_vectors(call), rows);
}

static void multiply_windows(const mc_call *call, const staging *stage, const mc_product *product,
                             const float **rows, const mc_pieces *pieces, float density) {
    static const mc_row_mask unmasked[MC_MAX_ROWS];
    if (sparse_cycles(call, pieces, density, (float)product->rows) >=
        dense_cycles(call, (float)product->rows)) {
        call->kernels->dense(product, rows, pieces);
        return;
    }
    float *copy = (float *)((char *)call->scratch + stage->windows_at);
    for (size_t r = 0; pieces->count > 1 && r < product->rows; r++) {
        for (size_t i = 0; i < pieces->count; i++)
            memcpy(copy + i * pieces->length, rows[r] + pieces->offsets[i], pieces->length * sizeof(float));
        rows[r] = copy;
        copy += call->weights->depth;
    }
    call->kernels->sparse(product, &(mc_sparse){rows, unmasked, NULL},
                          (char *)call->scratch + stage->lists_at);
}

static void multiply_directly(const mc_call *call, const staging *stage, mc_product product,
                              const mc_pieces *pieces, const float *images, size_t count, float density) {
    const mc_geometry *window = &stage->window;
    size_t y = 0, x = 0;
    for (size_t left = count * window->out[0] * window->out[1]; left; left -= product.rows) {
        const float *rows[MC_MAX_ROWS];
        product.rows = mc_linear_chunk(call, left);
        for (size_t r = 0; r < product.rows; r++) {
            rows[r] = images + y * window->stride[0] * stage->padded_line +
                      x * window->stride[1] * window->channels;
            if (++x < window->out[1])
                continue;
            x = 0;
            if (++y < window->out[0])
                continue;
            y = 0;
            images += stage->padded_image;
        }
        multiply_windows(call, stage, &product, rows, pieces, density);
        product.out += product.rows * product.out_stride;
    }
}

static float find_density(const mc_call *call, const staging *stage, const float *image) {
    return (float)call->kernels->count_nonzero(image, stage->padded_image) / (float)stage->padded_image;
}

/* Winograd's method rounds in its own way, so an image must choose it whatever its neighbours are. */
static void multiply_images(const mc_call *call, const staging *stage, const float *images, size_t count,
                            float *out) {
    const mc_geometry *window = &stage->window;
    mc_pieces pieces = find_pieces(stage, call->scratch);
    mc_product product = mc_linear_product(call);
    product.out_stride = call->weights->columns;
    float cycles = mc_winograd_cycles(call, window), density = find_density(call, stage, images);
    bool may_gain = cycles < dense_cycles(call, 100);
    for (size_t first = 0, end; first < count; first = end) {
        bool gains = may_gain && cycles < sparse_cycles(call, &pieces, density, 100);
        float own_density = density;
        for (end = may_gain ? first + 1 : count; end < count; end++) {
            density = find_density(call, stage, images + end * stage->padded_image);
            if (gains != (cycles < sparse_cycles(call, &pieces, density, 100)))
                break;
        }
        const float *own = images + first * stage->padded_image;
        product.out = out + first * window->out[0] * window->out[1] * product.out_stride;
        if (gains)
            mc_winograd_run(
                call, product,
                (mc_winograd){window, own, end - first, stage->padded_image, stage->padded_line, 0},
                (float *)((char *)call->scratch + stage->windows_at));
        else
            multiply_directly(call, stage, product, &pieces, own, end - first, own_density);
    }
}

static void multiply_all(const mc_call *call, const staging *stage) {
    size_t images = call->rows * (size_t)call->shape->dims[0];
    if (!call->masks && stage->padded_image == stage->image) {
        multiply_images(call, stage, call->in[MC_LINEAR_X].data, images, call->out);
        return;
    }
    float *staged = (float *)((char *)call->scratch + stage->images_at);
    size_t out_image = call->size / (size_t)call->shape->dims[0];
    if (stage->padded_image != stage->image)
        memset(staged, 0, mc_size_min(images, stage->staged_images) * stage->padded_image * sizeof(float));
    for (size_t first = 0; first < images; first += stage->staged_images) {
        size_t count = mc_size_min(stage->staged_images, images - first);
        for (size_t i = 0; i < count; i++)
            stage_image(call, stage, first + i, staged + i * stage->padded_image);
        multiply_images(call, stage, staged, count, call->out + first * out_image);
    }
}

/* The runs of the input that one output position reads; the padding adds nothing. */
static size_t find_runs(const mc_call *call, const staging *stage, size_t position, mc_run *runs) {
    const mc_geometry *window = &stage->window;
    size_t column = position % window->out[1], row = position / window->out[1] % window->out[0];
    size_t image = position / window->out[1] / window->out[0], count = 0;
    for (size_t i = 0; i < window->size[0]; i++) {
        size_t y = row * window->stride[0] + i * window->dilation[0] - window->before[0]; /* may wrap */
        for (size_t j = 0; y < window->in[0] && j < window->size[1]; j++) {
            size_t x = column * window->stride[1] + j * window->dilation[1] - window->before[1];
            if (x >= window->in[1])
                continue;
            size_t first = image * stage->image + y * stage->line + x * window->channels;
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

static mc_status run(const mc_call *call) {
    if (mc_linear_reuse_full(call))
        return MC_OK;
    staging stage = plan_staging(call);
    bool joined = stage.window.dilation[1] == 1 && call->mask_units >= stage.line;
    if (!mc_linear_should_thin(call, stage.window.size[0] * (joined ? 1 : stage.window.size[1]),
                               mc_winograd_cycles(call, &stage.window))) {
        multiply_all(call, &stage);
        return MC_OK;
    }
    for (size_t position = 0; position < call->size / call->weights->columns; position++)
        mc_linear_thin(call, position, call->scratch, find_runs(call, &stage, position, call->scratch));
    return MC_OK;
}

const mc_op mc_op_conv = {
    .name = "convolution", .two_inputs = true, .infer = infer, .pack = pack, .measure = measure, .run = run};

static mc_value add_filter(mc_graph *graph, const mc_op *op, mc_value x, mc_value weights, mc_window window) {
    mc_node node = mc_linear_node(op, x, weights);
    node.as.filter.window = window;
    return mc_graph_add(graph, node);
}

/* A depthwise convolution with several filters a channel first repeats each channel. */
static mc_value repeat_channels(mc_graph *graph, mc_value x, int64_t times) {
    mc_shape shape = mc_graph_shape(graph, x), split = shape;
    split.dims[split.rank++] = 1;
    shape.dims[shape.rank - 1] *= times;
    x = mc_graph_reshape(graph, x, split);
    x = mc_graph_binary(graph, MC_MULTIPLY, x, mc_graph_fill(graph, MC_SHAPE(times), 1));
    return mc_graph_reshape(graph, x, shape);
}

static mc_value add_groups(mc_graph *graph, mc_value x, mc_value weights, mc_window window, int64_t groups) {
    mc_shape kernel = mc_graph_shape(graph, weights);
    int64_t channels = kernel.dims[kernel.rank - 2], filters = kernel.dims[kernel.rank - 1] / groups;
    mc_value *parts = calloc((size_t)groups, sizeof *parts);
    if (!parts)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (int64_t g = 0; g < groups && graph->status == MC_OK; g++) {
        mc_value own_x = mc_graph_slice(graph, x, -1, g * channels, (g + 1) * channels, 1);
        mc_value own_weights = mc_graph_slice(graph, weights, -1, g * filters, (g + 1) * filters, 1);
        parts[g] = add_filter(graph, &mc_op_conv, own_x, own_weights, window);
    }
    mc_value joined = mc_graph_concat(graph, parts, (size_t)groups, -1);
    free(parts);
    return joined;
}

static bool is_pointwise(const mc_window *window, int axes) {
    for (int axis = 0; axis < axes; axis++)
        if (window->size[axis] != 1 || window->stride[axis] != 1 ||
            (window->padding == MC_PAD_EXPLICIT && (window->before[axis] || window->after[axis])))
            return false;
    return true;
}

mc_value mc_graph_conv(mc_graph *graph, mc_value x, mc_value weights, mc_window window, int64_t groups) {
    mc_shape shape = mc_graph_shape(graph, x), kernel = mc_graph_shape(graph, weights);
    if (!mc_graph_data(graph, weights))
        return mc_graph_fail(graph, MC_UNSUPPORTED, "a convolution's weights must be constant");
    if (kernel.rank != 3 && kernel.rank != 4)
        return mc_graph_fail(graph, MC_UNSUPPORTED, "only 1-D and 2-D convolutions are supported");
    int64_t channels = kernel.dims[kernel.rank - 2], filters = kernel.dims[kernel.rank - 1];
    if (shape.rank != kernel.rank || groups < 1 || groups > filters || filters % groups ||
        shape.dims[shape.rank - 1] != channels * groups)
        return mc_graph_fail(graph, MC_INVALID, "an input of shape %s does not fit filters of shape %s",
                             mc_shape_format(&shape).text, mc_shape_format(&kernel).text);
    window.ceil_mode = false;
    for (int axis = 0; axis < kernel.rank - 2; axis++)
        window.size[axis] = kernel.dims[axis];
    if (groups > 1 && channels == 1) {
        x = filters > groups ? repeat_channels(graph, x, filters / groups) : x;
        return add_filter(graph, &mc_op_depthwise, x, weights, window);
    }
    if (groups > 1)
        return add_groups(graph, x, weights, window, groups);
    if (is_pointwise(&window, kernel.rank - 2))
        return mc_graph_matmul(graph, x, mc_graph_reshape(graph, weights, MC_SHAPE(channels, filters)));
    return add_filter(graph, &mc_op_conv, x, weights, window);
}
