#include <criterion/criterion.h>

#include "server/compute/wait.h"

static mc_backlog measured(double cost_us, double correction) {
    return (mc_backlog){.waiting = 1, .cost_us = cost_us, .correction = correction, .measured = 8};
}

Test(wait, is_the_corrected_work_that_is_left_over_the_threads) {
    mc_backlog backlog = measured(8000, 0.5);
    backlog.spent_us = 1000;
    cr_expect_eq(mc_expected_wait_us(&backlog, 1, 0, 2), (8000 * 0.5 - 1000) / 2);
    backlog.spent_us = 9000;
    cr_expect_eq(mc_expected_wait_us(&backlog, 1, 0, 2), 0);
}

Test(wait, is_none_when_no_request_waits) {
    mc_backlog backlog = measured(1e12, 1);
    backlog.waiting = 0;
    cr_expect_eq(mc_expected_wait_us(&backlog, 1, 0, 1), 0);
}

Test(wait, another_queue_adds_no_more_than_it_needs_or_than_an_equal_share) {
    mc_backlog backlogs[] = {measured(10, 1), measured(1000, 1), measured(1e9, 1), {0}};
    cr_expect_eq(mc_expected_wait_us(backlogs, 4, 0, 1), 10 + 10 + 10);
    cr_expect_eq(mc_expected_wait_us(backlogs, 4, 1, 1), 10 + 1000 + 1000);
}

Test(wait, a_fresh_queue_allows_for_estimates_that_are_far_too_high) {
    /* Seven requests of 0.6 s, each estimated at ten times that. */
    mc_backlog backlog = {.waiting = 6, .cost_us = 7 * 6e6};
    cr_expect_lt(mc_expected_wait_us(&backlog, 1, 0, 1), 7 * 0.6e6);
    mc_backlog_learn(&backlog, 6e6, 0.6e6);
    cr_expect_float_eq(mc_expected_wait_us(&backlog, 1, 0, 1), 7 * 0.6e6, 1);
}

Test(wait, the_correction_follows_a_lasting_change_and_not_one_stall) {
    mc_backlog backlog = measured(0, 1);
    mc_backlog_learn(&backlog, 100, 1e6);
    cr_expect_lt(backlog.correction, 1.2);
    const double ratios[] = {5, 0.01, 1};
    for (size_t change = 0; change < 3; change++) {
        for (int i = 0; i < 100; i++)
            mc_backlog_learn(&backlog, 100, 100 * ratios[change]);
        cr_expect_float_eq(backlog.correction, ratios[change], ratios[change] / 100);
    }
}
