/* What a job holds, for job.c, which hands out its parts, and worker.c, which runs them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/sampler/schedule.h"

/* Parts of a split job that may be finished and waiting for an earlier one. */
enum { MC_MERGE_WINDOW = 16 };

typedef struct {
    size_t index;
    size_t input, count;
    size_t series;
    uint32_t first, end; /* of the samples */
    char *accumulators;  /* where it adds them */
    bool ended_series;   /* set when, in its turn, it has made the predictions */
} mc_part;

struct mc_job {
    /* These never change. */
    const mc_model *model;
    mc_request request;
    mc_schedule schedule;
    uint64_t serial; /* lets a worker tell that what it holds is this job's; 0 for a job of one part */

    /* Each prediction is written by the one part, or merge, that ends its series. */
    mc_results results;

    atomic_bool cancelled;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    pthread_cond_t merged_more;
    size_t started, merged; /* counts of parts */
    size_t skip_until;      /* the first part after a series that met its tolerance */
    char *accumulators;     /* of a split job: those of the series being merged, then the window's */
    struct {
        bool finished, finite, ended_series;
    } window[MC_MERGE_WINDOW];
    size_t failed_input;
    mc_error error;
};

/* One for each output. */
static inline mc_prediction *mc_job_series(const mc_job *job, size_t series, size_t input) {
    return job->results.predictions + (series * job->request.count + input) * job->model->info.output_count;
}

/* Waits until every earlier part is merged. Returns false if the part's samples are no longer wanted. */
bool mc_job_wait_turn(mc_job *job, const mc_part *part);

/* The scratch of a worker that runs parts of such a job. */
size_t mc_worker_bytes(const mc_model *model, const mc_schedule *schedule);

/* On failure, also sets `failed_input`. */
mc_status mc_worker_run(mc_worker *worker, mc_job *job, mc_part *part, size_t *failed_input, mc_error *error);

mc_status mc_fail_not_finite(mc_error *error);
