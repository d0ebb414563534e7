#include "server/compute/pool.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/clock.h"

/* The first lane is for cheap requests, and each next one for up to 8 times the cost. */
enum { LANE_COUNT = 6, LANE_RATIO = 8, FIRST_LONG_LANE = 3 };

typedef struct mc_lane {
    TAILQ_HEAD(, mc_ticket) tickets;
    size_t waiting;
    double cost_us;   /* estimated, of all its tickets */
    double pace;      /* the time that its requests have lately taken, over their estimates */
    double served_us; /* the lane with the least goes next */
} mc_lane;

struct mc_pool {
    size_t max_queue, scratch_bytes, thread_count;
    double max_wait_us;
    atomic_size_t waiting;

    pthread_mutex_t lock;
    pthread_cond_t work;
    mc_lane lanes[LANE_COUNT];
    double served_us; /* of the lane that went last */
    size_t idle;
    bool stopping;

    struct pool_thread {
        pthread_t id;
        mc_pool *pool;
        mc_thread_context *context;
    } threads[];
};

static mc_lane *lane_for(mc_pool *pool, double cost_us) {
    mc_lane *lane = pool->lanes;
    for (; cost_us > MC_CHEAP_US && lane < pool->lanes + LANE_COUNT - 1; lane++)
        cost_us /= LANE_RATIO;
    return lane;
}

static void set_waiting(mc_pool *pool, mc_ticket *ticket, bool waiting) {
    size_t change = (size_t)waiting - ticket->waiting;
    ticket->lane->waiting += change;
    pool->waiting += change;
    ticket->waiting = waiting;
}

static void leave(mc_pool *pool, mc_ticket *ticket) {
    set_waiting(pool, ticket, false);
    TAILQ_REMOVE(&ticket->lane->tickets, ticket, link);
    ticket->lane->cost_us -= ticket->cost_us;
    ticket->lane = NULL;
}

static double expected_wait_us(const mc_pool *pool, const mc_lane *lane) {
    double busy_lanes = 0;
    for (int i = 0; i < LANE_COUNT; i++)
        busy_lanes += !TAILQ_EMPTY(&pool->lanes[i].tickets);
    return lane->waiting ? lane->cost_us * lane->pace * busy_lanes / (double)pool->thread_count : 0;
}

static bool enter(mc_pool *pool, mc_ticket *ticket) {
    mc_lane *lane = lane_for(pool, ticket->inference->cost_us);
    /* One that comes from another lane has been counted already. */
    if ((!ticket->started && pool->waiting >= pool->max_queue) ||
        expected_wait_us(pool, lane) > pool->max_wait_us)
        return false;
    lane->served_us = fmax(lane->served_us, pool->served_us); /* an empty lane saves up no time */
    TAILQ_INSERT_TAIL(&lane->tickets, ticket, link);
    ticket->lane = lane;
    ticket->cost_us = ticket->inference->cost_us;
    lane->cost_us += ticket->cost_us;
    set_waiting(pool, ticket, true);
    return true;
}

/* Short requests get a thread each while there are enough of them, which wastes the least. A long one gets
 * every thread, so that it meets its deadline and frees its memory. */
static mc_ticket *next_in_lane(const mc_pool *pool, const mc_lane *lane) {
    mc_ticket *ticket, *shared = NULL;
    TAILQ_FOREACH(ticket, &lane->tickets, link) {
        if (ticket->exhausted || ticket->running >= ticket->width)
            continue;
        if (!ticket->running || lane >= pool->lanes + FIRST_LONG_LANE)
            return ticket;
        shared = shared ? shared : ticket;
    }
    return shared;
}

static mc_ticket *next_ticket(const mc_pool *pool) {
    mc_ticket *best = NULL;
    for (const mc_lane *lane = pool->lanes; lane < pool->lanes + LANE_COUNT; lane++) {
        mc_ticket *ticket =
            !best || lane->served_us < best->lane->served_us ? next_in_lane(pool, lane) : NULL;
        best = ticket ? ticket : best;
    }
    return best;
}

/* Runs a part, or else moves on to the next stage, without the lock. Returns whether parts may be left. */
static bool work(mc_pool *pool, mc_ticket *ticket, mc_thread_context *context, bool advance) {
    pthread_mutex_unlock(&pool->lock);
    int64_t start_ns = mc_now_ns();
    if (start_ns > ticket->deadline_ns)
        mc_inference_abandon(ticket->inference, MC_PROBLEM_DEADLINE);
    bool more = false;
    if (advance)
        mc_inference_advance(ticket->inference, context);
    else
        more = mc_inference_step(ticket->inference, context);
    double spent_us = (double)(mc_now_ns() - start_ns) / 1000;
    pthread_mutex_lock(&pool->lock);
    ticket->spent_us += spent_us;
    ticket->lane->served_us += spent_us;
    return more;
}

