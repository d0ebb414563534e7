/* Calibrates on simulated answers, whose true error rate at each threshold has a closed form. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "core/base/shuffle.h"
#include "core/calibration/contents.h"
#include "core/calibration/fit.h"

enum { MOST_ROWS = 20000 };
static const mc_output_form two_classes = {
    .task = MC_TASK_CLASSIFICATION, .positions = 1, .width = 2, .truth_width = 1};

typedef double error_chance(double odds);

/* The answer is class 0, the odds against it are uniform in [0, 1), and the truth is class 1 with the given
 * chance. */
static mc_calibration *simulate(size_t rows, error_chance *chance, uint64_t seed) {
    mc_examples examples = mc_examples_start(two_classes, seed);
    mc_error error;
    for (size_t row = 0; row < rows; row++) {
        double odds = mc_splitmix_uniform(&seed);
        float mean[] = {(float)(1 / (1 + odds)), (float)(odds / (1 + odds))};
        float truth = mc_splitmix_uniform(&seed) < chance(odds) ? 1 : 0;
        if (mc_examples_add(&examples, &(mc_prediction){.size = 2, .mean = mean, .std = mean}, &truth,
                            &error) != MC_OK)
            cr_assert_fail();
    }
    mc_calibration *calibration;
    cr_assert_eq(
        mc_calibration_fit(&examples, 1, &(mc_request){.samples = 100, .seed = seed}, &calibration, &error),
        MC_OK);
    mc_examples_free(&examples);
    return calibration;
}

static double rising(double odds) {
    return 0.5 * odds * odds; /* so t * t / 6 of the answers with odds under t are wrong */
}

static double flat(double odds) {
    (void)odds;
    return 0.051;
}

static double never(double odds) {
    (void)odds;
    return 0;
}

static double at_half_temperature(double odds) {
    return odds * odds / (1 + odds * odds);
}

/* As odds. */
static double refer_threshold(error_chance *chance, size_t rows, double max_error, uint64_t seed) {
    mc_calibration *calibration = simulate(rows, chance, seed);
    mc_guarantees guarantees;
    mc_error error;
    cr_assert_eq(mc_calibration_guarantee(calibration, 0, max_error, &guarantees, &error), MC_OK);
    mc_calibration_free(calibration);
    return guarantees.thresholds[0].refer < 0.5
               ? guarantees.thresholds[0].refer / (1 - guarantees.thresholds[0].refer)
               : 1;
}

Test(guarantees, max_error_holds_with_95_percent_confidence_and_refers_few) {
    enum { TRIALS = 500 };
    double broken = 0, broken_when_flat = 0, kept = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        double threshold = refer_threshold(rising, 1000, 0.05, seed);
        broken += threshold * threshold / 6 > 0.05;
        kept += threshold;
        broken_when_flat += refer_threshold(flat, 400, 0.05, seed) > 0;
    }
    double allowed = 0.05 + 2 * sqrt(0.05 * 0.95 / TRIALS);
    cr_assert_leq(broken / TRIALS, allowed);
    cr_assert_leq(broken_when_flat / TRIALS, allowed);
    cr_assert_geq(kept / TRIALS, 0.7 * sqrt(6 * 0.05), "%g", kept / TRIALS);
}

Test(guarantees, max_error_needs_the_rows_that_it_says) {
    cr_assert_eq(refer_threshold(never, 299, 0.01, 1), 1);
    mc_calibration *calibration = simulate(298, never, 1);
    mc_guarantees guarantees;
    mc_error error;
    cr_assert_eq(mc_calibration_guarantee(calibration, 0, 0.01, &guarantees, &error), MC_INVALID);
    cr_assert(strstr(error.message, "at least 299 rows"), "%s", error.message);
    mc_calibration_free(calibration);
}

Test(guarantees, coverage_takes_the_score_of_the_right_rank) {
    static const struct {
        size_t rows;
        double coverage;
        size_t rank;
    } cases[] = {{198, 0.99, 99}, {198, 0.9, 90}, {198, 0.55, 55},
                 {200, 0.9, 91},  {18, 0.9, 9},   {1998, 0.999, 999}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mc_calibration *calibration = simulate(cases[i].rows, rising, i);
        mc_guarantees guarantees;
        mc_error error;
        cr_assert_eq(mc_calibration_guarantee(calibration, cases[i].coverage, 0, &guarantees, &error), MC_OK);
        cr_assert_eq(guarantees.thresholds[0].coverage,
                     calibration->outputs[0].scores.values[cases[i].rank - 1]);
        mc_calibration_free(calibration);
    }
    mc_calibration *calibration = simulate(197, rising, 1);
    mc_guarantees guarantees;
    mc_error error;
    cr_assert_eq(mc_calibration_guarantee(calibration, 0.99, 0, &guarantees, &error), MC_INVALID);
    cr_assert(strstr(error.message, "at least 198 rows"), "%s", error.message);
    mc_calibration_free(calibration);
}

Test(guarantees, the_temperature_is_recovered_and_stays_moderate_without_errors) {
    mc_calibration *calibration = simulate(MOST_ROWS, at_half_temperature, 3);
    cr_assert_float_eq(calibration->outputs[0].temperatures.values[0], 0.5, 0.03);
    mc_calibration_free(calibration);
    calibration = simulate(40, never, 3);
    cr_assert(calibration->outputs[0].temperatures.values[0] > 0.1 &&
              calibration->outputs[0].temperatures.values[0] < 1);
    mc_calibration_free(calibration);
}

