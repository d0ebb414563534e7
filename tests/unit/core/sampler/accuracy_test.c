/* How near an answer is to its limit, over many seeds: bias, variance, the standard error and the tolerance.
 */
#include <criterion/criterion.h>

#include "tests/oracle/networks.h"

enum { WIDTH = 12, SEEDS = 400 };

static const float ones[WIDTH] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

static mc_model *finish(test_network *network, mc_value output) {
    mc_model *model = network_finish(network, output, NULL);
    cr_assert_not_null(model, "%s", network->error.message);
    return model;
}

/* The sum of WIDTH thinned ones, or its square. */
static mc_model *thinned_sum(mc_dropout_kind kind, float rate, bool squared) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value x = mc_graph_dropout(graph, mc_graph_input(graph, MC_SHAPE(1, WIDTH)), kind, rate, 0);
    x = mc_graph_reduce(graph, x, MC_REDUCE_SUM, 1U << 1, true);
    return finish(&network, squared ? mc_graph_binary(graph, MC_MULTIPLY, x, x) : x);
}

/* Two thinned ReLU layers and a softmax over two classes. */
static mc_model *classifier(uint64_t seed, float first_rate, float second_rate) {
    test_network network;
    network_start(&network, MC_TASK_CLASSIFICATION, seed);
    mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, WIDTH));
    for (int layer = 0; layer < 2; layer++) {
        x = mc_graph_activation(network.graph, network_dense(&network, x, 24),
                                (mc_activation){MC_CLIP, 0, INFINITY});
        x = network_dropout(&network, x, layer ? second_rate : first_rate);
    }
    return finish(&network, network_dense(&network, x, 2));
}

typedef struct {
    double mean, std, information, standard_error, samples;
} answer;

static answer ask(const mc_model *model, mc_request request) {
    request.values = ones;
    request.count = 1;
    mc_job *job = network_run(model, &request, 1);
    const mc_prediction *own = mc_job_prediction(job, 0);
    answer result = {own->mean[0], own->std[0], own->mutual_information ? *own->mutual_information : 0,
                     own->standard_error, own->samples};
    mc_job_free(job);
    return result;
}

/* Over the seeds: the mean's average error, and root mean squares. */
typedef struct {
    double bias, mean, std, information, standard_error;
} errors;

static errors measure(const mc_model *model, answer limit, uint32_t samples, mc_sampling sampling) {
    errors sums = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        answer own = ask(model, (mc_request){.samples = samples, .seed = seed, .sampling = sampling});
        cr_assert(own.standard_error > 0 || own.std == 0);
        sums.bias += (own.mean - limit.mean) / SEEDS;
        sums.mean += pow(own.mean - limit.mean, 2) / SEEDS;
        sums.std += pow(own.std - limit.std, 2) / SEEDS;
        sums.information += pow(own.information - limit.information, 2) / SEEDS;
        sums.standard_error += pow(own.standard_error, 2) / SEEDS;
    }
    return (errors){sums.bias, sqrt(sums.mean), sqrt(sums.std), sqrt(sums.information),
                    sqrt(sums.standard_error)};
}

Test(accuracy, balanced_means_of_a_sum_have_the_variance_of_drawing_without_replacement) {
    /* Of one unit's drops in all the samples. 20 samples at 0.17 hold 3.4 drops: 3, and one more at 0.4. */
    const struct {
        float rate;
        uint32_t samples;
        double drops_variance;
    } cases[] = {
        {0.17F, 100, 5 * 0.4 * 0.6}, {0.1F, 35, 0.5 * 0.5}, {0.97F, 60, 3 * 0.6 * 0.4}, {0.5F, 1, 0.25}};
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_model *model = thinned_sum(MC_DROPOUT_PLAIN, cases[i].rate, false);
        double want = sqrt(WIDTH * cases[i].drops_variance) / (1 - cases[i].rate) / cases[i].samples,
               squares = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++)
            squares +=
                pow(ask(model, (mc_request){.samples = cases[i].samples, .seed = seed}).mean - WIDTH, 2);
        cr_expect_float_eq(sqrt(squares / SEEDS) / want, 1, 0.15, "case %zu", i);
        mc_model_free(model);
    }
}

