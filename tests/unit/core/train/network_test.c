#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/blas.h"
#include "core/base/shuffle.h"
#include "core/base/sizes.h"
#include "core/train/loss.h"
#include "core/train/nadam.h"

enum { ROWS = 5, INPUTS = 203, OUTPUTS = 3, WIDEST = 256, CHECKED_WEIGHTS = 60 };

typedef struct {
    mc_network network;
    float inputs[ROWS * INPUTS], values[ROWS * OUTPUTS];
    uint32_t classes[ROWS];
    mc_task task;
} problem;

static double row_loss(const problem *p, size_t row, const double *y) {
    double loss = 0;
    for (size_t j = 0; j < OUTPUTS; j++) {
        double truth = p->values[row * OUTPUTS + j];
        loss += p->task == MC_TASK_CLASSIFICATION ? exp(y[j])
                : p->task == MC_TASK_MULTILABEL   ? log1p(exp(truth != 0 ? -y[j] : y[j]))
                                                  : (y[j] - truth) * (y[j] - truth);
    }
    return p->task == MC_TASK_CLASSIFICATION ? log(loss) - y[p->classes[row]] : loss / OUTPUTS;
}

/* The loss in double precision, with one weight nudged. A unit is off if the network's own pass had it off.
 */
static double plain_loss(const problem *p, const float *nudged, double nudge) {
    double loss = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double x[WIDEST] = {0};
        for (size_t i = 0; i < INPUTS; i++)
            x[i] = p->inputs[row * INPUTS + i];
        for (size_t l = 0; l < p->network.layer_count; l++) {
            const mc_network_layer *layer = &p->network.layers[l];
            double y[WIDEST] = {0};
            for (size_t i = 0; i <= layer->inputs; i++) {
                bool on = layer->x[row * layer->input_stride + i] != 0;
                double in = i == layer->inputs ? 1
                            : !on              ? 0
                                               : (l ? fmax(x[i], 0) : x[i]) / (1.0 - layer->rate);
                const float *weights = layer->weights + i * layer->stride;
                for (size_t j = 0; in != 0 && j < layer->outputs; j++)
                    y[j] += in * (weights[j] + (weights + j == nudged ? nudge : 0));
            }
            memcpy(x, y, sizeof x);
        }
        loss += row_loss(p, row, x) / ROWS;
    }
    return loss;
}

static void keep_gradients(void *all, size_t first, const float *gradients, size_t count) {
    for (size_t i = 0; i < count; i++)
        ((float *)all)[first + i] += gradients[i]; /* a range given twice would show */
}

static void check_layer(const problem *p, const mc_network_layer *layer, const float *gradients,
                        uint64_t *random) {
    size_t moving = 0;
    for (size_t n = 0; n < CHECKED_WEIGHTS; n++) {
        size_t input = n % 6 == 0 ? layer->inputs : mc_splitmix_next(random) % layer->inputs;
        const float *weight =
            layer->weights + input * layer->stride + mc_splitmix_next(random) % layer->outputs;
        double slope = (plain_loss(p, weight, 1e-6) - plain_loss(p, weight, -1e-6)) / 2e-6;
        cr_assert_float_eq(gradients[weight - p->network.weights], slope, 1e-5 + 1e-4 * fabs(slope));
        moving += fabs(slope) > 1e-4;
    }
    cr_assert_gt(moving, 5);
}

static void check_gradients(const mc_kernels *kernels, mc_task task, float rate, bool sparse) {
    mc_blas_configure();
    uint64_t random = 7;
    problem p = {.task = task};
    for (size_t i = 0; i < MC_COUNT(p.inputs); i++)
        p.inputs[i] = (float)(2 * mc_splitmix_uniform(&random) - 1);
    for (size_t i = 0; i < MC_COUNT(p.values); i++)
        p.values[i] = (float)(mc_splitmix_next(&random) % 2);
    for (size_t i = 0; i < ROWS; i++)
        p.classes[i] = i % OUTPUTS;
    mc_network_design design = {{INPUTS, 170, 192, 75, OUTPUTS}, 4, rate, rate, ROWS + 2, 3};
    mc_error error;
    cr_assert_eq(mc_network_init(&p.network, &design, &random, &error), MC_OK, "%s", error.message);
    p.network.kernels = kernels;

    const size_t rows[ROWS] = {0, 1, 2, 3, 4};
    mc_targets targets = {
        .task = task, .rows = ROWS, .size = OUTPUTS, .classes = p.classes, .values = p.values};
    double loss =
        mc_loss_and_gradient(mc_network_forward(&p.network, p.inputs, rows, ROWS), &targets, rows, ROWS);
    cr_assert_float_eq(loss, plain_loss(&p, NULL, 0), 1e-5 * loss);
    float *gradients = mc_train_zeros(p.network.weight_count);
    mc_network_backward(&p.network, keep_gradients, gradients);
    for (size_t l = 0; l < design.layer_count; l++) {
        cr_assert_eq(p.network.layers[l].sparse, sparse && l + 1 < design.layer_count);
        check_layer(&p, &p.network.layers[l], gradients, &random);
    }
    free(gradients);
    mc_network_free(&p.network);
}