Test(guarantees, a_class_that_other_samples_chose_is_in_the_set_and_referred) {
    mc_calibration *calibration = simulate(1000, never, 1);
    mc_guarantees guarantees;
    mc_error error;
    cr_assert_eq(mc_calibration_guarantee(calibration, 0.5, 0.05, &guarantees, &error), MC_OK);
    mc_prediction saturated = {
        .size = 2, .calibration_mean = (float[]){1, 0}, .predicted_class = &(uint32_t){0}};
    uint32_t set[2];
    float probabilities[2];
    mc_calibrated_probabilities(calibration, 0, &saturated, probabilities);
    cr_assert(probabilities[0] == 1 && probabilities[1] == 0);
    cr_assert(mc_prediction_set(&guarantees, 0, &saturated, 0, set) == 1 &&
              !mc_prediction_refer(&guarantees, 0, &saturated, 0));
    *saturated.predicted_class = 1;
    cr_assert(mc_prediction_set(&guarantees, 0, &saturated, 0, set) == 2 &&
              mc_prediction_refer(&guarantees, 0, &saturated, 0));
    mc_calibration_free(calibration);
}

/* The worst correlation: a map's positions are all alike, so 19 maps are 19 observations and no more. Each
 * has a uniform score, and so a threshold covers that very share of new positions. */
Test(guarantees, coverage_of_a_map_holds_when_its_positions_move_together) {
    enum { POSITIONS = 200, TRIALS = 400, ROWS = 24, CONFORMAL_ROWS = 19 };
    const mc_output_form form = {.task = MC_TASK_REGRESSION, .is_map = true, .width = 1, .truth_width = 1};
    double covered = 0;
    for (uint64_t trial = 0, random = 1; trial < TRIALS; trial++) {
        mc_examples examples = mc_examples_start(form, trial);
        float zeros[POSITIONS] = {0}, truth[POSITIONS], ends[2];
        mc_error error;
        for (size_t row = 0; row < ROWS; row++) {
            float miss = (float)mc_splitmix_uniform(&random);
            for (size_t i = 0; i < POSITIONS; i++)
                truth[i] = i % 3 ? miss : NAN;
            mc_prediction prediction = {.size = POSITIONS - row, .mean = zeros, .std = zeros};
            if (mc_examples_add(&examples, &prediction, truth, &error) != MC_OK)
                cr_assert_fail();
        }
        mc_calibration *calibration;
        mc_guarantees guarantees;
        cr_assert_eq(mc_calibration_fit(&examples, 1, &(mc_request){.samples = 100, .seed = trial},
                                        &calibration, &error),
                     MC_OK);
        cr_assert_eq(mc_calibration_guarantee(calibration, 0.96, 0, &guarantees, &error), MC_INVALID);
        cr_assert_eq(mc_calibration_guarantee(calibration, 0.92, 0, &guarantees, &error), MC_OK);
        mc_prediction_interval(
            &guarantees, 0, &(mc_prediction){.size = 1, .calibration_mean = zeros, .calibration_std = zeros},
            ends);
        covered += ends[1] / TRIALS;
        mc_calibration_free(calibration);
        mc_examples_free(&examples);
    }
    /* Taking the positions for independent would give the 18th of the 19, and 0.90. */
    cr_assert_float_eq(covered, (double)CONFORMAL_ROWS / (CONFORMAL_ROWS + 1), 0.01);
}

/* A sixth of the rows are of class 1, which the answers never favour. */
Test(guarantees, coverage_by_class_holds_for_each_class_over_many_splits) {
    enum { SPLITS = 100, POINTS = 500 };
    double covered[2] = {0}, weight[2] = {0};
    for (uint64_t seed = 0; seed < SPLITS; seed++) {
        mc_calibration *calibration = simulate(1000, rising, seed);
        mc_guarantees guarantees;
        mc_error error;
        cr_assert_eq(mc_calibration_guarantee(calibration, 0.9, 0, &guarantees, &error), MC_OK);
        cr_assert_eq(mc_guarantee_each_class(&guarantees, 0.9, &error), MC_OK, "%s", error.message);
        for (int point = 0; point < POINTS; point++) {
            double odds = (point + 0.5) / POINTS, chances[] = {1 - rising(odds), rising(odds)};
            float mean[] = {(float)(1 / (1 + odds)), (float)(odds / (1 + odds))};
            mc_prediction answer = {.size = 2, .calibration_mean = mean, .predicted_class = &(uint32_t){0}};
            uint32_t set[2];
            size_t count = mc_prediction_set(&guarantees, 0, &answer, 0, set);
            for (size_t i = 0; i < count; i++)
                covered[set[i]] += chances[set[i]];
            weight[0] += chances[0];
            weight[1] += chances[1];
        }
        mc_calibration_free(calibration);
    }
    cr_expect_geq(covered[0] / weight[0], 0.9);
    cr_expect_float_eq(covered[1] / weight[1], 0.905, 0.012);
}
