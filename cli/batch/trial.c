#include "cli/batch/trial.h"

#include "core/data/fingerprint.h"

void mc_trial_free(mc_trial *trial) {
    mc_outcomes_free(&trial->outcomes);
    mc_targets_free(&trial->targets);
    mc_ids_free(&trial->ids);
    mc_buffer_free(&trial->hashes);
}

static mc_status keep_batch(void *context, const mc_scored_rows *batch, mc_error *error) {
    mc_trial *trial = context;
    for (size_t i = 0; i < batch->count; i++)
        MC_TRY(mc_outcomes_add(&trial->outcomes, mc_job_prediction(batch->job, i), error));
    if (trial->wants_hashes)
        mc_fingerprint_hash_rows(batch->rows, &trial->hashes);
    for (size_t i = 0; i < batch->count; i++) {
        mc_id id = mc_ids_get(&batch->rows->ids, i);
        MC_TRY(mc_ids_set(&trial->ids, batch->first + i, (mc_text){id.text, id.text ? strlen(id.text) : 0},
                          id.is_json, error));
    }
    return MC_OK;
}

mc_status mc_trial_run(mc_trial *trial, mc_stream stream, const mc_promises *promises, mc_error *error) {
    const mc_model_info *model = mc_model_describe(stream.model);
    trial->outcomes = (mc_outcomes){.task = model->task,
                                    .size = model->output_size,
                                    .samples = stream.request.samples,
                                    .promises = *promises};
    if (model->output_size == 0)
        return mc_fail(error, MC_UNSUPPORTED,
                       "the size of the model's output follows its input, and scoring needs a fixed one");
    stream.deliver = keep_batch;
    stream.context = trial;
    return mc_stream_run(&stream, error);
}

mc_status mc_trial_run_labelled(mc_trial *trial, mc_labelled *data, mc_stream stream,
                                const mc_promises *promises, mc_error *error) {
    const mc_model_info *model = mc_model_describe(stream.model);
    stream.reader = data->reader;
    stream.labels = &data->labels;
    MC_TRY(mc_trial_run(trial, stream, promises, error));
    MC_TRY(mc_labelled_align(data, trial->outcomes.rows, &trial->ids, error));
    const mc_names *names = model->task == MC_TASK_REGRESSION ? &model->targets : &model->classes;
    MC_TRY(mc_targets_match(&data->labels, model->task, model->output_size, names, &trial->targets, error));
    return mc_targets_check_origin(&data->labels, &trial->targets, mc_outcome_classes(&trial->outcomes),
                                   error);
}
