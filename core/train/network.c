#include "core/train/network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/blas.h"
#include "core/base/memory.h"
#include "core/base/shuffle.h"
#include "core/base/sizes.h"

enum {
    PANEL = 64,             /* a task is this many columns of weights going forward, or rows going back */
    SHARED_WEIGHTS = 30000, /* a smaller layer is not worth sharing among threads */
    MAX_THREADS = 16,
    MAX_VALUES = 1 << 28, /* of the weights, and of one layer's batch */
};
static const double sparse_below = 0.4; /* the share of non-zero inputs at which OpenBLAS catches up */

float *mc_train_zeros(size_t count) {
    size_t bytes = mc_size_mul(mc_size_add(count, MC_SLACK), sizeof(float));
    float *values = mc_alloc_aligned(bytes);
    return values ? memset(values, 0, bytes) : NULL;
}

static size_t weights_in(const mc_network_layer *layer) {
    return mc_size_mul(layer->inputs + 1, layer->stride);
}

static void draw_weights(mc_network_layer *layer, uint64_t *random) {
    double reach = sqrt(6.0 / (double)(layer->inputs + layer->outputs));
    for (size_t i = 0; i < layer->inputs; i++)
        for (size_t j = 0; j < layer->outputs; j++)
            layer->weights[i * layer->stride + j] = (float)(reach * (2 * mc_splitmix_uniform(random) - 1));
}

mc_status mc_network_init(mc_network *network, const mc_network_design *design, uint64_t *random,
                          mc_error *error) {
    *network = (mc_network){.layer_count = design->layer_count, .noise.seed = mc_splitmix_next(random)};
    MC_TRY(mc_kernels_select(&network->kernels, error));
    MC_TRY(mc_blas_load(error));
    size_t widest = MC_TRAIN_LANES, batch = design->batch_size;
    for (size_t i = 0; i < design->layer_count; i++) {
        mc_network_layer *layer = &network->layers[i];
        *layer = (mc_network_layer){.inputs = design->widths[i],
                                    .outputs = design->widths[i + 1],
                                    .input_stride = mc_round_up(design->widths[i] + 1, MC_TRAIN_LANES),
                                    .stride = mc_round_up(design->widths[i + 1], MC_TRAIN_LANES),
                                    .rate = i == 0 ? design->input_rate : design->rate};
        network->weight_count = mc_size_add(network->weight_count, weights_in(layer));
        network->panel_size =
            mc_size_max(network->panel_size, mc_size_min(weights_in(layer), PANEL * layer->stride));
        widest = mc_size_max(widest, mc_size_max(layer->input_stride, layer->stride));
    }
    if (network->weight_count > MAX_VALUES || mc_size_mul(batch, widest) > MAX_VALUES)
        return mc_fail(error, MC_TOO_LARGE,
                       "the network is past the limit of %d weights, or values in a layer's batch: "
                       "lower {@hidden} or {@batch-size}",
                       MAX_VALUES);

    size_t threads = network->weight_count < SHARED_WEIGHTS ? 1 : mc_size_min(design->threads, MAX_THREADS);
    network->weights = mc_train_zeros(network->weight_count);
    network->panels = mc_train_zeros(threads * network->panel_size);
    network->terms = calloc(batch * widest, sizeof *network->terms);
    _Static_assert((int)MAX_THREADS <= MC_TRAIN_LANES, "`terms` has a batch for each thread");
    network->term_counts = calloc(batch, sizeof *network->term_counts);
    network->noise.plane = mc_ceil_div(batch, 4) * mc_ceil_div(widest, 32) + MC_SLACK;
    network->noise.out = calloc(4 * network->noise.plane, sizeof *network->noise.out);
    network->pool = mc_thread_pool_new(threads);
    if (!network->weights || !network->panels || !network->terms || !network->term_counts ||
        !network->noise.out)
        return mc_fail_memory(error);
    float *weights = network->weights;
    for (size_t i = 0; i < design->layer_count; i++) {
        mc_network_layer *layer = &network->layers[i];
        layer->weights = weights;
        weights += weights_in(layer);
        layer->x = mc_train_zeros(batch * layer->input_stride);
        layer->y = mc_train_zeros(batch * layer->stride);
        if (!layer->x || !layer->y)
            return mc_fail_memory(error);
        draw_weights(layer, random);
    }
    return MC_OK;
}

