/* Dense layers with large weights, which the random networks are too small for. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/oracle/networks.h"

enum { STEPS = 23, DEPTH = 421, COLUMNS = 330, SAMPLES = 13 };

/* Without weights, the output is the thinned input. */
static mc_model *make_model(float rate, const float *weights, const float *bias, const mc_kernels *kernels) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value x = network_dropout(&network, mc_graph_input(graph, MC_SHAPE(1, STEPS, DEPTH)), rate);
    if (weights) {
        x = mc_graph_matmul(graph, x, mc_graph_constant(graph, MC_SHAPE(DEPTH, COLUMNS), weights));
        x = mc_graph_binary(graph, MC_ADD, x, mc_graph_constant(graph, MC_SHAPE(COLUMNS), bias));
        x = mc_graph_activation(graph, x, (mc_activation){.kind = MC_RELU});
    }
    return network_finish(&network, x, kernels);
}

/* The error allowed is in proportion to the terms that a sample keeps. */
static size_t count_wrong(const float *thinned, const float *weights, const float *bias, const float *got) {
    size_t wrong = 0;
    for (size_t row = 0; row < (size_t)SAMPLES * STEPS; row++) {
        for (size_t column = row % 7; column < COLUMNS; column += 7) {
            double sum = bias[column], magnitude = 1;
            for (size_t k = 0; k < DEPTH; k++) {
                double term = (double)thinned[row * DEPTH + k] * weights[k * COLUMNS + column];
                sum += term;
                magnitude += fabs(term);
            }
            wrong += !(fabs(got[row * COLUMNS + column] - fmax(0, sum)) <= 2e-6 * magnitude);
        }
    }
    return wrong;
}

static void check(float rate, float outlier) {
    test_random random = {1};
    size_t count = (size_t)(DEPTH + 1) * COLUMNS + (size_t)STEPS * DEPTH;
    float *weights = malloc(count * sizeof *weights), *bias = weights + (size_t)DEPTH * COLUMNS,
          *x = bias + COLUMNS;
    for (size_t i = 0; i < count; i++)
        weights[i] = (float)random_signed(&random);
    for (size_t step = 0; step < STEPS; step++)
        x[step * DEPTH + step] = outlier;
    mc_request request = {.values = x, .count = 1, .samples = SAMPLES, .draws = true};
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        mc_model *models[] = {make_model(rate, NULL, NULL, kernels),
                              make_model(rate, weights, bias, kernels)};
        mc_job *thinned = network_run(models[0], &request, 1), *product = network_run(models[1], &request, 1);
        size_t wrong = count_wrong(mc_job_prediction(thinned, 0)->draws, weights, bias,
                                   mc_job_prediction(product, 0)->draws);
        cr_expect_eq(wrong, 0, "%s kernels", kernels->name);
        mc_job_free(thinned);
        mc_job_free(product);
        mc_model_free(models[0]);
        mc_model_free(models[1]);
    }
    free(weights);
}

Test(large_dense, subtracts_the_dropped_terms_of_a_sequence) {
    check(0.1F, 1);
}

Test(large_dense, keeps_its_accuracy_where_a_huge_value_is_dropped) {
    check(0.1F, 1e7F);
}

Test(large_dense, at_a_high_rate) {
    check(0.5F, 1);
}
