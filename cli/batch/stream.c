/* Each thread reads a batch, samples it, and waits for its turn to deliver it, so that reading and printing
 * overlap with the others' sampling. `reading` guards the reader and the fields under it; `delivering` guards
 * the rest. Batches are cut by the model and the rows alone, so no bit depends on the threads. */
#include "cli/batch/stream.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/answer/tokens.h"
#include "core/base/sizes.h"
#include "core/base/thread_pool.h"

/* A batch ends at whichever it reaches first. */
enum { BATCH_ROWS = 1024, BATCH_BYTES = 1 << 20, BATCH_COST_US = 100000 };

typedef struct {
    mc_stream *stream;
    atomic_bool stopped;

    pthread_mutex_t reading;
    size_t rows_read, batches_read;
    bool ended;

    pthread_mutex_t delivering;
    pthread_cond_t turn_changed;
    size_t turn;
    mc_status status;
    mc_error *error;
} shared_state;

typedef struct {
    shared_state *shared;
    mc_worker *const *workers; /* its own first; the others' too until they start */
    mc_rows rows;
    mc_scored_rows batch;
    size_t batch_number;
    double progress;
    mc_status status; /* of a row after the batch's last, until the batch itself fails */
    mc_error error;
} thread_context;

mc_status mc_stream_init(mc_stream *stream, const mc_loaded *loaded, const mc_parameters *parameters,
                         size_t threads, mc_error *error) {
    *stream = (mc_stream){.model = loaded->model, .threads = threads, .progress = mc_progress_start()};
    mc_fresh fresh = mc_fresh_start();
    return mc_request_build(loaded->model, loaded->calibration, parameters, &fresh, &stream->request,
                            &stream->answers, error);
}

mc_status mc_scored_predictions(const mc_scored_rows *batch, size_t index, mc_selection *selection,
                                const mc_prediction **predictions, mc_error *error) {
    mc_input_text text = mc_batch_text(&batch->rows->inputs, index);
    *predictions = mc_job_prediction(batch->job, index);
    if (text.token_count == 0)
        return MC_OK;
    if (!mc_tokens_select(batch->model, &text, *predictions, selection->predictions, &selection->memory))
        return mc_fail_memory(error);
    *predictions = selection->predictions;
    return MC_OK;
}

static mc_status blame_row(const thread_context *self, size_t index, mc_error *error) {
    const mc_reader_info *file = mc_reader_describe(self->shared->stream->reader);
    return mc_fail(error, error->status, "%s: %s %zu: %s", file->path, file->unit,
                   ((const size_t *)self->rows.places.data)[index], error->message);
}

static mc_request request_for(const thread_context *self) {
    mc_request request = self->shared->stream->request;
    mc_request_set_inputs(&request, &self->rows.inputs);
    request.seed += request.seed_per_input ? self->batch.first : 0;
    return request;
}

static mc_status read_rows(thread_context *self) {
    shared_state *shared = self->shared;
    const mc_stream *stream = shared->stream;
    mc_estimate row = {0};
    double cost_us = 0;
    size_t result_bytes = 0;
    while (self->batch.count < BATCH_ROWS && cost_us < BATCH_COST_US &&
           mc_size_max(self->rows.inputs.values.size, result_bytes) < BATCH_BYTES) {
        if (stream->labelled)
            MC_TRY(mc_labelled_next(stream->labelled, &self->rows, &self->batch.masks, &shared->ended,
                                    &self->error));
        else
            MC_TRY(mc_reader_next(stream->reader, &self->rows, NULL, &shared->ended, &self->error));
        if (shared->ended)
            break;
        mc_request request = stream->request; /* an estimate reads no values */
        request.count = 1;
        request.shapes = mc_batch_shapes(&self->rows.inputs, self->batch.count);
        if ((self->batch.count == 0 || request.shapes) &&
            mc_job_estimate(stream->model, &request, &row, &self->error) != MC_OK)
            return blame_row(self, self->batch.count, &self->error);
        cost_us += row.cost_us;
        result_bytes += row.output_values * sizeof(float) * (request.draws ? request.samples + 3 : 3);
        self->batch.count++;
    }
    return MC_OK;
}

/* Returns false when nothing is left to read. */
static bool take_batch(thread_context *self) {
    shared_state *shared = self->shared;
    pthread_mutex_lock(&shared->reading);
    bool taken = !shared->ended && !shared->stopped;
    if (taken) {
        mc_rows_clear(&self->rows);
        mc_masks_clear(&self->batch.masks);
        self->batch.first = shared->rows_read;
        self->batch.count = self->batch.text.size = 0;
        self->status = read_rows(self);
        self->batch.rows = &self->rows;
        self->batch.has_images = mc_reader_describe(shared->stream->reader)->has_images;
        self->batch.model = mc_model_describe(shared->stream->model);
        self->batch_number = shared->batches_read++;
        self->progress = shared->stream->progress.wanted ? mc_reader_progress(shared->stream->reader) : 0;
        shared->rows_read += self->batch.count;
        shared->ended |= self->status != MC_OK;
    }
    pthread_mutex_unlock(&shared->reading);
    return taken;
}

