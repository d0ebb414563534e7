/* A dense ReLU network with dropout before each layer, and its gradients.
 *
 * A product goes to OpenBLAS unless most of the layer's inputs are zero; then only the others are visited.
 * Work is cut into tasks by the network's shape alone, so no bit depends on the number of threads.
 * One thread at a time may call these. */
#pragma once

#include "core/base/thread_pool.h"
#include "core/kernels/kernels.h"

enum { MC_MAX_HIDDEN_LAYERS = 32 };

typedef struct {
    size_t widths[MC_MAX_HIDDEN_LAYERS + 2]; /* the input's, the hidden layers', the output's */
    size_t layer_count;                      /* one less than there are widths */
    float input_rate, rate;
    size_t batch_size, threads;
} mc_network_design;

/* The bias is one more row of weights, for an input that is always 1. Rows are padded with zeros. */
typedef struct {
    size_t inputs, outputs, input_stride, stride;
    float rate;
    float *weights; /* [inputs + 1][stride], within the network's */
    float *x;       /* [batch][input_stride]: the input, after dropout */
    float *y;    /* [batch][stride]: the output before any activation, and later the loss's gradient by it */
    bool sparse; /* for this batch */
} mc_network_layer;

typedef struct {
    mc_network_layer layers[MC_MAX_HIDDEN_LAYERS + 1];
    size_t layer_count, rows;
    float *weights;
    size_t weight_count;
    mc_term *terms; /* [batch][input_stride] going forward; [threads][batch] going back */
    size_t *term_counts;
    float *panels; /* [threads][panel_size] */
    size_t panel_size;
    mc_thread_pool *pool;
    const mc_kernels *kernels;
    mc_noise noise; /* of the layer in hand; each batch is a line, and each of its rows a sample */
} mc_network;

/* `count` zeros at the start of a cache line, and the slack that kernels read. For free(), or NULL. */
float *mc_train_zeros(size_t count);

/* Draws Glorot's starting weights, and the masks' seed, from `random`. Free the network even after a failure.
 */
mc_status mc_network_init(mc_network *network, const mc_network_design *design, uint64_t *random,
                          mc_error *error);
void mc_network_free(mc_network *network);

/* Runs the `count` rows of `inputs` that `rows` names, or the first if it is NULL, with fresh masks. Returns
 * the last layer. */
mc_network_layer *mc_network_forward(mc_network *network, const float *inputs, const size_t *rows,
                                     size_t count);

/* Takes the gradients of network->weights[first..first + count), and may change those weights. Several
 * threads call it at once. */
typedef void mc_gradient_sink(void *context, size_t first, const float *gradients, size_t count);

/* Call once the last layer's `y` holds the loss's gradient. The sink gets each weight once. */
void mc_network_backward(mc_network *network, mc_gradient_sink *sink, void *context);
