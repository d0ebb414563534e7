/* A dense ReLU network written plainly on OpenBLAS: sgemm NETWORK.f32 INPUTS.f32
 *
 * The prefix runs once, the samples are tiled into one product a layer, and the masks are vectorised. It
 * stops at the logits. An order with no samples runs with dropout off, and its option prints the last output.
 *
 * The network's file has, for each layer, its inputs, its outputs, the rate of the dropout before it and
 * whether a ReLU follows, then its weights [inputs][outputs] and its bias, all as floats. */
#include <cblas.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/blas.h"
#include "core/base/fresh.h"
#include "tests/bench/programs/driver.h"

enum { MAX_LAYERS = 16, MAX_ROWS = 1000, MASK_LANES = 32 };

typedef struct {
    size_t inputs, outputs;
    float rate;
    bool relu;
    const float *weights, *bias;
} layer;

typedef struct {
    layer layers[MAX_LAYERS];
    size_t layer_count;
    float *thinned, *activations[2]; /* each [MAX_ROWS][the widest layer] */
    uint32_t noise[MASK_LANES];      /* an xorshift generator a lane */
    __typeof__(cblas_sgemv) *sgemv;
} network;

static network unpack(const mc_buffer *file) {
    network net = {0};
    size_t widest = 0;
    const float *at = (const float *)file->data, *end = at + file->size / sizeof *at;
    while (at < end) {
        if (net.layer_count == MAX_LAYERS)
            mc_bench_fail("too many layers");
        size_t inputs = (size_t)at[0], outputs = (size_t)at[1];
        const float *weights = at + 4, *bias = weights + inputs * outputs;
        net.layers[net.layer_count++] = (layer){inputs, outputs, at[2], at[3] != 0, weights, bias};
        widest = inputs > widest ? inputs : widest;
        widest = outputs > widest ? outputs : widest;
        at = bias + outputs;
    }
    size_t floats = MAX_ROWS * widest + MASK_LANES;
    net.thinned = mc_bench_allocate(floats, sizeof(float));
    for (size_t i = 0; i < 2; i++)
        net.activations[i] = mc_bench_allocate(floats, sizeof(float));
    mc_fresh fresh = mc_fresh_start();
    for (size_t i = 0; i < MASK_LANES; i++)
        net.noise[i] = (uint32_t)mc_fresh_bits(&fresh) | 1;
    return net;
}

/* Works in whole groups of lanes, so `values` needs that much room after it. */
static void drop(uint32_t *restrict noise, float *restrict values, size_t count, float rate) {
    uint32_t threshold = (uint32_t)(rate * 0x1p32F);
    float scale = 1 / (1 - rate);
    for (size_t first = 0; first < count; first += MASK_LANES) {
        for (size_t i = 0; i < MASK_LANES; i++) {
            uint32_t bits = noise[i];
            bits ^= bits << 13;
            bits ^= bits >> 17;
            noise[i] = bits ^= bits << 5;
            values[first + i] *= bits < threshold ? 0 : scale;
        }
    }
}

static void multiply(const network *net, const layer *by, const float *x, size_t rows, float *y) {
    for (size_t row = 0; row < rows; row++)
        memcpy(y + row * by->outputs, by->bias, by->outputs * sizeof *y);
    blasint inputs = (blasint)by->inputs, outputs = (blasint)by->outputs;
    if (rows == 1)
        net->sgemv(CblasRowMajor, CblasTrans, inputs, outputs, 1, by->weights, outputs, x, 1, 1, y, 1);
    else
        mc_blas_gemm(false, false, rows, by->outputs, by->inputs, x, by->inputs, by->weights, by->outputs, 1,
                     y, by->outputs);
    if (by->relu)
        for (size_t i = 0; i < rows * by->outputs; i++)
            y[i] = y[i] > 0 ? y[i] : 0;
}

/* Returns [samples][batch][outputs]. */
static const float *forward(network *net, const float *x, size_t batch, size_t samples) {
    size_t rows = batch;
    bool tiled = false;
    for (size_t i = 0; i < net->layer_count; i++) {
        const layer *next = &net->layers[i];
        if (samples && next->rate > 0) {
            float *thinned = tiled ? net->activations[(i - 1) % 2] : net->thinned;
            for (size_t sample = 0; !tiled && sample < samples; sample++)
                memcpy(thinned + sample * batch * next->inputs, x, batch * next->inputs * sizeof *x);
            tiled = true;
            rows = batch * samples;
            drop(net->noise, thinned, rows * next->inputs, next->rate);
            x = thinned;
        }
        multiply(net, next, x, rows, net->activations[i % 2]);
        x = net->activations[i % 2];
    }
    return x;
}

int main(int argc, char **argv) {
    if (argc != 3)
        mc_bench_fail("usage: sgemm NETWORK.f32 INPUTS.f32");
    mc_error error;
    mc_blas_configure();
    if (mc_blas_load(&error) != MC_OK)
        mc_bench_fail(error.message);
    mc_buffer file = mc_bench_read(argv[1]);
    network net = unpack(&file);
    net.sgemv = (__typeof__(net.sgemv))dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "cblas_sgemv");
    if (!net.sgemv || !net.layer_count)
        mc_bench_fail("OpenBLAS has no cblas_sgemv, or the network has no layer");
    mc_bench_inputs inputs = {.floats = mc_bench_read(argv[2]), .width = net.layers[0].inputs};

    for (mc_bench_order order; mc_bench_next_order(&order); puts("")) {
        size_t rows = order.batch * (order.samples ? order.samples : 1);
        if (rows > MAX_ROWS)
            mc_bench_fail("too many rows for one call");
        const float *y = NULL;
        for (size_t i = 0; i < order.calls; i++)
            y = forward(&net, mc_bench_next_batch(&inputs, order.batch), order.batch, order.samples);
        for (size_t i = 0; y && order.option && i < rows * net.layers[net.layer_count - 1].outputs; i++)
            printf("%.9g ", y[i]);
    }
    free(net.thinned);
    free(net.activations[0]);
    free(net.activations[1]);
    mc_buffer_free(&inputs.floats);
    mc_buffer_free(&file);
    return 0;
}
