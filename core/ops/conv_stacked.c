/* A convolution as a matrix product, a tile at a time: x is [images][depth][height][width][channels], each
 * window is a row of taps * channels values, and the weights are [taps * channels][filters]. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/ops/conv_tiles.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"

enum {
    MANY_ROWS = 100, /* for the cost model: enough that waiting for the weights does not count */
    CACHED_WEIGHTS = 128 * 1024,
};

/* Where each part of the scratch starts, in bytes. The offsets of a window's pieces come first. */
typedef struct {
    size_t tile;
    size_t windows;  /* copied into rows, for the sparse kernel; or all that Winograd's method needs */
    size_t products; /* on their way to a pool */
    size_t lists;    /* of the sparse kernel */
    size_t end;
} scratch_layout;

typedef struct {
    const mc_call *call;
    const mc_conv *conv;
    scratch_layout scratch;
    bool is_padded;
    mc_interval filters; /* to compute for the current tile */
} convolution;

static size_t float_bytes(size_t count) {
    return mc_round_up(count * sizeof(float), MC_CACHE_LINE);
}

static scratch_layout lay_out_scratch(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling) {
    const mc_weights *weights = call->weights;
    scratch_layout at = {.tile = mc_round_up(mc_volume(conv->window.size) * sizeof(size_t), MC_CACHE_LINE)};
    at.windows = at.tile + float_bytes(tiling->images * tiling->padded.image);
    at.products = at.windows + float_bytes(mc_linear_chunk_limit(call) * weights->depth + MC_SLACK);
    at.lists = at.products + float_bytes(MC_MAX_ROWS * weights->columns);
    at.end = mc_size_max(at.lists + mc_sparse_list_bytes(weights->depth),
                         at.windows + mc_winograd_scratch_bytes(call));
    return at;
}

size_t mc_conv_stacked_bytes(const mc_call *call, const mc_conv *conv) {
    mc_tiling tiling = mc_tiling_choose(conv);
    return lay_out_scratch(call, conv, &tiling).end;
}

static void *scratch_at(const convolution *own, size_t offset) {
    return (char *)own->call->scratch + offset;
}

/* Without dilation, the taps of one line of a window are neighbours in memory, and make one piece. */
static size_t taps_in_piece(const mc_geometry *window) {
    return window->dilation[MC_WIDTH] == 1 ? window->size[MC_WIDTH] : 1;
}

static mc_pieces find_pieces(const mc_geometry *window, const mc_strides *in, size_t *offsets) {
    const size_t *size = window->size, *dilation = window->dilation;
    size_t joined = taps_in_piece(window), count = 0;
    for (size_t i = 0; i < size[MC_DEPTH]; i++)
        for (size_t j = 0; j < size[MC_HEIGHT]; j++)
            for (size_t k = 0; k < size[MC_WIDTH]; k += joined)
                offsets[count++] = mc_strides_offset(in, 0, i * dilation[MC_DEPTH], j * dilation[MC_HEIGHT]) +
                                   k * dilation[MC_WIDTH] * window->channels;
    return (mc_pieces){offsets, count, joined * window->channels};
}

/* With many filters, it pays to copy windows that are mostly zeros into rows for the sparse kernel. */
static float sparse_cycles(const convolution *own, float density, float rows) {
    float depth = (float)own->call->weights->depth;
    size_t pieces = mc_volume(own->conv->window.size) / taps_in_piece(&own->conv->window);
    float copying = pieces > 1 ? depth / 4 + 12 * (float)pieces : 0;
    /* Large weights come from memory again for each chunk of rows, which are few when they are long. */
    float waiting = own->call->weights->depth * own->call->weights->columns > CACHED_WEIGHTS ? 2 : 1;
    return copying + waiting * mc_sparse_cycles(depth, density * depth, mc_linear_vectors(own->call), rows);
}

static float dense_cycles(const convolution *own, float rows) {
    return mc_dense_cycles((float)own->call->weights->depth, mc_linear_vectors(own->call), rows);
}

static void multiply_windows(const convolution *own, const mc_product *product, const float **rows,
                             const mc_pieces *pieces, float density) {
    static const mc_row_mask unmasked[MC_MAX_ROWS];
    const mc_call *call = own->call;
    if (sparse_cycles(own, density, (float)product->rows) >= dense_cycles(own, (float)product->rows)) {
        call->kernels->dense(product, rows, pieces);
        return;
    }
    float *copy = scratch_at(own, own->scratch.windows);
    for (size_t r = 0; pieces->count > 1 && r < product->rows; r++) {
        for (size_t i = 0; i < pieces->count; i++)
            memcpy(copy + i * pieces->length, rows[r] + pieces->offsets[i], pieces->length * sizeof(float));
        rows[r] = copy;
        copy += call->weights->depth;
    }
    call->kernels->sparse(product, &(mc_sparse){rows, unmasked}, scratch_at(own, own->scratch.lists));
}

