#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/trial.h"
#include "cli/commands.h"
#include "core/calibration/fit.h"
#include "core/data/fingerprint.h"

typedef struct {
    mc_loaded loaded;
    mc_output output;
    mc_trial trial;
    mc_examples examples[MC_MAX_OUTPUTS];
    mc_observations observations;
    mc_buffer file;
} calibration_run;

static mc_status keep_examples(void *context, const mc_labelled_prediction *labelled, mc_error *error) {
    calibration_run *run = context;
    return mc_examples_add(&run->examples[labelled->output], labelled->prediction, labelled->truth, error);
}

static void print_summary(const mc_loaded *loaded) {
    const mc_model_info *model = mc_model_describe(loaded->model);
    for (size_t output = 0; output < model->output_count; output++) {
        if (model->output_count > 1) {
            fputs("output ", stderr);
            mc_print_text(stderr, model->outputs[output].name);
            fputs(": ", stderr);
        }
        mc_buffer summary = {0};
        mc_calibration_summarise(loaded->calibration, output, &summary);
        if (!summary.failed)
            fputs(summary.data, stderr);
        mc_buffer_free(&summary);
    }
}

static mc_status calibrate(calibration_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_command_load(settings, &run->loaded, error));
    MC_TRY(mc_output_open(&run->output, settings->out, settings, error));
    mc_stream stream;
    MC_TRY(mc_stream_init(&stream, &run->loaded, &settings->parameters, settings->threads, error));
    /* A request has masks of its own, so each row must too, or the rows would not be exchangeable with it. */
    stream.request.seed_per_input = true;
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    mc_output_form forms[MC_MAX_OUTPUTS];
    for (size_t output = 0; output < model->output_count; output++) {
        forms[output] = mc_output_form_of(model, output);
        run->examples[output] = mc_examples_start(forms[output], stream.request.seed);
    }
    run->trial =
        (mc_trial){.take = keep_examples, .context = run, .wants_hashes = model->training_rows != NULL};
    run->observations = (mc_observations){model->observer, .random = stream.request.seed};
    run->trial.observations = &run->observations;
    MC_TRY(mc_labelled_open(&run->trial.data, settings, run->loaded.model, forms, error));
    MC_TRY(mc_trial_run(&run->trial, stream, error));
    if (model->training_rows)
        MC_TRY(mc_fingerprint_check(model->training_rows, &run->trial.hashes, error));
    MC_TRY(mc_calibration_fit(run->examples, model->output_count, &stream.request, &run->loaded.calibration,
                              error));
    mc_detector *detector;
    MC_TRY(mc_detector_fit(&run->observations, MC_FITTED_IN_CALIBRATION, &detector, error));
    mc_calibration_take_detector(run->loaded.calibration, detector);
    MC_TRY(mc_calibration_write(run->loaded.calibration, model->hash, &run->file, error));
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
    if (status == MC_OK) {
        print_summary(&run.loaded);
        fprintf(stderr, "wrote %s\n", settings->out);
    }
    mc_buffer_free(&run.file);
    mc_trial_free(&run.trial);
    mc_observations_free(&run.observations);
    for (size_t output = 0; output < MC_MAX_OUTPUTS; output++)
        mc_examples_free(&run.examples[output]);
    mc_loaded_free(&run.loaded);
    return mc_exit_status(status, &error);
}
