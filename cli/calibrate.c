#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/trial.h"
#include "cli/commands.h"
#include "core/calibration/fit.h"
#include "core/data/fingerprint.h"

typedef struct {
    mc_loaded loaded;
    mc_output output;
    mc_labelled data;
    mc_trial trial;
    mc_buffer file, summary;
} calibration_run;

static mc_status calibrate(calibration_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_command_load(settings, &run->loaded, error));
    MC_TRY(mc_output_open(&run->output, settings->out, settings, error));
    mc_stream stream;
    MC_TRY(mc_stream_init(&stream, &run->loaded, &settings->parameters, settings->threads, error));
    /* A request has masks of its own, so each row must too, or the rows would not be exchangeable with it. */
    stream.request.seed_per_input = true;
    stream.request.sampling = MC_INDEPENDENT;
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    mc_trial *trial = &run->trial;
    trial->wants_hashes = model->training_rows != NULL;
    MC_TRY(mc_labelled_open(&run->data, settings, model, error));
    MC_TRY(mc_trial_run_labelled(trial, &run->data, stream, &(mc_promises){0}, error));
    if (model->training_rows)
        MC_TRY(mc_fingerprint_check(model->training_rows, &trial->hashes, error));
    MC_TRY(mc_calibration_fit(mc_outcome_floats(&trial->outcomes.mean),
                              mc_outcome_floats(&trial->outcomes.std), &trial->targets,
                              stream.request.samples, stream.request.seed, &run->loaded.calibration, error));
    mc_calibration_summarise(run->loaded.calibration, &run->summary);
    MC_TRY(mc_calibration_write(run->loaded.calibration, model, &run->file, error));
    return mc_output_write(&run->output, &run->file, error);
}

static const char *check_usage(const mc_settings *settings) {
    if (settings->parameters.samples < 2)
        return "a calibration needs --samples of 2 or more";
    return settings->out ? mc_check_labelled(settings) : "--out is needed";
}

int mc_command_calibrate(const mc_settings *settings) {
    if (check_usage(settings))
        return mc_usage_error("%s", check_usage(settings));
    calibration_run run = {0};
    mc_error error;
    mc_status status = mc_output_close(&run.output, calibrate(&run, settings, &error), &error);
    if (status == MC_OK && !run.summary.failed)
        fprintf(stderr, "%swrote %s\n", run.summary.data, settings->out);
    mc_buffer_free(&run.file);
    mc_buffer_free(&run.summary);
    mc_trial_free(&run.trial);
    mc_labelled_close(&run.data);
    mc_loaded_free(&run.loaded);
    return mc_exit_status(status, &error);
}
