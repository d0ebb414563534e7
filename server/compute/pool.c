#include "server/compute/pool.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/clock.h"
#include "server/compute/wait.h"

/* The first queue is for cheap work, and each next one for up to 8 times the cost. */
enum { QUEUE_COUNT = 6, COST_RATIO = 8, FIRST_LONG_QUEUE = 3 };

typedef struct mc_queue {
    TAILQ_HEAD(, mc_work) items;
    mc_backlog *backlog;
    double virtual_us; /* the time that it has been given, as in fair queueing: the least goes next */
} mc_queue;

struct mc_pool {
    mc_pool_options options;
    mc_helpers *helpers; /* which use the processors of idle threads */
    atomic_size_t waiting, short_waiting;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    mc_queue queues[QUEUE_COUNT];
    mc_backlog backlogs[QUEUE_COUNT];
    double virtual_us; /* of the queue that went last */
    size_t idle_threads;
    bool stopping;

    size_t thread_count;
    struct pool_thread {
        pthread_t id;
        mc_pool *pool;
        mc_thread_context *context;
    } threads[];
};

/* The functions from here to run_thread are called with the lock held. */

static size_t cost_class(double cost_us) {
    size_t index = 0;
    for (; cost_us > MC_CHEAP_US && index < QUEUE_COUNT - 1; index++)
        cost_us /= COST_RATIO;
    return index;
}

static void stop_waiting(mc_pool *pool, mc_work *work) {
    work->queue->backlog->waiting -= work->waiting;
    pool->waiting -= work->waiting;
    pool->short_waiting -= work->waiting && work->queue < &pool->queues[FIRST_LONG_QUEUE];
    work->waiting = false;
}

static void dequeue(mc_pool *pool, mc_work *work) {
    assert(work->running == 0);
    stop_waiting(pool, work);
    TAILQ_REMOVE(&work->queue->items, work, link);
    work->queue->backlog->cost_us -= work->outlook.cost_us;
    work->queue->backlog->spent_us -= work->spent_us;
    work->queue = NULL;
}

static bool enqueue(mc_pool *pool, mc_work *work) {
    assert(!work->queue && work->outlook.width > 0);
    size_t index = cost_class(work->outlook.cost_us);
    mc_queue *queue = &pool->queues[index];
    double wait_us = mc_expected_wait_us(pool->backlogs, QUEUE_COUNT, index, pool->options.threads);
    if (queue->backlog->waiting >= pool->options.max_waiting || wait_us > pool->options.max_wait_us)
        return false;
    queue->virtual_us = fmax(queue->virtual_us, pool->virtual_us); /* an empty queue saves up no time */
    TAILQ_INSERT_TAIL(&queue->items, work, link);
    work->queue = queue;
    work->waiting = true;
    work->provisional = queue->backlog->waiting && !queue->backlog->measured;
    queue->backlog->cost_us += work->outlook.cost_us;
    queue->backlog->spent_us += work->spent_us;
    queue->backlog->waiting++;
    pool->waiting++;
    pool->short_waiting += index < FIRST_LONG_QUEUE;
    return true;
}

/* Short requests get a thread each while there are enough of them, which wastes the least. A long one gets
 * every thread, so that it meets its deadline and frees its memory. */
static mc_work *next_in_queue(const mc_queue *queue, bool is_long) {
    mc_work *work, *shared = NULL;
    TAILQ_FOREACH(work, &queue->items, link) {
        if (work->exhausted || work->running >= work->outlook.width)
            continue;
        if (!work->running || is_long)
            return work;
        if (!shared)
            shared = work;
    }
    return shared;
}

static mc_work *next_work(const mc_pool *pool) {
    mc_work *best = NULL;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        if (best && pool->queues[i].virtual_us >= best->queue->virtual_us)
            continue;
        mc_work *work = next_in_queue(&pool->queues[i], i >= FIRST_LONG_QUEUE);
        if (work)
            best = work;
    }
    return best;
}

/* Lets go of the lock, for the time that the work's own code runs. Returns the time. */
static int64_t begin_unlocked(mc_pool *pool, const mc_work *work) {
    pthread_mutex_unlock(&pool->lock);
    int64_t start_ns = mc_now_ns();
    if (start_ns > work->deadline_ns)
        work->ops->abandon(work->owner, MC_PROBLEM_DEADLINE);
    return start_ns;
}

static void end_unlocked(mc_pool *pool, mc_work *work, int64_t start_ns) {
    double spent_us = mc_to_us(mc_now_ns() - start_ns);
    pthread_mutex_lock(&pool->lock);
    work->spent_us += spent_us;
    work->queue->backlog->spent_us += spent_us;
    work->queue->virtual_us += spent_us;
}

/* After a change of stage. Returns whether the work stays in the pool. */
static bool requeue(mc_pool *pool, mc_work *work, mc_work_outlook outlook) {
    mc_backlog *backlog = work->queue->backlog;
    backlog->cost_us += outlook.cost_us - work->outlook.cost_us;
    work->outlook = outlook;
    work->exhausted = work->advancing = false;
    if (outlook.is_done) {
        if (!outlook.has_failed)
            mc_backlog_learn(backlog, outlook.cost_us, work->spent_us);
        dequeue(pool, work);
        return false;
    }
    if (work->queue == &pool->queues[cost_class(outlook.cost_us)])
        return true;
    dequeue(pool, work);
    if (enqueue(pool, work))
        return true;
    work->ops->abandon(work->owner, MC_PROBLEM_QUEUE_FULL);
    return false;
}

