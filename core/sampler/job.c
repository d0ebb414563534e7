/* Owns a job's memory, hands out its parts, and merges those of a split input in order. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/sampler/series.h"

uint64_t mc_input_seed(uint64_t seed, const float *values, size_t count) {
    return XXH3_64bits_withSeed(values, count * sizeof *values, seed);
}

mc_status mc_fail_not_finite(mc_error *error) {
    return mc_fail(
        error, MC_NOT_FINITE,
        "the model's output is infinite or NaN for this input; are its values on the scale that the "
        "model was trained on?");
}

static size_t accumulators_bytes(const mc_schedule *schedule) {
    static const size_t copies[] = {
        [MC_WHOLE_INPUTS] = 0, [MC_SPLIT_AND_MERGE] = 1 + MC_MERGE_WINDOW, [MC_SPLIT_IN_TURN] = 1};
    return mc_size_mul(copies[schedule->split], schedule->accumulator_bytes);
}

/* A job and its results are one block, which starts with the job. */
static mc_results place_results(const mc_model *model, const mc_request *request, const mc_schedule *schedule,
                                mc_arena *block) {
    mc_results results = {0};
    size_t predictions = mc_size_mul(request->count, schedule->series_count * model->info.output_count);
    MC_ARENA_NEW(block, mc_job, 1);
    results.first_values = MC_ARENA_NEW(block, size_t, request->count);
    results.predictions = MC_ARENA_NEW(block, mc_prediction, predictions);
    results.arena.memory = mc_arena_take(block, schedule->prediction_bytes, sizeof(double));
    return results;
}

static size_t block_bytes(const mc_model *model, const mc_request *request, const mc_schedule *schedule) {
    mc_arena measured = {0};
    place_results(model, request, schedule, &measured);
    return measured.bytes;
}

mc_status mc_job_estimate(const mc_model *model, const mc_request *request, mc_estimate *estimate,
                          mc_error *error) {
    mc_schedule schedule;
    MC_TRY(mc_schedule_plan(model, request, &schedule, estimate, error));
    estimate->job_bytes = mc_size_add(block_bytes(model, request, &schedule), accumulators_bytes(&schedule));
    estimate->scratch_bytes = mc_worker_bytes(model, &schedule);
    return MC_OK;
}

mc_status mc_job_new(const mc_model *model, const mc_request *request, mc_job **job, mc_error *error) {
    static atomic_uint_fast64_t last_serial;
    mc_schedule schedule;
    mc_estimate estimate;
    MC_TRY(mc_schedule_plan(model, request, &schedule, &estimate, error));
    size_t bytes = block_bytes(model, request, &schedule);
    mc_job *made = bytes < SIZE_MAX ? malloc(bytes) : NULL;
    if (!made)
        return mc_fail_memory(error);
    memset(made, 0, offsetof(mc_job, error.message) + 1);
    made->model = model;
    made->request = *request;
    made->schedule = schedule;
    made->serial = schedule.parts > 1 ? ++last_serial : 0;
    made->results = place_results(model, request, &schedule, &(mc_arena){(char *)made, 0});
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->merged_more, NULL);
    mc_status status = mc_schedule_place(model, request, &schedule, &made->results, error);
    if (status == MC_OK && schedule.split != MC_WHOLE_INPUTS) {
        made->accumulators = mc_alloc_filled(accumulators_bytes(&schedule));
        status = made->accumulators ? MC_OK : mc_fail_memory(error);
    }
    if (status == MC_OK)
        *job = made;
    else
        mc_job_free(made);
    return status;
}

void mc_job_free(mc_job *job) {
    if (!job)
        return;
    pthread_cond_destroy(&job->merged_more);
    pthread_mutex_destroy(&job->lock);
    free(job->accumulators);
    free(job);
}

/* The parts of a split job go input by input, and within an input series by series. */
static mc_part find_part(const mc_job *job, size_t index) {
    const mc_schedule *schedule = &job->schedule;
    mc_part part = {.index = index};
    if (schedule->split == MC_WHOLE_INPUTS) {
        part.input = index * schedule->part_inputs;
        part.count = mc_size_min(schedule->part_inputs, job->request.count - part.input);
        return part;
    }
    size_t input_parts = schedule->parts / job->request.count, place = index % input_parts;
    for (; place >= schedule->series[part.series].parts; part.series++)
        place -= schedule->series[part.series].parts;
    const mc_series *series = &schedule->series[part.series];
    part.input = index / input_parts;
    part.count = 1;
    part.first = (uint32_t)place * series->part_samples;
    part.end = (uint32_t)mc_size_min(series->samples, (size_t)part.first + series->part_samples);
    part.accumulators = job->accumulators;
    if (schedule->split == MC_SPLIT_AND_MERGE)
        part.accumulators += (1 + index % MC_MERGE_WINDOW) * schedule->accumulator_bytes;
    return part;
}

