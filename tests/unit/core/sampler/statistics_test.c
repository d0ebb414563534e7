/* Each statistic of an answer, against its definition and against closed forms. */
#include <criterion/criterion.h>

#include "tests/oracle/draws.h"
#include "tests/oracle/networks.h"

/* The model is dropout on its input, so the input is the logits. */
static mc_model *thinned_logits(mc_task task, int64_t width, float rate) {
    test_network network;
    network_start(&network, task, 0);
    mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, width));
    mc_model *model = network_finish(&network, network_dropout(&network, x, rate), NULL);
    cr_assert_not_null(model, "%s", network.error.message);
    return model;
}

static mc_job *run(const mc_model *model, const float *input, uint32_t samples, float tolerance) {
    mc_request request = {input,
                          .count = 1,
                          .samples = samples,
                          .seed = 1,
                          .tolerance = tolerance,
                          .draws = true,
                          .sampling = MC_INDEPENDENT};
    mc_job *job = network_run(model, &request, 2);
    mc_error error;
    cr_assert_eq(mc_job_status(job, NULL, &error), MC_OK, "%s", error.message);
    return job;
}

/* The largest logit is the second. */
static void expect_definitions(const float *logits, size_t classes, uint32_t count) {
    mc_model *model = thinned_logits(MC_TASK_CLASSIFICATION, (int64_t)classes, 0.3F);
    mc_job *job = run(model, logits, count, 0);
    const mc_prediction *answer = mc_job_prediction(job, 0);
    oracle_statistics wanted = oracle_statistics_of(answer->draws, count, classes, classes);
    double widest = 0, powers = 0;
    for (size_t c = 0; c < classes; c++) {
        cr_expect_float_eq(answer->mean[c], wanted.mean[c], 1e-7);
        cr_expect_float_eq(answer->std[c], wanted.std[c], 1e-6);
        cr_expect_leq(wanted.mean[c], wanted.mean[*answer->predicted_class]);
        widest = fmax(widest, wanted.std[c]);
        powers += exp((double)logits[c]);
    }
    cr_expect_eq(answer->samples, count);
    cr_expect_float_eq(*answer->predictive_entropy, wanted.predictive_entropy, 1e-6);
    cr_expect_float_eq(*answer->expected_entropy, wanted.expected_entropy, 1e-6);
    cr_expect_float_eq(*answer->mutual_information, wanted.predictive_entropy - wanted.expected_entropy,
                       1e-6);
    cr_expect_float_eq(*answer->variation_ratio, wanted.variation_ratio, 1e-6);
    cr_expect_float_eq(answer->standard_error, widest / sqrt(count - 1), 1e-6);
    cr_expect_eq(*answer->deterministic_class, 1);
    for (size_t c = 0; c < classes; c++)
        cr_expect_float_eq(answer->deterministic[c], exp((double)logits[c]) / powers, 1e-6);
    mc_job_free(job);
    mc_model_free(model);
}

Test(statistics, follow_from_the_draws) {
    static const uint32_t counts[] = {2, 100, 1000, 60000};
    for (size_t i = 0; i < MC_COUNT(counts); i++)
        expect_definitions((float[]){1, 2, -1, 1.9F, 0.3F}, 5, counts[i]);
}

/* When the second is dropped the last wins, and after it one in the middle. */
Test(statistics, follow_from_the_draws_of_many_classes) {
    for (size_t classes = 63; classes <= ORACLE_MAX_CLASSES; classes += classes < 65 ? 1 : 34) {
        float logits[ORACLE_MAX_CLASSES];
        for (size_t c = 0; c < classes; c++)
            logits[c] = 3 * sinf((float)c);
        logits[1] = 7;
        logits[classes - 1] = 6;
        logits[40] = 5;
        expect_definitions(logits, classes, 2);
        expect_definitions(logits, classes, 3000);
    }
}