static void end_wait(mc_pool *pool, mc_work *work, mc_thread_context *context) {
    int64_t waited_ns = mc_now_ns() - work->submitted_ns;
    if (!work->started)
        mc_count_value(&context->counts, MC_HISTOGRAM_QUEUE_WAIT, mc_to_seconds(waited_ns));
    work->started = true;
    /* Its wait could not be foreseen, so it is held to the limit now. */
    if (work->provisional && mc_to_us(waited_ns) > pool->options.max_wait_us)
        work->ops->abandon(work->owner, MC_PROBLEM_QUEUE_FULL);
    stop_waiting(pool, work);
}

/* Runs one part. The thread that ends a stage's last part also advances the work. */
static void run_part(mc_pool *pool, mc_work *work, mc_thread_context *context) {
    if (work->waiting)
        end_wait(pool, work, context);
    pool->virtual_us = work->queue->virtual_us;
    work->running++;
    /* Each thread that finds work wakes the next, while there is more. */
    if (pool->idle_threads && next_work(pool))
        pthread_cond_signal(&pool->has_work);
    int64_t start_ns = begin_unlocked(pool, work);
    bool has_more = work->ops->step(work->owner, context);
    end_unlocked(pool, work, start_ns);
    work->exhausted |= !has_more;
    if (--work->running || !work->exhausted)
        return;

    work->advancing = true;
    start_ns = begin_unlocked(pool, work);
    mc_work_outlook outlook = work->ops->advance(work->owner, context);
    end_unlocked(pool, work, start_ns);
    if (requeue(pool, work, outlook))
        return;
    pthread_mutex_unlock(&pool->lock);
    mc_worker_trim(context->worker, pool->options.scratch_bytes);
    work->ops->finish(work->owner);
    pthread_mutex_lock(&pool->lock);
}

static void *run_thread(void *argument) {
    const struct pool_thread *thread = argument;
    mc_pool *pool = thread->pool;
    pthread_setname_np(pthread_self(), "mcdrop-compute");
    pthread_mutex_lock(&pool->lock);
    for (const mc_work *last = NULL; !pool->stopping;) {
        mc_work *work = next_work(pool);
        /* Scratch past the thread's own share was paid for by the last request alone. */
        if (work != last)
            mc_worker_trim(thread->context->worker, pool->options.scratch_bytes);
        last = work;
        if (work) {
            run_part(pool, work, thread->context);
        } else {
            pool->idle_threads++;
            pthread_cond_wait(&pool->has_work, &pool->lock);
            pool->idle_threads--;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

mc_status mc_pool_start(mc_thread_context *contexts, mc_pool_options options, mc_pool **result,
                        mc_error *error) {
    mc_pool *pool = calloc(1, sizeof *pool + options.threads * sizeof pool->threads[0]);
    if (!pool)
        return mc_fail_memory(error);
    pool->options = options;
    pool->helpers = mc_helpers_new(options.threads);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        TAILQ_INIT(&pool->queues[i].items);
        pool->queues[i].backlog = &pool->backlogs[i];
    }
    for (; pool->thread_count < options.threads; pool->thread_count++) {
        struct pool_thread *thread = &pool->threads[pool->thread_count];
        *thread = (struct pool_thread){.pool = pool, .context = &contexts[pool->thread_count]};
        mc_worker_set_helpers(thread->context->worker, pool->helpers);
        int failure = pthread_create(&thread->id, NULL, run_thread, thread);
        if (failure) {
            mc_pool_stop(pool);
            return mc_fail(error, MC_IO, "can't start a thread: %s", strerror(failure));
        }
    }
    *result = pool;
    return MC_OK;
}

void mc_pool_stop(mc_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        assert(TAILQ_EMPTY(&pool->queues[i].items));
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i].id, NULL);
    mc_helpers_free(pool->helpers);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

bool mc_pool_submit(mc_pool *pool, mc_work *work) {
    pthread_mutex_lock(&pool->lock);
    bool admitted = enqueue(pool, work);
    pthread_mutex_unlock(&pool->lock);
    if (admitted)
        pthread_cond_signal(&pool->has_work);
    return admitted;
}

void mc_pool_abandon(mc_pool *pool, mc_work *work, mc_problem_kind reason) {
    bool is_idle = false;
    pthread_mutex_lock(&pool->lock);
    if (work->queue) {
        work->ops->abandon(work->owner, reason);
        is_idle = !work->running && !work->advancing;
        if (work->running)
            work->ops->interrupt(work->owner);
        if (is_idle)
            dequeue(pool, work);
    }
    pthread_mutex_unlock(&pool->lock);
    if (is_idle)
        work->ops->finish(work->owner);
}

size_t mc_pool_waiting(const mc_pool *pool) {
    return pool->waiting;
}

size_t mc_pool_short_waiting(const mc_pool *pool) {
    return pool->short_waiting;
}
