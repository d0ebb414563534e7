/* What a job holds, for job.c, which hands out its parts, and worker.c, which runs them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/sampler/schedule.h"
#include "core/sampler/statistics.h"

/* Parts of a split job that may be finished and waiting for an earlier one. */
enum { MC_MERGE_WINDOW = 16 };

typedef struct {
    size_t input, count;
    size_t pass;         /* these are for a split job */
    uint32_t first, end; /* of the samples */
    double *tally;       /* where the part leaves its sums */
} mc_part;

/* The vectors of one input's answer. */
typedef struct {
    float *statistics, *deterministic, *calibration, *draws;
} mc_answer_memory;

struct mc_job {
    /* These never change. */
    const mc_model *model;
    mc_request request;
    mc_schedule schedule;
    uint64_t serial; /* lets a worker tell that what it holds is this job's; 0 for a job of one part */
    mc_extent *extents;
    mc_answer_memory *memory;

    /* Each is written by the one part, or merge, that finishes it. */
    mc_prediction *predictions;

    atomic_bool cancelled;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    pthread_cond_t merged_more;
    size_t started, merged; /* counts of parts */
    size_t skip_until;      /* the first part after a pass that met its tolerance */
    double *running;        /* the tally of the pass being merged, then the window's */
    struct {
        bool finished, finite;
    } window[MC_MERGE_WINDOW];
    size_t failed_input;
    mc_error error;
};

/* The scratch of a worker that runs parts of such a job. */
size_t mc_worker_bytes(const mc_model *model, const mc_schedule *schedule);

/* On failure, also sets `failed_input`. A split part's sums are left for the caller to merge. */
mc_status mc_worker_run(mc_worker *worker, mc_job *job, const mc_part *part, size_t *failed_input,
                        mc_error *error);

/* Turns the tally of one of an input's passes into its answer. False when that is not finite. */
bool mc_job_finish_pass(mc_job *job, size_t input, size_t pass, mc_tally tally);

mc_status mc_fail_not_finite(mc_error *error);
