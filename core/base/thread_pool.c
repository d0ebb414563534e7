/* `unclaimed` publishes a loop: the caller writes `task` and `context` before raising it, and they stay put
 * until `unfinished` is 0. A thread that must wait spins for a while, then sleeps; `lock` guards that sleep.
 *
 * The caller takes tasks from the front and the others from the back. So, with two threads, each meets the
 * same data in every loop, and finds it in its own cache. */
#include "core/base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Most waits last microseconds, while on a busy machine a yield gives away milliseconds. */
enum { SPINS_BEFORE_YIELD = 50000, YIELDS_BEFORE_SLEEP = 400 };

struct mc_thread_pool {
    mc_parallel_task *task;
    void *context;
    atomic_size_t unclaimed, unfinished, back;
    atomic_size_t sleepers, last_thread;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t started;
    pthread_t threads[];
};

static bool claim(mc_thread_pool *pool) {
    size_t left = pool->unclaimed;
    while (left > 0)
        if (atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1))
            return true;
    return false;
}

static bool is_needed(const mc_thread_pool *pool) {
    return pool->unclaimed > 0 || pool->stopping;
}

static bool is_finished(const mc_thread_pool *pool) {
    return pool->unfinished == 0;
}

static void wait_until(mc_thread_pool *pool, bool (*condition)(const mc_thread_pool *)) {
    for (int spin = 0; spin < SPINS_BEFORE_YIELD + YIELDS_BEFORE_SLEEP; spin++) {
        if (condition(pool))
            return;
        if (spin >= SPINS_BEFORE_YIELD)
            sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (!condition(pool))
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void wake_sleepers(mc_thread_pool *pool) {
    if (pool->sleepers == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void *run_thread(void *argument) {
    mc_thread_pool *pool = argument;
    size_t thread = ++pool->last_thread;
    while (!pool->stopping) {
        if (claim(pool)) {
            pool->task(pool->context, --pool->back, thread);
            if (--pool->unfinished == 0)
                wake_sleepers(pool);
        }
        wait_until(pool, is_needed);
    }
    return NULL;
}

mc_thread_pool *mc_thread_pool_new(size_t threads) {
    mc_thread_pool *pool = threads > 1 ? calloc(1, sizeof *pool + threads * sizeof *pool->threads) : NULL;
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    while (pool->started + 1 < threads &&
           pthread_create(&pool->threads[pool->started], NULL, run_thread, pool) == 0)
        pool->started++;
    return pool;
}

void mc_thread_pool_free(mc_thread_pool *pool) {
    if (!pool)
        return;
    pool->stopping = true;
    wake_sleepers(pool);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void mc_parallel_for(mc_thread_pool *pool, size_t count, mc_parallel_task *task, void *context) {
    if (!pool) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->back = count;
    pool->unfinished = count;
    pool->unclaimed = count;
    wake_sleepers(pool);
    for (size_t front = 0; claim(pool); front++) {
        task(context, front, 0);
        pool->unfinished--;
    }
    wait_until(pool, is_finished);
}