/* A window position in a tile. */
typedef struct {
    size_t image, slice, line, column;
} position;

/* Lists the windows of the next `count` outputs, those that one pool covers side by side. */
static void list_windows(const mc_conv *conv, const mc_tile *tile, position *next, size_t count,
                         const float **rows) {
    const size_t *stride = conv->window.stride, *pool = conv->pool;
    size_t down = stride[MC_HEIGHT] * tile->in.line, across = stride[MC_WIDTH] * conv->window.channels;
    position at = *next;
    while (count) {
        const float *line =
            tile->x + mc_strides_offset(&tile->in, at.image, at.slice * stride[MC_DEPTH], 0) + at.line * down;
        for (; count && at.column < tile->size[MC_WIDTH]; count--, at.column += pool[MC_WIDTH]) {
            *rows++ = line + at.column * across;
            for (size_t i = 1; i < pool[MC_HEIGHT] * pool[MC_WIDTH]; i++)
                *rows++ = line + i / 2 * down + (at.column + i % 2) * across;
        }
        if (at.column < tile->size[MC_WIDTH])
            break;
        at = (position){at.image, at.slice, at.line + pool[MC_HEIGHT], 0};
        if (at.line == tile->size[MC_HEIGHT])
            at = (position){at.image, at.slice + 1, 0, 0};
        if (at.slice == tile->size[MC_DEPTH])
            at = (position){at.image + 1, 0, 0, 0};
    }
    *next = at;
}

/* A tile's outputs lie in `count` stretches of memory, one slice apart, of `outputs` positions each. */
typedef struct {
    size_t count, outputs;
} stretches;

static stretches find_stretches(const mc_conv *conv, const mc_tile *tile) {
    size_t outputs = tile->images * mc_volume(tile->size) / mc_volume(conv->pool);
    if (tile->size[MC_HEIGHT] == conv->out[MC_HEIGHT] * conv->pool[MC_HEIGHT])
        return (stretches){1, outputs};
    return (stretches){tile->size[MC_DEPTH], outputs / tile->size[MC_DEPTH]};
}

static mc_tile copy_tile(const convolution *own, const mc_tile *tile) {
    return mc_tile_copy(own->call, own->conv, tile, scratch_at(own, own->scratch.tile));
}

static void multiply_directly(const convolution *own, const mc_tile *located, float density) {
    const mc_call *call = own->call;
    mc_tile tile = own->is_padded || mc_tile_needs_copy(call, located) ? copy_tile(own, located) : *located;
    tile.x += mc_strides_offset(&tile.in, 0, (size_t)tile.corner[MC_DEPTH], (size_t)tile.corner[MC_HEIGHT]);
    mc_pieces pieces = find_pieces(&own->conv->window, &tile.in, call->scratch);
    size_t pooled = mc_volume(own->conv->pool), filters = call->weights->columns;
    mc_weights weights;
    mc_product product = mc_linear_product_of(own->call, own->filters, &weights);
    stretches all = find_stretches(own->conv, &tile);
    position next = {0};
    for (size_t stretch = 0; stretch < all.count; stretch++) {
        float *out = tile.y + stretch * tile.out.slice;
        for (size_t left = all.outputs, count; left; left -= count, out += count * filters) {
            const float *rows[MC_MAX_ROWS];
            count = mc_linear_chunk(call, left * pooled) / pooled;
            list_windows(own->conv, &tile, &next, count, rows);
            product.rows = count * pooled;
            product.out = pooled > 1 ? scratch_at(own, own->scratch.products) : out + own->filters.first;
            multiply_windows(own, &product, rows, &pieces, density);
            if (pooled > 1) {
                mc_geometry pool = mc_tiling_geometry(1, product.rows, 1, pooled, filters);
                call->kernels->pool(&pool, MC_REDUCE_MAX, false, product.out, 0, 1, out);
            }
            mc_linear_epilogue_of(own->call, own->filters, out, count);
        }
    }
}

/* The kernel can add the addend before its clamp. That is the node's order if the node has no clamp, and the
 * clamp is then free to be a ReLU after the addend. Returns whether the epilogue is still to be done. */
static bool take_epilogue(const mc_call *call, mc_product *product, mc_tile *tile) {
    const mc_operand *addend = &call->in[MC_LINEAR_ADDEND];
    mc_activation activation = call->node->as.filter.activation;
    if (!addend->data || product->low != -INFINITY || product->high != INFINITY ||
        (!addend->stride && call->shape->dims[0] > 1))
        return true;
    if (activation.kind != MC_IDENTITY && !mc_activation_bounds(activation, &product->low, &product->high))
        return true;
    size_t at = (size_t)(tile->y - call->out);
    tile->addend = mc_operand_row(addend, at / call->size) + at % call->size;
    tile->addend_image = addend->stride ? tile->out.image : 0;
    return false;
}

