/* Maps, several outputs and predicted noise, against their definitions in double precision. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/oracle/draws.h"
#include "tests/oracle/networks.h"

static mc_model *finish(test_network *network) {
    mc_model *model = NULL;
    mc_model_build(&network->import, "test", mc_kernels_available(0), &model);
    mc_import_free(&network->import);
    return model;
}

static float *random_values(test_network *network, size_t count) {
    float *values = calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(3 * random_signed(&network->random));
    return values;
}

enum { CLASSES = 3 };

static void check_position(const mc_prediction *own, size_t position) {
    size_t first = position * CLASSES;
    oracle_statistics wanted = oracle_statistics_of(own->draws + first, own->samples, own->size, CLASSES);
    double worst = 0, information = wanted.predictive_entropy - wanted.expected_entropy;
    for (size_t c = 0; c < CLASSES; c++) {
        worst = fmax(worst, fabs(own->mean[first + c] - wanted.mean[c]));
        worst = fmax(worst, fabs(own->std[first + c] - wanted.std[c]));
        worst = fmax(worst, wanted.mean[c] - wanted.mean[own->predicted_class[position]]);
    }
    worst = fmax(worst, fabs(own->predictive_entropy[position] - wanted.predictive_entropy));
    worst = fmax(worst, fabs(own->mutual_information[position] - information));
    worst = fmax(worst, fabs(own->variation_ratio[position] - wanted.variation_ratio));
    if (!(worst < 2e-6))
        cr_assert_fail("position %zu is off by %g", position, worst);
}

/* The sizes reach each way of accumulating: by samples, by tiles, merged, and in turn. */
Test(heads, a_maps_statistics_follow_from_its_draws_on_any_threads) {
    static const struct {
        int64_t height, width;
        uint32_t samples;
    } cases[] = {{2, 3, 50}, {9, 11, 1}, {9, 11, 3000}, {100, 90, 150}};
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        test_network network;
        network_start(&network, MC_TASK_CLASSIFICATION, i);
        size_t positions = (size_t)(cases[i].height * cases[i].width);
        float *values = random_values(&network, positions * 4);
        /* Channels first, as PyTorch has them. */
        mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, MC_DYNAMIC, MC_DYNAMIC, 4));
        x = network_dense(&network, network_dropout(&network, x, 0.3F), CLASSES);
        mc_model *model =
            network_finish(&network, mc_graph_transpose(network.graph, x, (int[]){0, 3, 1, 2}), NULL);
        cr_assert_not_null(model, "%s", network.error.message);
        mc_request request = {values, &MC_SHAPE(cases[i].height, cases[i].width, 4), 1, cases[i].samples,
                              .draws = true};
        mc_job *one = network_run(model, &request, 1), *many = network_run(model, &request, 3);
        const mc_prediction *own = mc_job_prediction(one, 0), *other = mc_job_prediction(many, 0);
        cr_assert(mc_shape_equal(&own->shape, &MC_SHAPE(cases[i].height, cases[i].width, CLASSES)));
        for (size_t position = 0; position < positions && own->samples > 1; position++)
            check_position(own, position);
        cr_expect_arr_eq(own->std, other->std, own->size * sizeof(float));
        cr_expect_eq(own->standard_error, other->standard_error);
        mc_job_free(one);
        mc_job_free(many);
        mc_model_free(model);
        free(values);
    }
}

Test(heads, a_maps_memory_does_not_grow_with_the_samples) {
    test_network network;
    network_start(&network, MC_TASK_CLASSIFICATION, 0);
    mc_value x = network_dropout(&network, mc_graph_input(network.graph, MC_SHAPE(1, 512, 512, 4)), 0.5F);
    mc_model *model = network_finish(&network, network_dense(&network, x, 21), NULL);
    mc_estimate few, many;
    mc_error error;
    cr_assert_eq(mc_job_estimate(model, &(mc_request){.count = 1, .samples = 20}, &few, &error), MC_OK);
    cr_assert_eq(mc_job_estimate(model, &(mc_request){.count = 1, .samples = 9000}, &many, &error), MC_OK);
    cr_expect_eq(few.job_bytes + few.scratch_bytes, many.job_bytes + many.scratch_bytes);
    cr_expect_lt(many.job_bytes + 2 * many.scratch_bytes, (size_t)400 << 20, "%zu and %zu", many.job_bytes,
                 many.scratch_bytes);
    mc_model_free(model);
}