void mc_network_free(mc_network *network) {
    mc_thread_pool_free(network->pool);
    free(network->noise.out);
    for (size_t i = 0; i < network->layer_count; i++) {
        free(network->layers[i].x);
        free(network->layers[i].y);
    }
    free(network->weights);
    free(network->panels);
    free(network->terms);
    free(network->term_counts);
}

/* One layer's turn. */
typedef struct {
    mc_network *network;
    mc_network_layer *layer, *before; /* `before` is NULL for the first layer, and going forward */
    mc_gradient_sink *sink;
    void *sink_context;
} pass;

static void run_panels(pass *turn, size_t length, mc_parallel_task *task) {
    mc_thread_pool *pool = weights_in(turn->layer) >= SHARED_WEIGHTS ? turn->network->pool : NULL;
    mc_parallel_for(pool, mc_ceil_div(length, PANEL), task, turn);
}

/* Lists those of `count` values, `stride` apart, that are not zero. `terms` has room for `count`. */
static size_t list_terms(const float *values, size_t count, size_t stride, mc_term *terms) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i * stride, sizeof bits);
        terms[found] = (mc_term){(uint32_t)i, values[i * stride]};
        found += bits << 1 != 0; /* no branch: which values are zero can't be predicted */
    }
    return found;
}

static void apply_dropout(mc_network *network, size_t layer_index) {
    mc_network_layer *layer = &network->layers[layer_index];
    mc_noise *noise = &network->noise;
    noise->site = (uint32_t)layer_index;
    noise->rate = layer->rate;
    noise->group_size = MC_INDEPENDENT_GROUP;
    noise->groups = mc_ceil_div(network->rows, 4);
    noise->words = mc_ceil_div(layer->inputs, 32);
    network->kernels->bernoulli(noise);
    for (size_t row = 0; row < network->rows; row++) {
        const uint32_t *mask = noise->out + row % 4 * noise->plane + row / 4 * noise->words;
        float *x = layer->x + row * layer->input_stride;
        network->kernels->drop(x, (mc_row_mask){(const uint8_t *)mask, 0}, 1 / (1 - layer->rate),
                               layer->inputs, x);
    }
}

static void forward_panel(void *context, size_t task, size_t thread) {
    (void)thread;
    const mc_network *network = ((pass *)context)->network;
    const mc_network_layer *layer = ((pass *)context)->layer;
    size_t first = task * PANEL, width = mc_size_min(PANEL, layer->stride - first);
    if (!layer->sparse) {
        mc_blas_gemm(false, false, network->rows, width, layer->inputs + 1, layer->x, layer->input_stride,
                     layer->weights + first, layer->stride, 0, layer->y + first, layer->stride);
        return;
    }
    for (size_t row = 0; row < network->rows; row++)
        network->kernels->combine_rows(network->terms + row * layer->input_stride, network->term_counts[row],
                                       layer->weights + first, layer->stride, width,
                                       layer->y + row * layer->stride + first);
}

