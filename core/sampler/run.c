/* Completes a job on threads of its own, for callers that have no pool. */
#include "core/sampler/state.h"

typedef struct {
    mc_job *job;
    mc_worker *const *workers;
    size_t count;
} crew;

/* Each thread starts the next. One that can't be started leaves its share to the others. */
static void *work(void *argument) {
    const crew *own = argument;
    crew rest = {own->job, own->workers + 1, own->count - 1};
    pthread_t next;
    bool started = rest.count && pthread_create(&next, NULL, work, &rest) == 0;
    while (mc_job_step(own->job, own->workers[0]))
        continue;
    if (started)
        pthread_join(next, NULL);
    return NULL;
}

void mc_job_run(mc_job *job, mc_worker *const *workers, size_t worker_count) {
    work(&(crew){job, workers, worker_count < job->schedule.parts ? worker_count : job->schedule.parts});
}
