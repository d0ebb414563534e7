/* The memory that all requests together may hold. Thread-safe. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "server/problem.h"

typedef struct {
    size_t limit;
    /* The scratch that a thread keeps from one request to the next. It is set aside at the start; a request
     * that needs more pays for its own. */
    size_t thread_scratch_bytes;
    _Alignas(64) atomic_size_t used;
} mc_budget;

void mc_budget_init(mc_budget *budget, size_t bytes, size_t threads);

/* The most that one request can ever hold. */
size_t mc_budget_largest(const mc_budget *budget);

/* Whether a request that holds nothing could have `wanted` now. It fails as too large if it never could. */
mc_status mc_budget_check(const mc_budget *budget, size_t wanted, mc_problem *problem);

/* Changes what a request holds, and `*held`, to `wanted`. Fails as mc_budget_check does; shrinking can't. */
mc_status mc_budget_hold(mc_budget *budget, size_t *held, size_t wanted, mc_problem *problem);

/* Asks for huge pages under a large block that will be filled, which spares most of its page faults. */
void mc_advise_huge_pages(void *block, size_t bytes);
