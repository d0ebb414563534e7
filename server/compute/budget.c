#include "server/compute/budget.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/sizes.h"

enum { MEBIBYTE = 1 << 20, MAX_THREAD_SCRATCH_BYTES = 32 * MEBIBYTE };
enum { MAX_CACHE_BYTES = 16 * MEBIBYTE };

void mc_budget_init(mc_budget *budget, size_t bytes, size_t threads) {
    budget->thread_scratch_bytes = mc_size_min(MAX_THREAD_SCRATCH_BYTES, bytes / 4 / threads);
    budget->limit = bytes - budget->thread_scratch_bytes * threads;
    atomic_init(&budget->used, 0);
    atomic_init(&budget->idle_bytes, 0);
    pthread_mutex_init(&budget->cache_lock, NULL);
    budget->cache_count = 0;
}

size_t mc_cache_block_size(size_t bytes) {
    if (bytes < MC_MAPPED_BYTES || bytes > MAX_CACHE_BYTES)
        return bytes;
    size_t step = MC_MAPPED_BYTES / 16;
    while (step * 32 <= bytes)
        step *= 2;
    return mc_round_up(bytes, step);
}

/* Frees the oldest idle blocks until no more than `count` and `bytes` are left, and returns whether that
 * could be done. Under the lock. */
static bool trim_cache(mc_budget *budget, size_t count, size_t bytes) {
    size_t total = 0, kept = 0, left = budget->cache_count;
    for (size_t i = 0; i < budget->cache_count; i++)
        total += budget->cache[i].bytes;
    for (size_t i = 0; i < budget->cache_count; i++) {
        struct mc_cached_block cached = budget->cache[i];
        if (cached.is_lent || (left <= count && total <= bytes)) {
            budget->cache[kept++] = cached;
            continue;
        }
        free(cached.block);
        budget->idle_bytes -= cached.bytes;
        total -= cached.bytes;
        left--;
    }
    budget->cache_count = kept;
    return left <= count && total <= bytes;
}

void mc_budget_empty_cache(mc_budget *budget) {
    pthread_mutex_lock(&budget->cache_lock);
    trim_cache(budget, 0, 0);
    pthread_mutex_unlock(&budget->cache_lock);
}

void *mc_budget_borrow_block(mc_budget *budget, size_t bytes) {
    if (bytes < MC_MAPPED_BYTES)
        return NULL;
    void *block = NULL;
    pthread_mutex_lock(&budget->cache_lock);
    for (struct mc_cached_block *each = budget->cache; !block && each < budget->cache + budget->cache_count;
         each++)
        if (each->bytes == bytes && !each->is_lent) {
            each->is_lent = true;
            budget->idle_bytes -= bytes;
            block = each->block;
        }
    pthread_mutex_unlock(&budget->cache_lock);
    return block;
}

/* Under the lock. */
static bool cache_block(mc_budget *budget, void *block, size_t bytes) {
    for (size_t i = 0; i < budget->cache_count; i++)
        if (budget->cache[i].block == block) {
            budget->cache[i].is_lent = false;
            return true;
        }
    size_t most = mc_size_min(MAX_CACHE_BYTES, budget->limit / 8);
    if (bytes > most || bytes != mc_cache_block_size(bytes) ||
        !trim_cache(budget, MC_MAX_CACHED_BLOCKS - 1, most - bytes))
        return false;
    budget->cache[budget->cache_count++] = (struct mc_cached_block){.block = block, .bytes = bytes};
    return true;
}

void mc_budget_release_block(mc_budget *budget, void *block, size_t bytes) {
    bool kept = false;
    if (block && bytes >= MC_MAPPED_BYTES) {
        pthread_mutex_lock(&budget->cache_lock);
        kept = cache_block(budget, block, bytes);
        budget->idle_bytes += kept ? bytes : 0;
        pthread_mutex_unlock(&budget->cache_lock);
    }
    if (!kept)
        free(block);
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
            "%.1f MiB; send fewer or smaller inputs, or ask for fewer fields or draws",
            (double)wanted / MEBIBYTE, (double)mc_budget_largest(budget) / MEBIBYTE);
    size_t ceiling = wanted <= MEBIBYTE ? budget->limit : mc_budget_largest(budget);
    return others + wanted <= ceiling ? MC_OK : mc_refuse_memory(problem);
}

mc_status mc_budget_check(const mc_budget *budget, size_t wanted, mc_problem *problem) {
    return check(budget, budget->used, wanted, problem);
}

mc_status mc_budget_hold(mc_budget *budget, size_t *held, size_t wanted, mc_problem *problem) {
    if (wanted < *held) {
        assert(budget->used >= *held);
        budget->used -= *held - wanted;
    } else if (wanted > *held) {
        size_t used = budget->used;
        do
            MC_TRY(check(budget, used - *held, wanted, problem));
        while (!atomic_compare_exchange_weak(&budget->used, &used, used - *held + wanted));
        if (budget->idle_bytes > budget->limit - budget->used)
            mc_budget_empty_cache(budget);
    }
    *held = wanted;
    return MC_OK;
}

mc_status mc_budget_hold_for_threads(mc_budget *budget, size_t *held, size_t shared, size_t each,
                                     size_t *threads, mc_problem *problem) {
    for (;; *threads /= 2) {
        mc_status status =
            mc_budget_hold(budget, held, mc_size_add(shared, mc_size_mul(each, *threads)), problem);
        if (status == MC_OK || each == 0 || *threads <= 1)
            return status;
        mc_problem_reset(problem, MC_PROBLEM_NONE);
    }
}