static void multiply_by_winograd(const convolution *own, const mc_tile *located) {
    mc_tile tile = mc_tile_needs_copy(own->call, located) ? copy_tile(own, located) : *located;
    mc_weights weights;
    mc_product product = mc_linear_product_of(own->call, own->filters, &weights);
    bool has_epilogue = take_epilogue(own->call, &product, &tile);
    mc_winograd_run(own->call, &product, own->filters.first, tile, scratch_at(own, own->scratch.windows));
    stretches all = find_stretches(own->conv, &tile);
    for (size_t stretch = 0; has_epilogue && stretch < all.count; stretch++)
        mc_linear_epilogue_of(own->call, own->filters, tile.y + stretch * tile.out.slice, all.outputs);
}

/* The input under the middle of a tile, or the nearest to it. */
static size_t middle_of(const convolution *own, const mc_tile *tile, int axis) {
    ptrdiff_t middle =
        tile->corner[axis] + (ptrdiff_t)(tile->size[axis] / 2 * own->conv->window.stride[axis]);
    return middle < 0 ? 0 : mc_size_min((size_t)middle, tile->extent[axis] - 1);
}

/* The share of values that are kept and not zero: in all of a small image, or in the middle line of a tile.
 */
static float find_density(const convolution *own, const mc_tile *tile, size_t image) {
    enum { SMALL_FLOATS = 16 * 1024 };
    const mc_call *call = own->call;
    const float *x = mc_tile_images(call, tile, image, image + 1).x;
    size_t count = tile->in.image;
    if (count > SMALL_FLOATS) {
        x += mc_strides_offset(&tile->in, 0, middle_of(own, tile, MC_DEPTH), middle_of(own, tile, MC_HEIGHT));
        count = tile->in.line;
    }
    float kept = call->masks ? 1 - call->node->dropout.rate : 1;
    return kept * (float)call->kernels->count_nonzero(x, count) / (float)count;
}

/* Winograd's method rounds in its own way, so an image must choose it whatever its neighbours are. Images
 * in a row that choose alike are computed together. */
static void multiply_tile(const convolution *own, const mc_tile *tile) {
    float winograd = mc_winograd_cycles(own->call, &own->conv->window);
    /* Only that method can upsample. Nor need zeros be counted where no number of them would beat it. */
    if (own->call->node->as.filter.upsamples ||
        winograd < fminf(dense_cycles(own, MANY_ROWS), sparse_cycles(own, 0, MANY_ROWS))) {
        multiply_by_winograd(own, tile);
        return;
    }
    float density = find_density(own, tile, 0);
    if (winograd >= dense_cycles(own, MANY_ROWS)) {
        multiply_directly(own, tile, density);
        return;
    }
    for (size_t first = 0, end; first < tile->images; first = end) {
        float first_density = density;
        bool gains = winograd < sparse_cycles(own, density, MANY_ROWS);
        for (end = first + 1; end < tile->images; end++) {
            density = find_density(own, tile, end);
            if (gains != (winograd < sparse_cycles(own, density, MANY_ROWS)))
                break;
        }
        mc_tile part = mc_tile_images(own->call, tile, first, end);
        if (gains)
            multiply_by_winograd(own, &part);
        else
            multiply_directly(own, &part, first_density);
    }
}

/* Into how many ranges of filters to cut each tile, so that the shares of the call come out even. */
static size_t count_filter_ranges(const mc_call *call, size_t tiles, size_t panels) {
    enum { MANY_TILES = 4 }; /* for each share, which then differ little anyway */
    size_t shares = mc_size_max(1, call->share.count), ranges = 1;
    if (call->node->as.filter.pooled || tiles >= MANY_TILES * shares)
        return 1;
    while (tiles * ranges % shares && ranges < panels)
        ranges++;
    return ranges;
}

/* The tiles are the same however the call is shared, so each chooses the same method. */
void mc_conv_stacked(const mc_call *call, const mc_conv *conv) {
    mc_tiling tiling = mc_tiling_choose(conv);
    convolution own = {.call = call,
                       .conv = conv,
                       .scratch = lay_out_scratch(call, conv, &tiling),
                       .is_padded = tiling.is_padded};
    size_t panels = mc_ceil_div(call->weights->columns, 2 * call->kernels->lanes);
    size_t tiles = mc_tiling_count(call, conv, &tiling), ranges = count_filter_ranges(call, tiles, panels);
    mc_interval items = mc_share_of(call->share, tiles * ranges);
    for (size_t item = items.first, count; item < items.end; item += count) {
        size_t range = item % ranges;
        count = mc_size_min(ranges - range, items.end - item);
        own.filters.first = mc_linear_columns(call, (mc_share){range, ranges}).first;
        own.filters.end = mc_linear_columns(call, (mc_share){range + count - 1, ranges}).end;
        mc_tile tile = mc_tile_locate(call, conv, &tiling, item / ranges);
        multiply_tile(&own, &tile);
    }
}