static mc_status sample(thread_context *self, size_t threads, mc_job **job, mc_error *error) {
    mc_request request = request_for(self);
    request.count = self->batch.count; /* without a last row that the model can't take */
    MC_TRY(mc_job_new(self->shared->stream->model, &request, job, error));
    mc_job_run(*job, self->workers, threads);
    size_t failed_input;
    mc_status status = mc_job_status(*job, &failed_input, error);
    return status == MC_NOT_FINITE || status == MC_INVALID ? blame_row(self, failed_input, error) : status;
}

static void show_progress(const thread_context *self) {
    mc_progress *progress = &self->shared->stream->progress;
    size_t rows = self->batch.first + self->batch.count;
    if (mc_progress_due(progress) && self->progress >= 0)
        mc_progress_show(progress, "%zu rows, %.0f%% of the file", rows, 100 * self->progress);
    else if (mc_progress_due(progress))
        mc_progress_show(progress, "%zu rows", rows);
}

static void deliver_in_turn(thread_context *self) {
    shared_state *shared = self->shared;
    pthread_mutex_lock(&shared->delivering);
    while (shared->turn != self->batch_number)
        pthread_cond_wait(&shared->turn_changed, &shared->delivering);
    if (shared->status == MC_OK && self->batch.job)
        shared->status = shared->stream->deliver(shared->stream->context, &self->batch, shared->error);
    if (shared->status == MC_OK && self->status != MC_OK) {
        shared->status = self->status;
        *shared->error = self->error;
    }
    shared->stopped = shared->status != MC_OK;
    show_progress(self);
    shared->turn++;
    pthread_cond_broadcast(&shared->turn_changed);
    pthread_mutex_unlock(&shared->delivering);
}

static void finish_batch(thread_context *self, size_t threads) {
    const mc_stream *stream = self->shared->stream;
    mc_job *job = NULL;
    mc_status status = self->batch.count ? sample(self, threads, &job, &self->error) : MC_OK;
    self->batch.job = status == MC_OK ? job : NULL;
    if (status != MC_OK)
        self->status = status;
    if (self->batch.job && stream->prepare)
        stream->prepare(stream->context, &self->batch);
    deliver_in_turn(self);
    if (job)
        mc_job_free(job);
}

static void run_thread(void *contexts, size_t index, size_t thread) {
    (void)thread;
    thread_context *self = (thread_context *)contexts + index;
    while (take_batch(self))
        finish_batch(self, 1);
}

/* All threads share the first batch, which may be the only one. */
static void run_threads(thread_context *contexts, size_t count) {
    take_batch(&contexts[0]);
    finish_batch(&contexts[0], count);
    if (contexts[0].shared->ended)
        return;
    mc_thread_pool *pool = mc_thread_pool_new(count);
    mc_parallel_for(pool, count, run_thread, contexts);
    mc_thread_pool_free(pool);
}

mc_status mc_stream_run(mc_stream *stream, mc_error *error) {
    shared_state shared = {.stream = stream,
                           .reading = PTHREAD_MUTEX_INITIALIZER,
                           .delivering = PTHREAD_MUTEX_INITIALIZER,
                           .turn_changed = PTHREAD_COND_INITIALIZER,
                           .error = error};
    thread_context *contexts = calloc(stream->threads, sizeof *contexts);
    mc_worker **workers = calloc(stream->threads, sizeof *workers);
    size_t ready = 0;
    for (; contexts && workers && ready < stream->threads && (workers[ready] = mc_worker_new()); ready++)
        contexts[ready] =
            (thread_context){.shared = &shared,
                             .workers = workers + ready,
                             .rows.inputs.ports = &mc_model_describe(stream->model)->signature->inputs};
    if (ready > 0)
        run_threads(contexts, ready);
    else
        shared.status = mc_fail_memory(error);
    mc_progress_clear(&stream->progress);
    for (size_t i = 0; i < ready; i++) {
        mc_worker_free(workers[i]);
        mc_rows_free(&contexts[i].rows);
        mc_masks_clear(&contexts[i].batch.masks);
        mc_buffer_free(&contexts[i].batch.masks);
        mc_buffer_free(&contexts[i].batch.text);
    }
    free(workers);
    free(contexts);
    return shared.status;
}
