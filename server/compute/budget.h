/* The memory that all requests together may hold.
 *
 * Owners:  each request keeps the count of what it holds. A cached block is the budget's, idle or lent.
 * Locks:   `used` is atomic, and `cache_lock` guards the cache. Every function is thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "server/base/problem.h"

/* The allocator maps a block of this size for itself, and unmaps it when it is freed. */
enum { MC_MAPPED_BYTES = 512 << 10 };
enum { MC_MAX_CACHED_BLOCKS = 8 };

typedef struct {
    size_t limit;
    /* The scratch that a thread keeps from one request to the next. It is set aside at the start; a request
     * that needs more pays for its own. */
    size_t thread_scratch_bytes;
    _Alignas(64) atomic_size_t used;

    /* Mapped blocks that requests have finished with, the oldest first. Faulting in a new one takes as long
     * as reading JSON from it. One that is lent stays in the list, because its borrower may not hold all of
     * it yet. The others stay only while they fit in what no request holds. */
    pthread_mutex_t cache_lock;
    struct mc_cached_block {
        void *block;
        size_t bytes;
        bool is_lent;
    } cache[MC_MAX_CACHED_BLOCKS];
    size_t cache_count;
    atomic_size_t idle_bytes; /* of those that are not lent */
} mc_budget;

void mc_budget_init(mc_budget *budget, size_t bytes, size_t threads);

/* The most that one request can ever hold. */
size_t mc_budget_largest(const mc_budget *budget);

/* Whether a request that holds nothing could have `wanted` now. It fails as too large if it never could. */
mc_status mc_budget_check(const mc_budget *budget, size_t wanted, mc_problem *problem);

/* Changes what a request holds, and `*held`, to `wanted`. Fails as mc_budget_check does; shrinking can't. */
mc_status mc_budget_hold(mc_budget *budget, size_t *held, size_t wanted, mc_problem *problem);

/* Holds `shared` and `each` for `*threads`, which it halves, down to 1, until that can be had. */
mc_status mc_budget_hold_for_threads(mc_budget *budget, size_t *held, size_t shared, size_t each,
                                     size_t *threads, mc_problem *problem);

/* What to allocate for `bytes`, so that the block can later serve a need of about that size. */
size_t mc_cache_block_size(size_t bytes);
/* Lends a block of exactly this size, or returns NULL. It may not be resized. */
void *mc_budget_borrow_block(mc_budget *budget, size_t bytes);
/* Takes back a lent block. One from malloc is freed, or cached. */
void mc_budget_release_block(mc_budget *budget, void *block, size_t bytes);
/* All that are not lent. */
void mc_budget_empty_cache(mc_budget *budget);
