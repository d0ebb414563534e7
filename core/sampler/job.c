/* Owns a job's memory, hands out its parts, and merges those of a split input in order. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/sampler/state.h"

mc_status mc_fail_not_finite(mc_error *error) {
    return mc_fail(
        error, MC_NOT_FINITE,
        "the model's output is infinite or NaN for this input; are its values on the scale that the "
        "model was trained on?");
}

static size_t tally_bytes(const mc_schedule *schedule) {
    return schedule->split ? (1 + MC_MERGE_WINDOW) * mc_tally_doubles(schedule->entries) * sizeof(double) : 0;
}

static size_t calibration_vectors(const mc_schedule *schedule) {
    return schedule->pass_count > 1 ? 2 : 0;
}

/* The job, its three arrays with an element an input, the tallies, then the answers' vectors. */
static size_t job_bytes(const mc_model *model, const mc_request *request, const mc_schedule *schedule) {
    size_t fixed = mc_prediction_floats(model->head, 0), each = mc_prediction_floats(model->head, 1) - fixed;
    each += 1 + calibration_vectors(schedule) + (request->draws ? request->samples : 0);
    size_t per_input =
        sizeof(mc_prediction) + sizeof(mc_extent) + sizeof(mc_answer_memory) + fixed * sizeof(float);
    return mc_size_add(
        mc_size_add(sizeof(mc_job) + tally_bytes(schedule), mc_size_mul(request->count, per_input)),
        mc_size_mul(schedule->output_values, each * sizeof(float)));
}

mc_status mc_job_estimate(const mc_model *model, const mc_request *request, mc_estimate *estimate,
                          mc_error *error) {
    mc_schedule schedule;
    MC_TRY(mc_schedule_plan(model, request, &schedule, NULL, error));
    *estimate = (mc_estimate){.job_bytes = job_bytes(model, request, &schedule),
                              .scratch_bytes = mc_worker_bytes(model, &schedule),
                              .output_values = schedule.output_values,
                              .parts = schedule.parts,
                              .cost_us = schedule.cost_us};
    return MC_OK;
}

static void place_answers(mc_job *job, float *next) {
    for (size_t i = 0; i < job->request.count; i++) {
        size_t entries = job->extents[i].entries;
        mc_answer_memory *memory = &job->memory[i];
        memory->statistics = next;
        memory->deterministic = next += mc_prediction_floats(job->model->head, entries);
        memory->calibration = next += entries;
        next += calibration_vectors(&job->schedule) * entries;
        memory->draws = job->request.draws ? next : NULL;
        next += job->request.draws ? job->request.samples * entries : 0;
        job->predictions[i] =
            (mc_prediction){.size = entries, .deterministic = memory->deterministic, .draws = memory->draws};
    }
}

mc_status mc_job_new(const mc_model *model, const mc_request *request, mc_job **job, mc_error *error) {
    static atomic_uint_fast64_t last_serial;
    mc_schedule schedule;
    MC_TRY(mc_schedule_plan(model, request, &schedule, NULL, error));
    size_t bytes = job_bytes(model, request, &schedule);
    mc_job *made = bytes < SIZE_MAX ? malloc(bytes) : NULL;
    if (!made)
        return mc_fail_memory(error);
    memset(made, 0, offsetof(mc_job, error.message) + 1);
    made->model = model;
    made->request = *request;
    made->serial = schedule.parts > 1 ? ++last_serial : 0;
    made->predictions = (mc_prediction *)(made + 1);
    made->extents = (mc_extent *)(made->predictions + request->count);
    made->memory = (mc_answer_memory *)(made->extents + request->count);
    made->running = (double *)(made->memory + request->count);
    mc_status status = mc_schedule_plan(model, request, &made->schedule, made->extents, error);
    if (status != MC_OK) {
        free(made);
        return status;
    }
    place_answers(made, (float *)((char *)made->running + tally_bytes(&schedule)));
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->merged_more, NULL);
    *job = made;
    return MC_OK;
}