/* A huge logit gives probability 1 when kept and 1/2 when dropped, so everything follows from the mean. */
Test(statistics, saturated_logits_give_exact_entropies) {
    static const mc_task tasks[] = {MC_TASK_CLASSIFICATION, MC_TASK_MULTILABEL};
    for (size_t i = 0; i < MC_COUNT(tasks); i++) {
        mc_model *model = thinned_logits(tasks[i], 1, 0.5F);
        mc_job *job = run(model, (float[]){1e38F}, 1000, 0);
        const mc_prediction *answer = mc_job_prediction(job, 0);
        cr_assert_eq(answer->size, tasks[i] == MC_TASK_CLASSIFICATION ? 2 : 1);
        double p = answer->mean[answer->size - 1], dropped = 2 * (1 - p);
        cr_expect_float_eq(dropped, 0.5, 0.08);
        cr_expect_float_eq(*answer->expected_entropy, dropped * M_LN2, 1e-6);
        cr_expect_float_eq(*answer->predictive_entropy, oracle_entropy_term(p) + oracle_entropy_term(1 - p),
                           1e-6);
        cr_expect_eq(answer->deterministic[answer->size - 1], 1);
        mc_job_free(job);
        mc_model_free(model);
    }
}

Test(statistics, logits_at_both_ends_of_the_range_give_no_nan) {
    mc_model *model = thinned_logits(MC_TASK_CLASSIFICATION, 3, 1e-9F);
    mc_job *job = run(model, (float[]){-3e38F, 3e38F, 0}, 50, 0);
    const mc_prediction *answer = mc_job_prediction(job, 0);
    cr_expect(answer->mean[0] == 0 && answer->mean[1] == 1 && answer->std[1] == 0);
    cr_expect(*answer->predictive_entropy == 0 && *answer->mutual_information == 0);
    mc_job_free(job);
    mc_model_free(model);
}

Test(statistics, the_worked_example) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, 3));
    mc_value weights = mc_graph_constant(graph, MC_SHAPE(2, 3),
                                         (float[]){-0.2141F, -0.0099F, 0.3015F, -0.4614F, -0.1297F, 0.3278F});
    x = mc_graph_matmul(graph, x, mc_graph_transpose(graph, weights, (int[]){1, 0}));
    x = mc_graph_binary(graph, MC_ADD, x,
                        mc_graph_constant(graph, MC_SHAPE(2), (float[]){0.5359F, -0.3696F}));
    mc_model *model = network_finish(&network, network_dropout(&network, x, 0.5F), NULL);
    mc_job *job = run(model, (float[]){5, 1, 6}, 10000, 0);
    const mc_prediction *answer = mc_job_prediction(job, 0);
    const double plain[] = {1.2645, -0.8395};
    for (size_t i = 0; i < 20000; i++)
        cr_assert(answer->draws[i] == 0 || fabs(answer->draws[i] - 2 * plain[i % 2]) < 1e-5);
    for (size_t i = 0; i < 2; i++) {
        cr_expect_float_eq(answer->deterministic[i], plain[i], 1e-5);
        cr_expect_float_eq(answer->mean[i], plain[i], 5 * fabs(plain[i]) / 100);
        cr_expect_float_eq(answer->std[i], fabs(plain[i]), 0.01);
    }
    mc_job_free(job);
    mc_model_free(model);
}

Test(statistics, a_tolerance_stops_by_the_spread_and_is_not_fooled_by_agreement) {
    mc_model *model = thinned_logits(MC_TASK_CLASSIFICATION, 1, 0.5F);
    mc_job *steady = run(model, (float[]){0}, 10000, 0.01F),
           *varied = run(model, (float[]){50}, 10000, 0.01F);
    /* A risk of 3% is 2.17 deviations, so the rule needs 4.71 (variance + tolerance) / tolerance^2 samples.
     */
    cr_expect_eq(mc_job_prediction(steady, 0)->samples, 480);
    const mc_prediction *answer = mc_job_prediction(varied, 0); /* its deviation is 0.25 */
    cr_expect(answer->samples > 3350 && answer->samples < 3500, "%u", answer->samples);
    cr_expect(answer->tolerance_met);
    mc_job_free(steady);
    mc_job_free(varied);
    mc_model_free(model);
}
