#include "cli/batch/trial.h"

#include "cli/batch/inputs.h"

static mc_status keep_batch(void *outcomes, const mc_batch *batch, mc_error *error) {
    for (size_t i = 0; i < batch->count; i++)
        MC_TRY(mc_outcomes_add(outcomes, mc_job_prediction(batch->job, i), error));
    return MC_OK;
}

mc_status mc_collect_outcomes(mc_stream *stream, const mc_promises *promises, mc_outcomes *outcomes,
                              mc_error *error) {
    const mc_model_info *model = mc_model_describe(stream->model);
    *outcomes = (mc_outcomes){.task = model->task,
                              .size = model->output_size,
                              .samples = stream->request.samples,
                              .promises = *promises};
    if (model->output_size == 0)
        return mc_fail(error, MC_UNSUPPORTED,
                       "the size of the model's output follows its input, and scoring needs a fixed one");
    stream->deliver = keep_batch;
    stream->context = outcomes;
    return mc_stream_run(stream, error);
}

static mc_status run_on(mc_labelled *data, mc_stream *stream, const mc_promises *promises,
                        mc_outcomes *outcomes, mc_targets *targets, mc_error *error) {
    const mc_model_info *model = mc_model_describe(stream->model);
    stream->reader = data->reader;
    stream->labels = &data->labels;
    MC_TRY(mc_collect_outcomes(stream, promises, outcomes, error));
    MC_TRY(mc_labelled_align(data, outcomes->rows, error));
    MC_TRY(mc_targets_match(&data->labels, model->task, model->output_size, &model->classes, targets, error));
    return mc_targets_check_origin(&data->labels, targets, mc_outcome_classes(outcomes), error);
}

mc_status mc_run_trial(const mc_settings *settings, mc_stream stream, const mc_promises *promises,
                       mc_outcomes *outcomes, mc_targets *targets, mc_error *error) {
    mc_labelled data = {0};
    mc_status status = mc_labelled_open(&data, settings, mc_model_describe(stream.model), error);
    if (status == MC_OK)
        status = run_on(&data, &stream, promises, outcomes, targets, error);
    mc_labelled_close(&data);
    return status;
}
