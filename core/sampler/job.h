/* Samples a model on a batch of inputs.
 *
 * A job is cut into parts of about a millisecond, or one block of samples if that takes longer. Any threads
 * may run them, each with its own worker, and may turn to other jobs between parts. The cuts depend on the
 * model and the request alone, and partial statistics are merged in order, so no bit of the answer depends
 * on the threads. */
#pragma once

#include "core/model/model.h"
#include "core/plan/helpers.h"

/* How the samples' masks relate to each other; see core/kernels/balance.h. */
typedef enum { MC_BALANCED, MC_INDEPENDENT } mc_sampling;

/* The job borrows the arrays until it is freed. */
typedef struct {
    const float *values;    /* the inputs, one after another, each with its ports in order; all finite */
    const mc_shape *shapes; /* [count][input ports], without batch axes; NULL unless some port is dynamic */
    size_t count;           /* at least 1 */
    uint32_t samples;       /* at least 1, and a multiple of an ensemble's members */
    uint64_t seed;
    mc_sampling sampling;
    /* Each input takes the seed that mc_input_seed makes of its values. Otherwise all share their masks, and
     * so their sampling errors, which then don't average out over the inputs. */
    bool masks_per_input;
    /* In place of that, input i takes seed + i. Calibration needs even equal inputs to have their own masks.
     */
    bool seed_per_input;
    float tolerance;              /* 0, or stop once the mean is this accurate */
    bool draws;                   /* keep each sample's output */
    uint32_t calibration_samples; /* 0, or also give the mean and spread of exactly this many samples */
    mc_sampling calibration_sampling;
    const mc_detector *detector; /* NULL, or judge each input; it belongs to the model's observer */
    bool observes;               /* give each input's observation even without one */
} mc_request;

uint64_t mc_input_seed(uint64_t seed, const float *values, size_t count);

/* What a job would take. The sizes saturate at SIZE_MAX. */
typedef struct {
    size_t job_bytes;     /* held by the job, results included */
    size_t scratch_bytes; /* held by each worker that runs it */
    size_t parts;
    double cost_us;       /* a rough upper figure for the processor time */
    size_t output_values; /* the sum of mc_prediction.size over the inputs and outputs */
    /* For each output, the sums over the inputs of its prediction's size and positions. */
    struct {
        size_t size, positions;
    } outputs[MC_MAX_OUTPUTS];
} mc_estimate;

typedef struct mc_job mc_job;

/* One thread's scratch memory. It serves any model, and grows to the largest job that it has met. */
typedef struct mc_worker mc_worker;
mc_worker *mc_worker_new(void);
/* Lets it divide large steps among threads while other workers are idle. */
void mc_worker_set_helpers(mc_worker *worker, mc_helpers *helpers);
/* Gives the scratch back if it is larger than `keep_bytes`. */
void mc_worker_trim(mc_worker *worker, size_t keep_bytes);
void mc_worker_free(mc_worker *worker);

/* Cheap, and takes no memory that grows with the request. MC_INVALID when the model can't take an input's
 * shape, such as a sequence shorter than a window; MC_TOO_LARGE when a tensor would be past the limit. */
mc_status mc_job_estimate(const mc_model *model, const mc_request *request, mc_estimate *estimate,
                          mc_error *error);

/* The model must outlive the job. Fails as mc_job_estimate does. */
mc_status mc_job_new(const mc_model *model, const mc_request *request, mc_job **job, mc_error *error);
void mc_job_free(mc_job *job);

/* Runs the next part, if any is left. Returns false once no part is left to start. The job is complete when
 * some call has returned false and every other call has returned. Thread-safe. */
bool mc_job_step(mc_job *job, mc_worker *worker);
/* Completes the job on the calling thread and up to `worker_count` - 1 new ones. */
void mc_job_run(mc_job *job, mc_worker *const *workers, size_t worker_count);
/* Makes running parts stop at their next block, and starts no more. Thread-safe. */
void mc_job_cancel(mc_job *job);

/* Of a complete job: MC_OK, MC_CANCELLED, MC_NO_MEMORY, MC_NOT_FINITE, or MC_INVALID for a value that the
 * model can't take, such as a bad token id. For the last two, `failed_input` (or NULL) gets the first input
 * at fault, which the message leaves out. */
mc_status mc_job_status(const mc_job *job, size_t *failed_input, mc_error *error);
/* Of a complete job whose status is MC_OK: a prediction for each output, in memory that the job owns. */
const mc_prediction *mc_job_prediction(const mc_job *job, size_t input);