Test(accuracy, balanced_means_of_a_square_are_unbiased_and_their_error_is_reported) {
    static const float rates[] = {0.03F, 0.25F, 1 / 3.0F, 0.5F, 0.8F};
    static const uint32_t counts[] = {7, 47, 100};
    for (size_t i = 0; i < 2 * MC_COUNT(rates); i++) {
        float rate = rates[i / 2];
        mc_model *model = thinned_sum(i % 2 ? MC_DROPOUT_GAUSSIAN : MC_DROPOUT_PLAIN, rate, true);
        answer limit = {.mean = WIDTH * WIDTH + WIDTH * (double)rate / (1 - rate)};
        for (size_t j = 0; j < MC_COUNT(counts); j++) {
            errors own = measure(model, limit, counts[j], MC_BALANCED);
            double ratio = own.standard_error / own.mean;
            cr_expect_lt(fabs(own.bias), 4 * own.mean / sqrt(SEEDS), "case %zu, %u samples", i, counts[j]);
            cr_expect(ratio > 0.8 && ratio < 2, "case %zu, %u samples: %g", i, counts[j], ratio);
        }
        mc_model_free(model);
    }
}

Test(accuracy, balanced_masks_help_the_mean_of_random_networks_and_spare_their_spread) {
    static const float rates[][2] = {{0.5F, 0.5F}, {0.1F, 0.1F}, {0.25F, 0.5F}, {0.13F, 0.37F}};
    double std_ratio = 0, information_ratio = 0;
    for (size_t i = 0; i < MC_COUNT(rates); i++) {
        mc_model *model = classifier(i, rates[i][0], rates[i][1]);
        answer limit = ask(model, (mc_request){.samples = 400000, .seed = SEEDS, .sampling = MC_INDEPENDENT});
        errors balanced = measure(model, limit, 100, MC_BALANCED);
        errors independent = measure(model, limit, 100, MC_INDEPENDENT);
        double honesty = balanced.standard_error / balanced.mean;
        cr_expect_lt(fabs(balanced.bias), 4 * hypot(balanced.mean / sqrt(SEEDS), limit.standard_error));
        cr_expect_lt(balanced.mean, 0.85 * independent.mean, "network %zu", i);
        cr_expect(honesty > 0.8 && honesty < 1.25, "network %zu: %g", i, honesty);
        std_ratio += balanced.std / independent.std;
        information_ratio += balanced.information / independent.information;
        mc_model_free(model);
    }
    size_t networks = MC_COUNT(rates);
    cr_expect_leq(std_ratio, (double)networks);
    cr_expect_leq(information_ratio, (double)networks);
}

/* Returns the mean number of samples. */
static double check_tolerance(const mc_model *model, double limit, float tolerance, mc_sampling sampling) {
    double samples = 0, misses = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        answer own =
            ask(model,
                (mc_request){.samples = 1000000, .seed = seed, .sampling = sampling, .tolerance = tolerance});
        misses += fabs(own.mean - limit) > tolerance;
        samples += own.samples / SEEDS;
    }
    cr_expect_leq(misses, 0.05 * SEEDS, "%g misses of %g for %g", misses, tolerance, limit);
    return samples;
}

/* The first class's logit is `height` when one unit is dropped, and -`height` otherwise. */
static mc_model *rare_flip(float rate, float height) {
    test_network network;
    network_start(&network, MC_TASK_MULTILABEL, 0);
    mc_graph *graph = network.graph;
    mc_value x = network_dropout(
        &network, mc_graph_slice(graph, mc_graph_input(graph, MC_SHAPE(1, WIDTH)), 1, 0, 1, 1), rate);
    x = mc_graph_binary(graph, MC_MULTIPLY, x, mc_graph_scalar(graph, -2 * height * (1 - rate)));
    return finish(&network, mc_graph_binary(graph, MC_ADD, x, mc_graph_scalar(graph, height)));
}

Test(accuracy, a_tolerance_holds_for_rare_events_and_small_rates) {
    for (mc_sampling sampling = MC_BALANCED; sampling <= MC_INDEPENDENT; sampling++) {
        mc_model *models[] = {rare_flip(0.03F, 30), rare_flip(0.012F, 30),
                              thinned_sum(MC_DROPOUT_PLAIN, 0.01F, false)};
        check_tolerance(models[0], 0.03, 0.005F, sampling);
        check_tolerance(models[1], 0.012, 0.01F, sampling);
        check_tolerance(models[2], WIDTH, 0.05F, sampling);
        for (size_t i = 0; i < MC_COUNT(models); i++)
            mc_model_free(models[i]);
    }
}

Test(accuracy, a_tolerance_uses_the_gain_of_balanced_masks) {
    mc_model *model = classifier(0, 0.5F, 0.5F);
    double limit = ask(model, (mc_request){.samples = 400000, .seed = SEEDS}).mean;
    cr_expect_lt(check_tolerance(model, limit, 0.02F, MC_BALANCED),
                 0.8 * check_tolerance(model, limit, 0.02F, MC_INDEPENDENT));
    mc_model_free(model);
}
