#include "cli/batch/detector.h"

#include "core/base/sizes.h"
#include "core/ood/fit.h"
#include "core/sampler/job.h"

enum { ROWS_A_JOB = 256 };

static mc_status observe(const mc_model *model, const mc_request *request, mc_worker *worker,
                         mc_observations *observations, mc_error *error) {
    mc_job *job;
    MC_TRY(mc_job_new(model, request, &job, error));
    mc_job_run(job, &worker, 1);
    mc_status status = mc_job_status(job, NULL, error);
    for (size_t i = 0; status == MC_OK && i < request->count; i++)
        status = mc_observations_add(observations, mc_job_prediction(job, i)->observation, error);
    mc_job_free(job);
    return status;
}

static mc_status fit(const mc_model *model, const mc_batch *rows, uint64_t seed, mc_buffer *json,
                     mc_error *error) {
    mc_observations observations = {.observer = mc_model_describe(model)->observer, .random = seed};
    mc_worker *worker = mc_worker_new();
    mc_status status = worker ? MC_OK : mc_fail_memory(error);
    size_t width = rows->values.size / sizeof(float) / rows->count;
    for (size_t first = 0; status == MC_OK && first < rows->count; first += ROWS_A_JOB) {
        mc_request request = {.values = (const float *)rows->values.data + first * width,
                              .count = mc_size_min(ROWS_A_JOB, rows->count - first),
                              .samples = 1,
                              .observes = true};
        status = observe(model, &request, worker, &observations, error);
    }
    mc_detector *detector = NULL;
    if (status == MC_OK)
        status = mc_detector_fit(&observations, MC_FITTED_IN_TRAINING, &detector, error);
    if (detector)
        mc_detector_write(detector, json);
    mc_detector_free(detector);
    mc_observations_free(&observations);
    if (worker)
        mc_worker_free(worker);
    return status == MC_OK && json->failed ? mc_fail_memory(error) : status;
}

mc_status mc_fit_training_detector(const mc_buffer *model, const mc_batch *rows, uint64_t seed,
                                   mc_buffer *json, mc_error *error) {
    mc_model *loaded;
    MC_TRY(mc_model_load_bytes(model->data, model->size, "model", &(mc_model_spec){.observes = true}, &loaded,
                               error));
    mc_status status = fit(loaded, rows, seed, json, error);
    mc_model_free(loaded);
    return status;
}
