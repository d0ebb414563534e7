/* Where the task comes from, and what is refused rather than guessed. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/oracle/networks.h"

typedef enum { LINEAR, SOFTMAX, LOG_SOFTMAX, SIGMOID, ENSEMBLE, THINNED_SOFTMAX } last_layer;

typedef struct {
    last_layer last;
    mc_shape shape;
    mc_task option;
    mc_loss loss;
    bool from_logits;
} description;

/* Its deterministic logits are its input. */
static mc_model *build(test_network *network, description own) {
    network_start(network, own.option, 0);
    network->import.losses[0].kind = own.loss;
    network->import.losses[0].from_logits = own.from_logits;
    mc_graph *graph = network->graph;
    mc_value x = network_dropout(network, mc_graph_input(graph, own.shape), 0.5F);
    if (own.last == SIGMOID)
        x = mc_graph_activation(graph, x, (mc_activation){.kind = MC_SIGMOID});
    else if (own.last != LINEAR)
        x = mc_graph_softmax(graph, x, -1, own.last == LOG_SOFTMAX ? MC_LOG_SOFTMAX : MC_SOFTMAX);
    if (own.last == ENSEMBLE)
        x = mc_graph_binary(graph, MC_DIVIDE, mc_graph_binary(graph, MC_ADD, x, x),
                            mc_graph_scalar(graph, 2));
    return network_finish(network, own.last == THINNED_SOFTMAX ? network_dropout(network, x, 0.5F) : x, NULL);
}

Test(task, is_found_and_gives_the_models_own_probabilities) {
    const mc_shape one = MC_SHAPE(1, 1), two = MC_SHAPE(1, 2);
    const double sigmoid = 1 / (1 + exp(-1)), softmax = 1 / (1 + exp(2));
    const struct {
        description model;
        mc_task task;
        double first;
    } cases[] = {
        {{SOFTMAX, .shape = two}, MC_TASK_CLASSIFICATION, softmax},
        {{LOG_SOFTMAX, .shape = two}, MC_TASK_CLASSIFICATION, softmax},
        {{SIGMOID, .shape = one}, MC_TASK_CLASSIFICATION, 1 - sigmoid},
        {{LINEAR, two, .option = MC_TASK_CLASSIFICATION}, MC_TASK_CLASSIFICATION, softmax},
        {{LINEAR, two, .option = MC_TASK_MULTILABEL}, MC_TASK_MULTILABEL, sigmoid},
        {{SOFTMAX, two, .option = MC_TASK_REGRESSION}, MC_TASK_REGRESSION, softmax},
        {{LOG_SOFTMAX, two, .option = MC_TASK_MULTILABEL}, MC_TASK_MULTILABEL, softmax},
        {{ENSEMBLE, two, .option = MC_TASK_CLASSIFICATION}, MC_TASK_CLASSIFICATION, softmax},
        {{ENSEMBLE, two, .loss = MC_LOSS_CATEGORICAL}, MC_TASK_CLASSIFICATION, softmax},
        {{LINEAR, two, .loss = MC_LOSS_CATEGORICAL, true}, MC_TASK_CLASSIFICATION, softmax},
        {{LINEAR, one, .loss = MC_LOSS_BINARY, true}, MC_TASK_CLASSIFICATION, 1 - sigmoid},
        {{SIGMOID, two, .loss = MC_LOSS_BINARY}, MC_TASK_MULTILABEL, sigmoid},
        {{SOFTMAX, two, .loss = MC_LOSS_BINARY}, MC_TASK_CLASSIFICATION, softmax},
        {{SIGMOID, one, .loss = MC_LOSS_REGRESSION}, MC_TASK_REGRESSION, sigmoid},
    };
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        test_network network;
        mc_model *model = build(&network, cases[i].model);
        cr_assert_not_null(model, "case %zu: %s", i, network.error.message);
        cr_expect_eq(mc_model_describe(model)->outputs->task, cases[i].task, "case %zu", i);
        mc_job *job = network_run(model, &(mc_request){(float[]){1, 3}, .count = 1, .samples = 1}, 1);
        cr_expect_float_eq(mc_job_prediction(job, 0)->deterministic[0], cases[i].first, 1e-6, "case %zu", i);
        mc_job_free(job);
        mc_model_free(model);
    }
}

Test(task, is_never_guessed) {
    const mc_shape one = MC_SHAPE(1, 1), three = MC_SHAPE(1, 3);
    const struct {
        description model;
        const char *cause;
    } cases[] = {
        {{LINEAR, .shape = three}, "logits or values"},
        {{SIGMOID, .shape = three}, "{@task}"},
        {{SIGMOID, one, .loss = MC_LOSS_CATEGORICAL}, "contradicts"},
        {{LINEAR, three, .loss = MC_LOSS_CATEGORICAL}, "contradicts"},
        {{SOFTMAX, three, .loss = MC_LOSS_BINARY}, "contradicts"},
        {{SOFTMAX, three, .loss = MC_LOSS_REGRESSION}, "contradicts"},
        {{SOFTMAX, .shape = one}, "always 1"},
        {{SOFTMAX, .shape = MC_SHAPE(1, MC_DYNAMIC)}, "follows the size of the input"},
        {{THINNED_SOFTMAX, three, .option = MC_TASK_CLASSIFICATION}, "not probabilities"},
    };
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        test_network network;
        cr_assert_null(build(&network, cases[i].model), "case %zu", i);
        cr_expect_not_null(strstr(network.error.message, cases[i].cause), "case %zu: %s", i,
                           network.error.message);
    }
}

Test(task, dropout_that_the_output_does_not_depend_on_does_not_count) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, 3));
    network_dropout(&network, x, 0.5F);
    cr_assert_null(
        network_finish(&network, network_dense(&network, network_dropout(&network, x, 0), 2), NULL));
    cr_expect_not_null(strstr(network.error.message, "no dropout"));
}