mc_network_layer *mc_network_forward(mc_network *network, const float *inputs, const size_t *rows,
                                     size_t count) {
    network->rows = count;
    network->noise.line++;
    const mc_activation relu = {.kind = MC_RELU};
    mc_network_layer *before = NULL;
    for (size_t i = 0; i < network->layer_count; i++) {
        mc_network_layer *layer = &network->layers[i];
        for (size_t row = 0; row < count; row++) {
            float *x = layer->x + row * layer->input_stride;
            if (before)
                network->kernels->activate(relu, before->y + row * before->stride, layer->inputs, x);
            else
                memcpy(x, inputs + (rows ? rows[row] : row) * layer->inputs, layer->inputs * sizeof *x);
            x[layer->inputs] = 1;
        }
        if (layer->rate > 0)
            apply_dropout(network, i);
        size_t terms = network->kernels->count_nonzero(layer->x, count * layer->input_stride);
        layer->sparse =
            layer->stride >= PANEL && (double)terms < sparse_below * (double)(count * layer->inputs);
        for (size_t row = 0; layer->sparse && row < count; row++)
            network->term_counts[row] = list_terms(layer->x + row * layer->input_stride, layer->inputs + 1, 1,
                                                   network->terms + row * layer->input_stride);
        run_panels(&(pass){.network = network, .layer = layer}, layer->stride, forward_panel);
        before = layer;
    }
    return before;
}

static void give_gradients(const pass *turn, size_t first_row, size_t rows, const float *gradients) {
    const mc_network_layer *layer = turn->layer;
    size_t first = (size_t)(layer->weights - turn->network->weights) + first_row * layer->stride;
    turn->sink(turn->sink_context, first, gradients, rows * layer->stride);
}

/* A row at a time, so that its gradient is used while it is in the first-level cache. */
static void backward_sparse(const pass *turn, size_t first, size_t end, mc_term *terms, float *gradients) {
    const mc_network *network = turn->network;
    const mc_network_layer *layer = turn->layer, *before = turn->before;
    for (size_t i = first; i < end; i++) {
        size_t count = list_terms(layer->x + i, network->rows, layer->input_stride, terms);
        if (before && i < layer->inputs)
            network->kernels->dot_rows(terms, count, layer->y, layer->weights + i * layer->stride,
                                       layer->stride, 1 / (1 - layer->rate), before->y + i, before->stride);
        network->kernels->combine_rows(terms, count, layer->y, layer->stride, layer->stride, gradients);
        give_gradients(turn, i, 1, gradients);
    }
}

static void backward_dense(const pass *turn, size_t first, size_t end, float *gradients) {
    const mc_network_layer *layer = turn->layer, *before = turn->before;
    size_t rows = turn->network->rows, units_end = mc_size_min(end, layer->inputs);
    if (before && first < units_end) {
        mc_blas_gemm(false, true, rows, units_end - first, layer->stride, layer->y, layer->stride,
                     layer->weights + first * layer->stride, layer->stride, 0, before->y + first,
                     before->stride);
        float scale = 1 / (1 - layer->rate);
        for (size_t row = 0; row < rows; row++) {
            const float *x = layer->x + row * layer->input_stride;
            float *gradient = before->y + row * before->stride;
            for (size_t i = first; i < units_end; i++)
                gradient[i] *= x[i] > 0 ? scale : 0;
        }
    }
    mc_blas_gemm(true, false, end - first, layer->stride, rows, layer->x + first, layer->input_stride,
                 layer->y, layer->stride, 0, gradients, layer->stride);
    give_gradients(turn, first, end - first, gradients);
}

static void backward_panel(void *context, size_t task, size_t thread) {
    const pass *turn = context;
    const mc_network *network = turn->network;
    size_t first = task * PANEL, end = mc_size_min(first + PANEL, turn->layer->inputs + 1);
    float *gradients = network->panels + thread * network->panel_size;
    if (turn->layer->sparse)
        backward_sparse(turn, first, end, network->terms + thread * network->rows, gradients);
    else
        backward_dense(turn, first, end, gradients);
}

void mc_network_backward(mc_network *network, mc_gradient_sink *sink, void *context) {
    for (size_t i = network->layer_count; i-- > 0;) {
        pass turn = {network, &network->layers[i], i > 0 ? &network->layers[i - 1] : NULL, sink, context};
        if (turn.before)
            memset(turn.before->y, 0, network->rows * turn.before->stride * sizeof(float));
        run_panels(&turn, turn.layer->inputs + 1, backward_panel);
    }
}
