/* What a job guarantees whatever its threads, its batch and its fate. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/oracle/networks.h"

enum { WIDTH = 200, CLASSES = 7, INPUTS = 40 };

static mc_model *model;
static float values[INPUTS * WIDTH];

static void set_up(void) {
    test_network network;
    network_start(&network, MC_TASK_CLASSIFICATION, 5);
    mc_value x = network_dense(&network, mc_graph_input(network.graph, MC_SHAPE(1, WIDTH)), WIDTH);
    for (int layer = 0; layer < 2; layer++) {
        x = mc_graph_activation(network.graph, x, (mc_activation){.kind = MC_RELU});
        x = network_dense(&network, network_dropout(&network, x, 0.2F), layer ? CLASSES : WIDTH);
    }
    for (size_t i = 0; i < MC_COUNT(values); i++)
        values[i] = (float)random_signed(&network.random);
    model = network_finish(&network, x, NULL);
}

static void tear_down(void) {
    mc_model_free(model);
}

TestSuite(job, .init = set_up, .fini = tear_down);

static bool same_floats(const float *a, const float *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static bool same_answer(const mc_prediction *a, const mc_prediction *b) {
    return a->samples == b->samples && same_floats(a->mean, b->mean, CLASSES) &&
           same_floats(a->std, b->std, CLASSES) && same_floats(a->deterministic, b->deterministic, CLASSES) &&
           *a->mutual_information == *b->mutual_information && *a->variation_ratio == *b->variation_ratio;
}

static mc_estimate estimate_of(const mc_request *request) {
    mc_estimate estimate;
    mc_error error;
    cr_assert_eq(mc_job_estimate(model, request, &estimate, &error), MC_OK);
    return estimate;
}

Test(job, no_bit_depends_on_the_threads) {
    const mc_request requests[] = {
        {values, .count = INPUTS, .samples = 700},
        {values, .count = 2, .samples = 30000, .calibration_samples = 9000},
        {values, .count = 3, .samples = 50000, .tolerance = 0.005F},
    };
    for (const mc_request *request = requests; request < requests + MC_COUNT(requests); request++) {
        cr_assert_gt(estimate_of(request).parts, 2);
        mc_job *one = network_run(model, request, 1), *many = network_run(model, request, 5);
        for (size_t i = 0; i < request->count; i++)
            cr_expect(same_answer(mc_job_prediction(one, i), mc_job_prediction(many, i)));
        cr_expect_eq(mc_job_prediction(one, 0)->samples<request->samples, request->tolerance> 0);
        mc_job_free(one);
        mc_job_free(many);
    }
}

Test(job, a_high_cap_does_not_delay_an_early_stop) {
    mc_job *low = network_run(model, &(mc_request){values, .count = 1, .samples = 300, .tolerance = 0.1F}, 1);
    mc_job *high =
        network_run(model, &(mc_request){values, .count = 1, .samples = 50000, .tolerance = 0.1F}, 3);
    cr_expect_leq(mc_job_prediction(high, 0)->samples, 128);
    cr_expect(same_answer(mc_job_prediction(low, 0), mc_job_prediction(high, 0)));
    mc_job_free(low);
    mc_job_free(high);
}

Test(job, an_input_gets_the_same_answer_alone_and_in_a_batch) {
    static const uint32_t counts[] = {1, 3, 10, 100, 300};
    for (size_t i = 0; i < 2 * MC_COUNT(counts); i++) {
        mc_request request = {values, .count = INPUTS, .samples = counts[i / 2], .seed = 9,
                              .masks_per_input = i % 2};
        mc_request last = {values + (size_t)(INPUTS - 1) * WIDTH, .count = 1, .samples = request.samples,
                           .seed = 9, .masks_per_input = i % 2};
        mc_job *batch = network_run(model, &request, 1), *alone = network_run(model, &last, 1);
        cr_expect(same_answer(mc_job_prediction(batch, INPUTS - 1), mc_job_prediction(alone, 0)));
        cr_expect_not(same_answer(mc_job_prediction(batch, 0), mc_job_prediction(alone, 0)));
        mc_job_free(batch);
        mc_job_free(alone);
    }
}

Test(job, a_calibration_gets_exactly_its_own_samples) {
    mc_job *plain = network_run(model, &(mc_request){values, .count = 3, .samples = 200}, 1);
    const mc_request requests[] = {
        {values, .count = 3, .samples = 200, .calibration_samples = 200},
        {values, .count = 3, .samples = 5, .calibration_samples = 200},
        {values, .count = 3, .samples = 9000, .calibration_samples = 200},
        {values, .count = 3, .samples = 200, .calibration_samples = 200, .tolerance = 0.2F},
    };
    for (size_t i = 0; i < MC_COUNT(requests); i++) {
        mc_job *job = network_run(model, &requests[i], 2);
        cr_expect(same_floats(mc_job_prediction(job, 2)->calibration_mean, mc_job_prediction(plain, 2)->mean,
                              CLASSES));
        cr_expect(same_floats(mc_job_prediction(job, 2)->calibration_std, mc_job_prediction(plain, 2)->std,
                              CLASSES));
        mc_job_free(job);
    }
    mc_job_free(plain);
}

Test(job, a_worker_may_turn_to_another_job_between_parts) {
    const mc_request requests[] = {{values, .count = 1, .samples = 8000, .seed = 1},
                                   {values + WIDTH, .count = 1, .samples = 8000, .seed = 2}};
    mc_worker *worker = mc_worker_new();
    mc_job *jobs[2];
    mc_error error;
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(mc_job_new(model, &requests[i], &jobs[i], &error), MC_OK);
    for (bool more = true; more;) {
        more = mc_job_step(jobs[0], worker);
        more |= mc_job_step(jobs[1], worker);
    }
    for (size_t i = 0; i < 2; i++) {
        mc_job *undisturbed = network_run(model, &requests[i], 1);
        cr_expect(same_answer(mc_job_prediction(jobs[i], 0), mc_job_prediction(undisturbed, 0)));
        mc_job_free(undisturbed);
        mc_job_free(jobs[i]);
    }
    mc_worker_free(worker);
}

Test(job, memory_does_not_grow_with_samples) {
    mc_estimate many = estimate_of(&(mc_request){values, .count = 1, .samples = 10000});
    mc_estimate more = estimate_of(&(mc_request){values, .count = 1, .samples = UINT32_MAX});
    cr_expect_eq(many.job_bytes, more.job_bytes);
    cr_expect_eq(many.scratch_bytes, more.scratch_bytes);
}

Test(job, names_the_first_input_whose_output_is_not_finite) {
    for (size_t i = 0; i < WIDTH; i++)
        values[(size_t)17 * WIDTH + i] = values[(size_t)30 * WIDTH + i] = 3e38F;
    static const uint32_t counts[] = {1, 100, 3000};
    for (size_t i = 0; i < MC_COUNT(counts); i++) {
        mc_job *job = network_run(model, &(mc_request){values, .count = INPUTS, .samples = counts[i]}, 3);
        size_t failed = 0;
        mc_error error;
        cr_expect_eq(mc_job_status(job, &failed, &error), MC_NOT_FINITE);
        cr_expect_eq(failed, 17);
        mc_job_free(job);
    }
}

Test(job, stops_when_cancelled) {
    mc_worker *worker = mc_worker_new();
    mc_job *job;
    mc_error error;
    cr_assert_eq(mc_job_new(model, &(mc_request){values, .count = 1, .samples = UINT32_MAX}, &job, &error),
                 MC_OK);
    cr_assert(mc_job_step(job, worker));
    mc_job_cancel(job);
    cr_expect_not(mc_job_step(job, worker));
    cr_expect_eq(mc_job_status(job, NULL, &error), MC_CANCELLED);
    mc_job_free(job);
    mc_worker_free(worker);
}

Test(job, refuses_bad_ids_and_sequences_shorter_than_a_window) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, MC_DYNAMIC));
    x = mc_graph_gather(network.graph, network_weights(&network, MC_SHAPE(10, 4), 1), x, 0);
    x = mc_graph_pool(network.graph, x, MC_REDUCE_MAX,
                      (mc_window){.size = {2}, .stride = {1}, .dilation = {1}});
    mc_model *tokens = network_finish(&network, network_dropout(&network, x, 0.5F), NULL);
    static const float bad_ids[] = {10, -1, 2.5F, 1e30F};
    mc_error error;
    for (size_t i = 0; i < MC_COUNT(bad_ids); i++) {
        mc_request request = {(float[]){0, 9, 1, bad_ids[i]}, (mc_shape[]){MC_SHAPE(2), MC_SHAPE(2)}, 2,
                              .samples = 5};
        mc_job *job = network_run(tokens, &request, 1);
        size_t failed = 0;
        cr_expect_eq(mc_job_status(job, &failed, &error), MC_INVALID);
        cr_expect(failed == 1 && strstr(error.message, "at position 1") && strstr(error.message, "0 to 9"));
        mc_job_free(job);
    }
    mc_estimate estimate;
    cr_expect_eq(
        mc_job_estimate(tokens, &(mc_request){values, &MC_SHAPE(1), 1, .samples = 5}, &estimate, &error),
        MC_INVALID);
    cr_expect_not_null(strstr(error.message, "spans 2 steps, but only 1"), "%s", error.message);
    mc_model_free(tokens);
}