/* Outputs "first", the thinned `a`; "second", the thinned `b`; and with three, "plain", `a` itself. */
static mc_model *two_ports(test_network *network, const char *first_name, size_t outputs) {
    mc_graph *graph = network->graph;
    mc_value a = mc_graph_add_input(graph, "a", MC_FLOAT32, MC_SHAPE(1, 2), NULL);
    mc_value b = mc_graph_add_input(graph, "b", MC_FLOAT32, MC_SHAPE(1, 2), NULL);
    mc_graph_add_output(graph, first_name, network_dropout(network, a, 0.5F));
    mc_graph_add_output(graph, "second", network_dropout(network, b, 0.2F));
    if (outputs == 3)
        mc_graph_add_output(graph, "plain", a);
    return finish(network);
}

static const float port_values[] = {3, -1, 2, 0.5F};

Test(heads, each_output_has_its_own_task) {
    test_network network;
    network_start(&network, MC_TASK_UNKNOWN, 0);
    network.spec.tasks = (mc_names){(char *[]){"second=multilabel", "regression"}, 2};
    mc_model *model = two_ports(&network, "first", 3);
    cr_assert_not_null(model, "%s", network.error.message);
    mc_job *job = network_run(model, &(mc_request){port_values, .count = 1, .samples = 1000}, 2);
    const mc_prediction *own = mc_job_prediction(job, 0);
    cr_expect_float_eq(own[0].mean[0], 3, 1e-5);
    cr_expect_float_eq(own[0].std[1], 1, 1e-5);
    cr_expect_float_eq(own[1].mean[0], 0.2 * 0.5 + 0.8 / (1 + exp(-2 / 0.8)), 1e-5);
    cr_expect(own[2].mean[1] == -1 && own[2].std[1] == 0);
    mc_job_free(job);
    mc_model_free(model);
}

Test(heads, chosen_outputs_keep_their_masks_and_an_unknown_task_names_its_output) {
    test_network all, chosen, unknown;
    network_start(&all, MC_TASK_REGRESSION, 0);
    network_start(&chosen, MC_TASK_REGRESSION, 0);
    chosen.spec.outputs = (mc_names){(char *[]){"second"}, 1};
    mc_model *models[] = {two_ports(&all, "first", 2), two_ports(&chosen, "first", 2)};
    mc_request request = {port_values, .count = 1, .samples = 30, .draws = true};
    mc_job *jobs[] = {network_run(models[0], &request, 1), network_run(models[1], &request, 1)};
    cr_expect_arr_eq(mc_job_prediction(jobs[0], 0)[1].draws, mc_job_prediction(jobs[1], 0)->draws,
                     60 * sizeof(float));
    cr_expect_str_neq(mc_model_describe(models[0])->hash, mc_model_describe(models[1])->hash);
    for (size_t i = 0; i < 2; i++) {
        mc_job_free(jobs[i]);
        mc_model_free(models[i]);
    }
    network_start(&unknown, MC_TASK_UNKNOWN, 0);
    unknown.spec.tasks = (mc_names){(char *[]){"first=regression"}, 1};
    cr_assert_null(two_ports(&unknown, "first", 2));
    cr_expect_not_null(strstr(unknown.error.message, "second=classification"), "%s", unknown.error.message);
}

Test(heads, predicted_noise_adds_to_the_spread_in_each_form) {
    /* The noise output is 2 / 0.8 four times in five, and otherwise 0. */
    const double variances[] = {
        [MC_NOISE_LOG_VARIANCE] = 0.2 + 0.8 * exp(2.5), [MC_NOISE_VARIANCE] = 2, [MC_NOISE_STD] = 5};
    for (mc_noise_form form = MC_NOISE_LOG_VARIANCE; form <= MC_NOISE_STD; form++) {
        test_network network;
        network_start(&network, MC_TASK_UNKNOWN, 0);
        network.spec.noise_form = form;
        mc_model *model = two_ports(&network, "first", 2);
        cr_assert_not_null(model, "%s", network.error.message);
        mc_job *job = network_run(model, &(mc_request){port_values, .count = 1, .samples = 1000}, 1);
        const mc_prediction *own = mc_job_prediction(job, 0);
        cr_expect(own->size == 2 && own->deterministic[0] == 3 && own->deterministic[1] == -1);
        cr_expect_float_eq(own->std[0], 3, 1e-5);
        cr_expect_float_eq(own->aleatoric_std[0], sqrt(variances[form]), 1e-5);
        cr_expect_float_eq(own->total_std[0], sqrt(9 + variances[form]), 1e-5);
        mc_job_free(job);
        mc_model_free(model);
    }
}

Test(heads, noise_that_comes_before_its_mean_is_refused) {
    test_network network;
    network_start(&network, MC_TASK_UNKNOWN, 0);
    network.spec.noise_form = MC_NOISE_LOG_VARIANCE;
    cr_assert_null(two_ports(&network, "log_var", 2));
    cr_expect_not_null(strstr(network.error.message, "{@output} second"), "%s", network.error.message);
}