/* Parts start in order and run to their end, so the earliest failure is always among those reported. */
static void record_failure(mc_job *job, size_t input, const mc_error *error) {
    if (job->error.status == MC_OK || input < job->failed_input) {
        job->failed_input = input;
        mc_error_set(&job->error, error->status, "%s", error->message);
    }
}

static void merge_next(mc_job *job, bool finite, bool ended_series) {
    mc_part part = find_part(job, job->merged);
    const mc_series *series = &job->schedule.series[part.series];
    if (finite && job->schedule.split == MC_SPLIT_AND_MERGE) {
        if (part.first == 0)
            mc_series_clear(job, part.series, part.input, job->accumulators);
        mc_series_merge(job, part.input, job->accumulators, part.accumulators);
        ended_series = part.end == series->samples ||
                       mc_series_is_accurate(job, part.series, part.input, job->accumulators);
        if (ended_series)
            finite = mc_series_finish(job, part.series, part.input, job->accumulators);
    }
    if (ended_series)
        job->skip_until = part.index - part.first / series->part_samples + series->parts;
    if (!finite) {
        mc_error error;
        mc_fail_not_finite(&error);
        record_failure(job, part.input, &error);
    }
}

/* A sample that is not finite counts only once its turn comes: a tolerance may stop before it. */
static void merge_finished(mc_job *job, size_t index, bool finite, bool ended_series) {
    job->window[index % MC_MERGE_WINDOW].finished = true;
    job->window[index % MC_MERGE_WINDOW].finite = finite;
    job->window[index % MC_MERGE_WINDOW].ended_series = ended_series;
    for (; job->window[job->merged % MC_MERGE_WINDOW].finished; job->merged++) {
        size_t next = job->merged % MC_MERGE_WINDOW;
        job->window[next].finished = false;
        if (job->merged >= job->skip_until && job->error.status == MC_OK)
            merge_next(job, job->window[next].finite, job->window[next].ended_series);
    }
    pthread_cond_broadcast(&job->merged_more);
}

bool mc_job_wait_turn(mc_job *job, const mc_part *part) {
    pthread_mutex_lock(&job->lock);
    while (job->merged < part->index)
        pthread_cond_wait(&job->merged_more, &job->lock);
    bool wanted = part->index >= job->skip_until && job->error.status == MC_OK;
    pthread_mutex_unlock(&job->lock);
    return wanted;
}

static bool has_parts_left(const mc_job *job) {
    return job->started < job->schedule.parts && job->error.status == MC_OK;
}

/* Skips the parts that a tolerance made needless, and waits for room in the window. */
static bool reach_next_part(mc_job *job) {
    while (job->schedule.split != MC_WHOLE_INPUTS && has_parts_left(job)) {
        if (job->started >= job->merged + MC_MERGE_WINDOW)
            pthread_cond_wait(&job->merged_more, &job->lock);
        else if (job->started < job->skip_until)
            merge_finished(job, job->started++, true, false);
        else
            break;
    }
    return has_parts_left(job);
}

/* Is called with the lock, and releases it while the part runs. */
static void run_next_part(mc_job *job, mc_worker *worker) {
    mc_part part = find_part(job, job->started++);
    size_t failed_input;
    mc_error error;
    pthread_mutex_unlock(&job->lock);
    mc_status status = mc_worker_run(worker, job, &part, &failed_input, &error);
    pthread_mutex_lock(&job->lock);
    bool is_split = job->schedule.split != MC_WHOLE_INPUTS;
    if (status != MC_OK && !(status == MC_NOT_FINITE && is_split))
        record_failure(job, failed_input, &error);
    if (is_split)
        merge_finished(job, part.index, status == MC_OK, part.ended_series);
}

bool mc_job_step(mc_job *job, mc_worker *worker) {
    char *needless = NULL;
    pthread_mutex_lock(&job->lock);
    for (size_t done = 0; done < job->schedule.step_parts && reach_next_part(job); done++)
        run_next_part(job, worker);
    bool more = has_parts_left(job);
    if (job->merged == job->schedule.parts) { /* a large map's answer needs the room */
        needless = job->accumulators;
        job->accumulators = NULL;
    }
    pthread_mutex_unlock(&job->lock);
    free(needless);
    return more;
}

void mc_job_cancel(mc_job *job) {
    pthread_mutex_lock(&job->lock);
    job->cancelled = true;
    if (has_parts_left(job))
        mc_error_set(&job->error, MC_CANCELLED, "the job was cancelled");
    pthread_mutex_unlock(&job->lock);
}

mc_status mc_job_status(const mc_job *job, size_t *failed_input, mc_error *error) {
    if (job->error.status == MC_OK)
        return MC_OK;
    if (failed_input)
        *failed_input = job->failed_input;
    return mc_fail(error, job->error.status, "%s", job->error.message);
}

const mc_prediction *mc_job_prediction(const mc_job *job, size_t input) {
    return mc_job_series(job, MC_OWN_SERIES, input);
}
