#include <criterion/criterion.h>
#include <stdlib.h>

#include "server/compute/budget.h"

#define MEBIBYTE ((size_t)1 << 20)

Test(budget, a_cached_block_serves_needs_of_about_its_size_one_at_a_time) {
    mc_budget budget;
    mc_budget_init(&budget, 1024 * MEBIBYTE, 1);
    size_t bytes = mc_cache_block_size(3000000);
    cr_assert(bytes == mc_cache_block_size(3001000) && bytes >= 3001000 && bytes < 3200000);
    void *block = malloc(bytes);
    mc_budget_release_block(&budget, block, bytes);
    cr_expect_null(mc_budget_borrow_block(&budget, mc_cache_block_size(2000000)));
    cr_expect_eq(mc_budget_borrow_block(&budget, bytes), block);
    cr_expect_null(mc_budget_borrow_block(&budget, bytes));
    mc_budget_release_block(&budget, block, bytes);
    cr_expect_eq(budget.idle_bytes, bytes);
    mc_budget_empty_cache(&budget);
}

Test(budget, cached_blocks_are_bounded_with_those_that_are_lent) {
    mc_budget budget;
    mc_budget_init(&budget, 1024 * MEBIBYTE, 1);
    for (int i = 0; i < 20; i++)
        mc_budget_release_block(&budget, malloc(4 * MEBIBYTE), 4 * MEBIBYTE);
    cr_expect_eq(budget.idle_bytes, 16 * MEBIBYTE);
    void *lent[4];
    for (int i = 0; i < 4; i++)
        cr_assert_not_null(lent[i] = mc_budget_borrow_block(&budget, 4 * MEBIBYTE));
    mc_budget_release_block(&budget, malloc(MEBIBYTE), MEBIBYTE);
    cr_expect_eq(budget.idle_bytes, 0);
    for (int i = 0; i < 4; i++)
        mc_budget_release_block(&budget, lent[i], 4 * MEBIBYTE);
    mc_budget_empty_cache(&budget);
}

Test(budget, cached_blocks_make_way_for_requests) {
    mc_budget budget;
    mc_budget_init(&budget, 64 * MEBIBYTE, 1);
    mc_budget_release_block(&budget, malloc(6 * MEBIBYTE), 6 * MEBIBYTE);
    size_t large = 0, small = 0;
    mc_problem problem = {0};
    cr_assert_eq(mc_budget_hold(&budget, &large, mc_budget_largest(&budget), &problem), MC_OK);
    cr_expect_eq(budget.idle_bytes, 6 * MEBIBYTE);
    cr_assert_eq(mc_budget_hold(&budget, &small, MEBIBYTE, &problem), MC_OK);
    cr_expect_eq(budget.idle_bytes, 0);
}