/* After a change of stage. Returns whether the ticket stays in the pool. */
static bool requeue(mc_pool *pool, mc_ticket *ticket) {
    mc_inference *inference = ticket->inference;
    mc_lane *lane = ticket->lane;
    if (inference->stage == MC_STAGE_DONE) {
        /* One request whose thread was kept off its processor must not make the whole queue look long. */
        if (!inference->problem.kind)
            lane->pace += (fmin(ticket->spent_us / ticket->cost_us, 2 * lane->pace) - lane->pace) / 8;
        leave(pool, ticket);
        return false;
    }
    if (lane == lane_for(pool, inference->cost_us)) {
        lane->cost_us += inference->cost_us - ticket->cost_us;
        ticket->cost_us = inference->cost_us;
    } else {
        leave(pool, ticket);
        if (!enter(pool, ticket)) {
            mc_inference_abandon(inference, MC_PROBLEM_QUEUE_FULL);
            return false;
        }
    }
    ticket->width = inference->width;
    ticket->exhausted = ticket->advancing = false;
    return true;
}

static void serve_ticket(mc_pool *pool, mc_ticket *ticket, mc_thread_context *context) {
    if (!ticket->started)
        mc_count_value(&context->counts, MC_HISTOGRAM_QUEUE_WAIT,
                       mc_to_seconds(mc_now_ns() - ticket->submitted_ns));
    ticket->started = true;
    pool->served_us = ticket->lane->served_us;
    set_waiting(pool, ticket, false);
    ticket->running++;
    /* Each thread that finds work wakes the next, while there is more. */
    if (pool->idle && next_ticket(pool))
        pthread_cond_signal(&pool->work);
    bool more = work(pool, ticket, context, false);
    ticket->exhausted |= !more;
    if (--ticket->running || !ticket->exhausted)
        return;
    ticket->advancing = true;
    work(pool, ticket, context, true);
    if (requeue(pool, ticket))
        return;
    pthread_mutex_unlock(&pool->lock);
    mc_worker_trim(context->worker, pool->scratch_bytes);
    mc_inference_conclude(ticket->inference);
    ticket->finish(ticket->context);
    pthread_mutex_lock(&pool->lock);
}

static void *run_thread(void *argument) {
    const struct pool_thread *thread = argument;
    mc_pool *pool = thread->pool;
    pthread_setname_np(pthread_self(), "mcdrop-compute");
    pthread_mutex_lock(&pool->lock);
    for (const mc_ticket *last = NULL; !pool->stopping;) {
        mc_ticket *ticket = next_ticket(pool);
        /* Scratch past the thread's own share was paid for by the last ticket alone. */
        if (ticket != last)
            mc_worker_trim(thread->context->worker, pool->scratch_bytes);
        last = ticket;
        if (ticket) {
            serve_ticket(pool, ticket, thread->context);
        } else {
            pool->idle++;
            pthread_cond_wait(&pool->work, &pool->lock);
            pool->idle--;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

mc_status mc_pool_start(mc_thread_context *contexts, const mc_settings *settings, const mc_budget *budget,
                        mc_pool **result, mc_error *error) {
    mc_pool *pool = calloc(1, sizeof *pool + settings->threads * sizeof pool->threads[0]);
    if (!pool)
        return mc_fail_memory(error);
    pool->max_queue = settings->max_queue;
    pool->max_wait_us =
        1e6 * (settings->max_wait_s > 0 ? settings->max_wait_s : settings->request_timeout_s / 3);
    pool->scratch_bytes = budget->thread_scratch_bytes;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    for (int i = 0; i < LANE_COUNT; i++) {
        TAILQ_INIT(&pool->lanes[i].tickets);
        pool->lanes[i].pace = 1;
    }
    for (; pool->thread_count < settings->threads; pool->thread_count++) {
        struct pool_thread *thread = &pool->threads[pool->thread_count];
        *thread = (struct pool_thread){.pool = pool, .context = &contexts[pool->thread_count]};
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
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i].id, NULL);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

bool mc_pool_submit(mc_pool *pool, mc_ticket *ticket) {
    ticket->width = ticket->inference->width;
    pthread_mutex_lock(&pool->lock);
    bool entered = enter(pool, ticket);
    pthread_mutex_unlock(&pool->lock);
    if (entered)
        pthread_cond_signal(&pool->work);
    return entered;
}

bool mc_pool_abandon(mc_pool *pool, mc_ticket *ticket, mc_problem_kind reason) {
    pthread_mutex_lock(&pool->lock);
    bool held = ticket->lane, steady = held && !ticket->advancing, idle = steady && !ticket->running;
    if (held)
        mc_inference_abandon(ticket->inference, reason);
    if (idle)
        leave(pool, ticket);
    else if (steady)
        mc_inference_interrupt(ticket->inference);
    pthread_mutex_unlock(&pool->lock);
    if (idle)
        mc_inference_conclude(ticket->inference);
    return idle;
}

size_t mc_pool_waiting(const mc_pool *pool) {
    return pool->waiting;
}
