#include "server/compute/budget.h"

#include <sys/mman.h>

#include "core/base/sizes.h"

enum { MEBIBYTE = 1 << 20, MAX_THREAD_SCRATCH_BYTES = 32 * MEBIBYTE, HUGE_PAGE_BYTES = 2 * MEBIBYTE };

void mc_budget_init(mc_budget *budget, size_t bytes, size_t threads) {
    budget->thread_scratch_bytes = mc_size_min(MAX_THREAD_SCRATCH_BYTES, bytes / 4 / threads);
    budget->limit = bytes - budget->thread_scratch_bytes * threads;
    atomic_init(&budget->used, 0);
}

/* The last eighth is for small requests, so that large ones can't shut them out. */
size_t mc_budget_largest(const mc_budget *budget) {
    return budget->limit - budget->limit / 8;
}

static mc_status check(const mc_budget *budget, size_t others, size_t wanted, mc_problem *problem) {
    if (wanted > mc_budget_largest(budget))
        return mc_refuse(
            problem, MC_PROBLEM_TOO_LARGE,
            "the request needs %.1f MiB of memory, and the server's --max-memory allows one request "
            "%.1f MiB; send fewer inputs, or ask for fewer draws",
            (double)wanted / MEBIBYTE, (double)mc_budget_largest(budget) / MEBIBYTE);
    size_t ceiling = wanted <= MEBIBYTE ? budget->limit : mc_budget_largest(budget);
    return others + wanted <= ceiling ? MC_OK : mc_refuse_memory(problem);
}

mc_status mc_budget_check(const mc_budget *budget, size_t wanted, mc_problem *problem) {
    return check(budget, budget->used, wanted, problem);
}

mc_status mc_budget_hold(mc_budget *budget, size_t *held, size_t wanted, mc_problem *problem) {
    if (wanted < *held) {
        budget->used -= *held - wanted;
    } else if (wanted > *held) {
        size_t used = budget->used;
        do
            MC_TRY(check(budget, used - *held, wanted, problem));
        while (!atomic_compare_exchange_weak(&budget->used, &used, used - *held + wanted));
    }
    *held = wanted;
    return MC_OK;
}

void mc_advise_huge_pages(void *block, size_t bytes) {
    size_t lead = -(uintptr_t)block % HUGE_PAGE_BYTES;
    if (bytes >= lead + HUGE_PAGE_BYTES)
        madvise((char *)block + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}
