/* `unclaimed` publishes a round: the leader writes `task` and `context` before raising it, and they stay put
 * until `unfinished` is 0. A helper looks for work for a while, then sleeps; `lock` guards only that sleep.
 *
 * The leader takes tasks from the front and the helpers from the back. So, with two threads, each meets the
 * same weights in every round, and finds them in its own cache. */
#include "core/train/crew.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum { LOOKS_BEFORE_SLEEP = 400 };

struct mc_crew {
    mc_crew_task *task;
    void *context;
    atomic_size_t unclaimed, unfinished, back;
    atomic_size_t sleepers, last_thread;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    size_t helper_count;
    pthread_t helpers[];
};

static bool claim(mc_crew *crew) {
    size_t left = crew->unclaimed;
    while (left > 0)
        if (atomic_compare_exchange_weak(&crew->unclaimed, &left, left - 1))
            return true;
    return false;
}

static void sleep_until_needed(mc_crew *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->sleepers++;
    while (crew->unclaimed == 0 && !crew->stopping)
        pthread_cond_wait(&crew->wake, &crew->lock);
    crew->sleepers--;
    pthread_mutex_unlock(&crew->lock);
}

static void wake_helpers(mc_crew *crew) {
    pthread_mutex_lock(&crew->lock);
    pthread_cond_broadcast(&crew->wake);
    pthread_mutex_unlock(&crew->lock);
}

static void *help(void *argument) {
    mc_crew *crew = argument;
    size_t thread = ++crew->last_thread, looks = 0;
    while (!crew->stopping) {
        if (claim(crew)) {
            crew->task(crew->context, --crew->back, thread);
            crew->unfinished--;
            looks = 0;
        } else if (++looks < LOOKS_BEFORE_SLEEP) {
            sched_yield();
        } else {
            sleep_until_needed(crew);
            looks = 0;
        }
    }
    return NULL;
}

mc_crew *mc_crew_new(size_t threads) {
    mc_crew *crew = calloc(1, sizeof *crew + threads * sizeof *crew->helpers);
    if (!crew)
        return NULL;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->wake, NULL);
    while (crew->helper_count + 1 < threads &&
           pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew) == 0)
        crew->helper_count++;
    return crew;
}

void mc_crew_free(mc_crew *crew) {
    if (!crew)
        return;
    crew->stopping = true;
    wake_helpers(crew);
    for (size_t i = 0; i < crew->helper_count; i++)
        pthread_join(crew->helpers[i], NULL);
    pthread_cond_destroy(&crew->wake);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

void mc_crew_run(mc_crew *crew, size_t count, mc_crew_task *task, void *context) {
    crew->task = task;
    crew->context = context;
    crew->back = count;
    crew->unfinished = count;
    crew->unclaimed = count;
    if (crew->sleepers > 0)
        wake_helpers(crew);
    for (size_t front = 0; claim(crew); front++) {
        task(context, front, 0);
        crew->unfinished--;
    }
    while (crew->unfinished > 0)
        sched_yield();
}
