#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/trial.h"
#include "cli/commands.h"
#include "core/calibration/summary.h"
#include "core/data/fingerprint.h"

typedef struct {
    mc_loaded loaded;
    mc_output output;
    mc_trial trial;
    mc_examples examples[MC_MAX_OUTPUTS];
    mc_observations observations;
    size_t detector_rows;
    mc_buffer file;
} calibration_run;

static mc_status keep_examples(void *context, const mc_labelled_prediction *labelled, mc_error *error) {
    calibration_run *run = context;
    return mc_examples_add(&run->examples[labelled->output], labelled->prediction, labelled->truth, error);
}

static mc_status keep_observations(void *context, const mc_scored_rows *batch, mc_error *error) {
    calibration_run *run = context;
    for (size_t i = 0; i < batch->count; i++)
        MC_TRY(mc_observations_add(&run->observations, mc_job_prediction(batch->job, i)->observation, error));
    return MC_OK;
}

static void print_summary(const calibration_run *run) {
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    bool has_labels = mc_calibration_has_labels(run->loaded.calibration);
    for (size_t output = 0; has_labels && output < model->output_count; output++) {
        if (model->output_count > 1) {
            fputs("output ", stderr);
            mc_print_text(stderr, model->outputs[output].name);
            fputs(": ", stderr);
        }
        mc_buffer summary = {0};
        mc_calibration_summarise(run->loaded.calibration, output, &run->examples[output], &summary);
        if (!summary.failed)
            fputs(summary.data, stderr);
        mc_buffer_free(&summary);
    }
    if (run->detector_rows)
        fprintf(stderr, "the out-of-distribution check was fitted to %zu rows\n", run->detector_rows);
    else if (run->observations.added < MC_FEWEST_DETECTOR_ROWS)
        fprintf(stderr, "no out-of-distribution check was fitted, as that needs %d rows\n",
                MC_FEWEST_DETECTOR_ROWS);
    if (!has_labels)
        fputs("the data has no labels, so that is all; for calibrated probabilities, coverage and max_error, "
              "give "
              "--target or --labels\n",
              stderr);
}

/* An observation comes from the deterministic pass, so one sample will do. */
static mc_status observe_unlabelled(calibration_run *run, mc_stream stream, mc_error *error) {
    stream.request.samples = (uint32_t)mc_model_describe(stream.model)->member_count;
    stream.request.observes = true;
    stream.reader = run->trial.data.reader;
    stream.deliver = keep_observations;
    stream.context = run;
    MC_TRY(mc_stream_run(&stream, error));
    mc_report_skipped(stream.reader);
    return MC_OK;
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
    run->trial.data.labels_optional = true;
    MC_TRY(mc_labelled_open(&run->trial.data, settings, run->loaded.model, forms, error));
    bool has_labels = !mc_reader_describe(run->trial.data.reader)->lacks_labels;
    MC_TRY(has_labels ? mc_trial_run(&run->trial, stream, error) : observe_unlabelled(run, stream, error));
    if (has_labels && model->training_rows)
        MC_TRY(mc_fingerprint_check(model->training_rows, &run->trial.hashes, error));
    MC_TRY(mc_calibration_fit(run->examples, has_labels ? model->output_count : 0, &stream.request,
                              &run->loaded.calibration, error));
    mc_detector *detector;
    MC_TRY(mc_detector_fit(&run->observations, MC_FITTED_IN_CALIBRATION, &detector, error));
    if (!detector && !has_labels)
        return mc_fail(error, MC_INVALID,
                       MC_LABELS_NEEDED
                       ". Without them only the out-of-distribution check is fitted, which needs %d "
                       "rows and a model with features to observe",
                       MC_FEWEST_DETECTOR_ROWS);
    run->detector_rows = detector ? mc_detector_rows(detector) : 0;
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
        print_summary(&run);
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
