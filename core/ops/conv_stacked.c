#include <string.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/ops/conv.h"
#include "core/ops/winograd.h"

/* Images that need padding or masking are copied to scratch first, a few at a time. */
typedef struct {
    const mc_conv *conv;
    size_t padded_line, padded_image; /* floats in the stage */
    size_t staged_images;
    /* Scratch holds piece offsets, the staged images, windows copied into rows, their products on the way to
     * a pool, and their lists. */
    size_t images_at, windows_at, products_at, lists_at;
} staging;

static staging plan_staging(const mc_call *call, const mc_conv *conv) {
    enum { STAGE_FLOATS = 16 * 1024 };
    staging stage = {.conv = conv};
    const mc_geometry *window = &conv->window;
    stage.padded_line = (window->before[1] + window->in[1] + window->after[1]) * window->channels;
    stage.padded_image = (window->before[0] + window->in[0] + window->after[0]) * stage.padded_line;
    stage.staged_images = mc_ceil_div(STAGE_FLOATS, stage.padded_image);
    size_t window_floats = (mc_linear_chunk(call, SIZE_MAX) + 6) * call->weights->depth + MC_SLACK;
    stage.images_at = mc_round_up(window->size[0] * window->size[1] * sizeof(size_t), 64);
    stage.windows_at =
        stage.images_at + mc_round_up(stage.staged_images * stage.padded_image * sizeof(float), 64);
    stage.products_at = stage.windows_at + mc_round_up(window_floats * sizeof(float), 64);
    stage.lists_at = stage.products_at + MC_MAX_ROWS * call->weights->columns * sizeof(float);
    return stage;
}

size_t mc_conv_stacked_bytes(const mc_call *call, const mc_conv *conv) {
    staging stage = plan_staging(call, conv);
    return mc_size_max(stage.lists_at + mc_sparse_list_bytes(call->weights->depth),
                       stage.windows_at + mc_winograd_scratch_bytes(call, &conv->window));
}

/* Floats from the start of a staged image to its first value. */
static size_t first_value(const staging *stage) {
    const mc_geometry *window = &stage->conv->window;
    return window->before[0] * stage->padded_line + window->before[1] * window->channels;
}

static void clear_padding(const staging *stage, float *image) {
    size_t lines = stage->conv->window.in[0];
    for (size_t y = 0, from = 0; y <= lines; y++) {
        size_t to = y < lines ? first_value(stage) + y * stage->padded_line : stage->padded_image;
        memset(image + from, 0, (to - from) * sizeof(float));
        from = to + stage->conv->line;
    }
}

/* `image` counts through all the rows. */
static void stage_image(const mc_call *call, const staging *stage, size_t image, float *to) {
    size_t per_row = (size_t)call->shape->dims[0], row = image / per_row,
           first = image % per_row * stage->conv->image;
    const float *from = mc_operand_row(&call->in[MC_LINEAR_X], row) + first;
    size_t piece = call->masks ? mc_size_min(stage->conv->line, call->mask_units) : stage->conv->line;
    size_t bit = call->masks ? first % call->mask_units : 0;
    to += first_value(stage);
    for (size_t y = 0; y < stage->conv->window.in[0]; y++, to += stage->padded_line) {
        for (size_t at = 0; at < stage->conv->line; at += piece, from += piece) {
            if (call->masks)
                call->kernels->drop(from, (mc_row_mask){call->masks[row], bit}, 1, piece, to + at);
            else
                memcpy(to + at, from, piece * sizeof(float));
            bit = bit + piece < call->mask_units ? bit + piece : 0;
        }
    }
}

static mc_pieces find_pieces(const staging *stage, size_t *offsets) {
    const mc_geometry *window = &stage->conv->window;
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
    call->kernels->sparse(product, &(mc_sparse){rows, unmasked}, (char *)call->scratch + stage->lists_at);
}

static void multiply_directly(const mc_call *call, const staging *stage, mc_product product,
                              const mc_pieces *pieces, const float *images, size_t count, float density) {
    const mc_conv *conv = stage->conv;
    size_t each = conv->cell_positions, filters = product.out_stride, y = 0, x = 0;
    size_t down = conv->window.stride[0] * stage->padded_line,
           across = conv->window.stride[1] * conv->window.channels;
    float *out = product.out, *unpooled = (float *)((char *)call->scratch + stage->products_at);
    for (size_t left = count * conv->grid[0] * conv->grid[1], cells; left;
         left -= cells, out += cells * filters) {
        const float *rows[MC_MAX_ROWS];
        cells = mc_linear_chunk(call, left * each) / each;
        for (size_t r = 0; r < cells * each; r += each) {
            rows[r] = images + y * conv->cell[0] * down + x * conv->cell[1] * across;
            for (size_t i = 1; i < each; i++)
                rows[r + i] = rows[r] + i / 2 * down + i % 2 * across;
            if (++x < conv->grid[1])
                continue;
            x = 0;
            if (++y < conv->grid[0])
                continue;
            y = 0;
            images += stage->padded_image;
        }
        product.rows = cells * each;
        product.out = each > 1 ? unpooled : out;
        multiply_windows(call, stage, &product, rows, pieces, density);
        mc_geometry pool = {{1, product.rows}, {1, cells}, {1, each}, {1, each}, {1, 1}, .channels = filters};
        if (each > 1)
            call->kernels->pool(&pool, MC_REDUCE_MAX, false, unpooled, out);
    }
}

static float find_density(const mc_call *call, const staging *stage, const float *image) {
    return (float)call->kernels->count_nonzero(image, stage->padded_image) / (float)stage->padded_image;
}

/* Winograd's method rounds in its own way, so an image must choose it whatever its neighbours are. */
static void multiply_images(const mc_call *call, const staging *stage, const float *images, size_t count,
                            float *out) {
    const mc_geometry *window = &stage->conv->window;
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
        product.out = out + first * stage->conv->grid[0] * stage->conv->grid[1] * product.out_stride;
        if (gains)
            mc_winograd_run(call, product,
                            (mc_winograd){window, own, end - first, stage->padded_image, stage->padded_line,
                                          stage->conv->cell_positions > 1, 0},
                            (float *)((char *)call->scratch + stage->windows_at));
        else
            multiply_directly(call, stage, product, &pieces, own, end - first, own_density);
    }
}

void mc_conv_stacked(const mc_call *call, const mc_conv *conv) {
    const staging planned = plan_staging(call, conv), *stage = &planned;
    size_t images = call->rows * (size_t)call->shape->dims[0];
    if (!call->masks && stage->padded_image == stage->conv->image) {
        multiply_images(call, stage, call->in[MC_LINEAR_X].data, images, call->out);
        return;
    }
    float *staged = (float *)((char *)call->scratch + stage->images_at);
    size_t out_image = call->size / (size_t)call->shape->dims[0];
    for (size_t i = 0; stage->padded_image != conv->image && i < mc_size_min(images, stage->staged_images);
         i++)
        clear_padding(stage, staged + i * stage->padded_image);
    for (size_t first = 0; first < images; first += stage->staged_images) {
        size_t count = mc_size_min(stage->staged_images, images - first);
        for (size_t i = 0; i < count; i++)
            stage_image(call, stage, first + i, staged + i * stage->padded_image);
        multiply_images(call, stage, staged, count, call->out + first * out_image);
    }
}
