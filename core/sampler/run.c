/* Completes a job on threads of its own, for callers that have no pool. */
#include "core/base/sizes.h"
#include "core/base/thread_pool.h"
#include "core/sampler/state.h"

typedef struct {
    mc_job *job;
    mc_worker *const *workers;
} job_run;

static void take_steps(void *context, size_t index, size_t thread) {
    (void)index;
    const job_run *run = context;
    while (mc_job_step(run->job, run->workers[thread]))
        continue;
}

void mc_job_run(mc_job *job, mc_worker *const *workers, size_t worker_count) {
    size_t threads = mc_size_min(worker_count, job->schedule.parts);
    mc_thread_pool *pool = mc_thread_pool_new(threads);
    mc_parallel_for(pool, threads, take_steps, &(job_run){job, workers});
    mc_thread_pool_free(pool);
}
