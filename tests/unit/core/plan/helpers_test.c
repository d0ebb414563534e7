/* Dividing steps among threads changes no bit. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/oracle/networks.h"

enum { SIDE = 45, CHANNELS = 24, CLASSES = 40 };

static mc_value convolve(test_network *network, mc_value x, int64_t stride, int64_t groups, int64_t filters) {
    mc_window window = {.stride = {stride, stride}, .dilation = {1, 1}, .padding = MC_PAD_SAME_UPPER};
    int64_t channels = mc_graph_shape(network->graph, x).dims[3] / groups;
    mc_value weights =
        network_weights(network, MC_SHAPE(3, 3, channels, filters), 0.5 / sqrt((double)channels));
    x = mc_graph_conv(network->graph, x, weights, window, groups);
    return mc_graph_binary(network->graph, MC_ADD, x, network_weights(network, MC_SHAPE(filters), 1));
}

/* Every way of dividing a step: by tiles, by filters, by lines and by rows, with and without masks. */
static mc_value image_network(test_network *network) {
    mc_graph *graph = network->graph;
    mc_value x = convolve(network, mc_graph_input(graph, MC_SHAPE(1, SIDE, SIDE, CHANNELS)), 1, 1, 70);
    x = mc_graph_activation(graph, convolve(network, x, 1, 70, 70), (mc_activation){.kind = MC_SILU});
    x = mc_graph_activation(graph, convolve(network, x, 2, 1, 130), (mc_activation){.kind = MC_RELU});
    x = convolve(network, network_dropout(network, x, 0.3F), 2, 1, 130);
    x = mc_graph_binary(graph, MC_ADD, x, convolve(network, network_dropout(network, x, 0.2F), 1, 1, 130));
    return network_dense(network, network_dropout(network, x, 0.2F), CLASSES);
}

/* By tiles, by panels and by channels; and by columns, for a head's full product and its thinned one. */
static mc_value classifier(test_network *network) {
    mc_graph *graph = network->graph;
    mc_value x = network_dense(network, mc_graph_input(graph, MC_SHAPE(1, SIDE, SIDE, CHANNELS)), 100);
    x = mc_graph_activation(graph, convolve(network, x, 1, 100, 100), (mc_activation){.kind = MC_SILU});
    mc_value gate = mc_graph_reduce(graph, x, MC_REDUCE_MEAN, 2 | 4, true);
    x = network_dense(network, mc_graph_binary(graph, MC_MULTIPLY, x, gate), 64);
    x = mc_graph_pool(graph, x, MC_REDUCE_MAX, (mc_window){{9, 9}, {9, 9}, .dilation = {1, 1}});
    x = mc_graph_activation(graph, network_dense(network, x, 300), (mc_activation){.kind = MC_TANH});
    return network_dense(network,
                         network_dropout(network, mc_graph_reshape(graph, x, MC_SHAPE(1, 7500)), 0.2F), 450);
}

static mc_job *run_with_helpers(const mc_model *model, const mc_request *request, size_t threads) {
    mc_helpers *helpers = mc_helpers_new(threads);
    mc_worker *worker = mc_worker_new();
    mc_worker_set_helpers(worker, helpers);
    mc_job *job;
    mc_error error;
    cr_assert_eq(mc_job_new(model, request, &job, &error), MC_OK);
    mc_job_run(job, &worker, 1);
    cr_assert_eq(mc_job_status(job, NULL, &error), MC_OK);
    mc_worker_free(worker);
    mc_helpers_free(helpers);
    return job;
}

static void expect_the_same_bits(mc_value (*build)(test_network *), uint32_t samples) {
    static float values[SIDE * SIDE * CHANNELS];
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    for (size_t i = 0; i < MC_COUNT(values); i++)
        values[i] = (float)random_signed(&network.random);
    mc_model *model = network_finish(&network, build(&network), NULL);
    mc_request request = {values, .count = 1, .samples = samples, .draws = true};
    mc_job *alone = run_with_helpers(model, &request, 1);
    const mc_prediction *want = mc_job_prediction(alone, 0);
    for (size_t threads = 2; threads <= 7; threads++) {
        mc_job *job = run_with_helpers(model, &request, threads);
        const mc_prediction *got = mc_job_prediction(job, 0);
        cr_expect_arr_eq(got->deterministic, want->deterministic, want->size * sizeof(float));
        cr_expect_arr_eq(got->draws, want->draws, request.samples * want->size * sizeof(float));
        mc_job_free(job);
    }
    mc_job_free(alone);
    mc_model_free(model);
}

Test(helpers, any_number_gives_the_same_bits) {
    expect_the_same_bits(image_network, 3);
    expect_the_same_bits(classifier, 40);
}