Test(network, gradients_match_finite_differences_through_blas) {
    for (mc_task task = MC_TASK_CLASSIFICATION; task <= MC_TASK_REGRESSION; task++)
        check_gradients(mc_kernels_available(0), task, 0.05F, false);
}

Test(network, gradients_match_finite_differences_when_zeros_are_skipped) {
    for (mc_task task = MC_TASK_CLASSIFICATION; task <= MC_TASK_REGRESSION; task++)
        for (size_t i = 0; mc_kernels_available(i); i++)
            check_gradients(mc_kernels_available(i), task, 0.65F, true);
}

Test(network, dropout_rescales_and_is_independent_between_rows_and_batches) {
    enum { UNITS = 100003, BATCHES = 2, MASKS = BATCHES * ROWS };
    static float in[UNITS];
    static bool kept[MASKS][UNITS];
    for (size_t i = 0; i < UNITS; i++)
        in[i] = 3;
    mc_blas_configure();
    mc_network network;
    mc_network_design design = {{UNITS, 1}, 1, 0.25F, 0, ROWS, 1};
    mc_error error;
    cr_assert_eq(mc_network_init(&network, &design, &(uint64_t){1}, &error), MC_OK);
    size_t wrong_values = 0;
    for (size_t mask = 0; mask < MASKS; mask++) {
        if (mask % ROWS == 0)
            mc_network_forward(&network, in, (size_t[ROWS]){0}, ROWS);
        const float *x = network.layers[0].x + mask % ROWS * network.layers[0].input_stride;
        for (size_t i = 0; i < UNITS; i++) {
            kept[mask][i] = x[i] != 0;
            wrong_values += x[i] != 0 && x[i] != 4;
        }
    }
    cr_assert_eq(wrong_values, 0);
    for (size_t a = 0; a < MASKS; a++)
        for (size_t b = 0; b <= a; b++) {
            double both = 0;
            for (size_t i = 0; i < UNITS; i++)
                both += kept[a][i] && kept[b][i];
            cr_assert_float_eq(both / UNITS, a == b ? 0.75 : 0.75 * 0.75, 0.007);
        }
    mc_network_free(&network);
}

/* torch.optim.NAdam(lr=0.01, weight_decay=0.1, decoupled_weight_decay=True), in double precision. */
static void check_nadam(const mc_kernels *kernels) {
    float weights[MC_TRAIN_LANES] = {0.5F, -1, 2};
    mc_network network = {.kernels = kernels, .weights = weights, .weight_count = MC_TRAIN_LANES};
    const double expected[] = {0.9828373175941024, 0.28907874137044653, 0.5410264741333635};
    mc_nadam nadam;
    mc_error error;
    cr_assert_eq(mc_nadam_init(&nadam, &network, &error), MC_OK);
    for (int step = 0; step < 200; step++) {
        mc_nadam_begin_step(&nadam, 0.01, 0.1);
        float gradients[MC_TRAIN_LANES] = {weights[0] - 1, 2 * weights[1] - 1, 3 * weights[2] - 1};
        mc_nadam_update(&nadam, 0, gradients, MC_TRAIN_LANES);
    }
    for (size_t i = 0; i < 3; i++)
        cr_assert_float_eq(weights[i], expected[i], 2e-5);
    mc_nadam_free(&nadam);
}

Test(nadam, follows_pytorch) {
    for (size_t i = 0; mc_kernels_available(i); i++)
        check_nadam(mc_kernels_available(i));
}