void mc_job_free(mc_job *job) {
    if (!job)
        return;
    pthread_cond_destroy(&job->merged_more);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

bool mc_job_finish_pass(mc_job *job, size_t input, size_t pass, mc_tally tally) {
    mc_prediction *prediction = &job->predictions[input];
    if (pass == 1) {
        float *mean = job->memory[input].calibration, *std = mean + tally.entries;
        prediction->calibration_mean = mean;
        prediction->calibration_std = std;
        return mc_tally_moments(tally, mean, std);
    }
    bool finite = mc_tally_finish(tally, job->memory[input].statistics, prediction);
    if (job->request.calibration_samples && job->schedule.pass_count == 1) {
        prediction->calibration_mean = prediction->mean;
        prediction->calibration_std = prediction->std;
    }
    return finite;
}

static mc_part find_part(const mc_job *job, size_t index) {
    const mc_schedule *schedule = &job->schedule;
    if (!schedule->split) {
        size_t input = index * schedule->part_inputs;
        return (mc_part){.input = input,
                         .count = mc_size_min(schedule->part_inputs, job->request.count - input)};
    }
    size_t own_parts = schedule->passes[0].parts, per_input = own_parts + schedule->passes[1].parts;
    size_t place = index % per_input;
    mc_part part = {.input = index / per_input, .count = 1, .pass = place >= own_parts};
    const mc_pass *pass = &schedule->passes[part.pass];
    part.first = (uint32_t)(place - part.pass * own_parts) * pass->part_samples;
    part.end = (uint32_t)mc_size_min(pass->samples, (size_t)part.first + pass->part_samples);
    part.tally = job->running + (1 + index % MC_MERGE_WINDOW) * mc_tally_doubles(schedule->entries);
    return part;
}

/* Parts start in order and run to their end, so the earliest failure is always among those reported. */
static void record_failure(mc_job *job, size_t input, const mc_error *error) {
    if (job->error.status == MC_OK || input < job->failed_input) {
        job->failed_input = input;
        mc_error_set(&job->error, error->status, "%s", error->message);
    }
}

static void merge_next(mc_job *job, bool finite) {
    mc_part part = find_part(job, job->merged);
    const mc_pass *pass = &job->schedule.passes[part.pass];
    size_t entries = job->extents[part.input].entries;
    mc_tally running = mc_tally_view(job->model->head, entries, job->running);
    if (part.first == 0)
        mc_tally_clear(running);
    if (finite)
        mc_tally_merge(running, mc_tally_view(job->model->head, entries, part.tally));
    if (finite && (part.end == pass->samples ||
                   (pass->tolerance > 0 && mc_tally_is_accurate(running, pass->tolerance)))) {
        job->skip_until = job->merged - part.first / pass->part_samples + pass->parts;
        finite = mc_job_finish_pass(job, part.input, part.pass, running);
    }
    if (!finite) {
        mc_error error;
        mc_fail_not_finite(&error);
        record_failure(job, part.input, &error);
    }
}

/* A sample that is not finite counts only once its turn comes: a tolerance may stop before it. */
static void merge_finished(mc_job *job, size_t index, bool finite) {
    job->window[index % MC_MERGE_WINDOW].finished = true;
    job->window[index % MC_MERGE_WINDOW].finite = finite;
    for (; job->window[job->merged % MC_MERGE_WINDOW].finished; job->merged++) {
        job->window[job->merged % MC_MERGE_WINDOW].finished = false;
        if (job->merged >= job->skip_until && job->error.status == MC_OK)
            merge_next(job, job->window[job->merged % MC_MERGE_WINDOW].finite);
    }
    pthread_cond_broadcast(&job->merged_more);
}

static bool has_parts_left(const mc_job *job) {
    return job->started < job->schedule.parts && job->error.status == MC_OK;
}

bool mc_job_step(mc_job *job, mc_worker *worker) {
    mc_error error;
    pthread_mutex_lock(&job->lock);
    while (job->schedule.split && has_parts_left(job)) {
        if (job->started >= job->merged + MC_MERGE_WINDOW)
            pthread_cond_wait(&job->merged_more, &job->lock);
        else if (job->started < job->skip_until)
            merge_finished(job, job->started++, true);
        else
            break;
    }
    if (has_parts_left(job)) {
        size_t index = job->started++, failed_input;
        pthread_mutex_unlock(&job->lock);
        mc_part part = find_part(job, index);
        mc_status status = mc_worker_run(worker, job, &part, &failed_input, &error);
        pthread_mutex_lock(&job->lock);
        if (status != MC_OK && !(status == MC_NOT_FINITE && job->schedule.split))
            record_failure(job, failed_input, &error);
        if (job->schedule.split)
            merge_finished(job, index, status == MC_OK);
    }
    bool more = has_parts_left(job);
    pthread_mutex_unlock(&job->lock);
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
    return &job->predictions[input];
}
