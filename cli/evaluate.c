#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/trial.h"
#include "cli/commands.h"
#include "cli/report/report.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "core/scoring/assess.h"

typedef struct {
    mc_loaded loaded;
    mc_labelled data;
    mc_model_info ood_model; /* a shallow copy, which ood_reader borrows */
    mc_reader *ood_reader;
    mc_output report;
    mc_trial trial, ood;
    json_t *result;
    mc_buffer text, page;
} evaluation_run;

/* With a calibration, a guarantee that was not asked for is checked at the strictest usual level it can make.
 */
static void choose_levels(const mc_calibration *calibration, mc_parameters *parameters) {
    static const double coverages[] = {0.99, 0.95, 0.9}, errors[] = {0.01, 0.05, 0.1};
    mc_promises promises;
    mc_error ignored;
    for (size_t i = 0; i < MC_COUNT(coverages); i++) {
        if (parameters->coverage == 0 &&
            mc_calibration_promise(calibration, coverages[i], 0, &promises, &ignored) == MC_OK)
            parameters->coverage = coverages[i];
        if (parameters->max_error == 0 &&
            mc_calibration_promise(calibration, 0, errors[i], &promises, &ignored) == MC_OK)
            parameters->max_error = errors[i];
    }
}

static json_t *describe_run(const evaluation_run *run, const mc_settings *settings, uint64_t seed) {
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    json_t *result = json_pack("{s:o, s:s, s:s, s:o, s:I, s:I}", "model", mc_json_text(model->name),
                               "model_version", model->version, "task", mc_task_name(model->task), "classes",
                               mc_json_names(&model->classes), "samples",
                               (json_int_t)settings->parameters.samples, "seed", (json_int_t)seed);
    if (run->loaded.calibration)
        mc_json_put(&result, "calibration_version",
                    json_string(mc_calibration_version(run->loaded.calibration)));
    if (settings->parameters.tolerance > 0) {
        double used = (double)run->trial.outcomes.samples_drawn / (double)run->trial.outcomes.rows;
        mc_json_put(&result, "tolerance",
                    json_pack("{s:f, s:f, s:f}", "target", settings->parameters.tolerance,
                              "mean_samples_used", used, "samples_saved",
                              1 - used / (double)settings->parameters.samples));
    }
    return result;
}

/* For a model without feature names, the header of --data says which column is which. */
static mc_status open_ood(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    run->ood_model = *mc_model_describe(run->loaded.model);
    if (run->ood_model.features.count == 0)
        run->ood_model.features = mc_reader_describe(run->data.reader)->features;
    return mc_open_data(settings->ood, MC_READ_INPUTS, settings, &run->ood_model, &run->ood_reader, error);
}

static mc_status assess(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    mc_parameters parameters = settings->parameters;
    parameters.masks = MC_MASKS_PER_INPUT; /* so that sampling errors average out over the rows */
    choose_levels(run->loaded.calibration, &parameters);
    mc_assessment assessment = {&run->trial.outcomes, settings->ood ? &run->ood.outcomes : NULL,
                                &run->trial.targets, parameters.coverage, parameters.max_error};
    mc_stream stream;
    MC_TRY(mc_stream_init(&stream, &run->loaded, &parameters, settings->threads, error));
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    MC_TRY(mc_labelled_open(&run->data, settings, model, error));
    if (settings->ood)
        MC_TRY(open_ood(run, settings, error));
    MC_TRY(mc_trial_run_labelled(&run->trial, &run->data, stream, &stream.answers.promises, error));
    if (settings->ood) {
        stream.reader = run->ood_reader;
        MC_TRY(mc_trial_run(&run->ood, stream, &stream.answers.promises, error));
        mc_report_skipped(run->ood_reader);
    }
    run->result = describe_run(run, settings, stream.request.seed);
    return run->result ? mc_assess(&assessment, run->result, error) : mc_fail_memory(error);
}

static mc_status evaluate(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_command_load(settings, &run->loaded, error));
    if (settings->report)
        MC_TRY(mc_output_open(&run->report, settings->report, settings, error));
    MC_TRY(assess(run, settings, error));
    if (settings->report) {
        mc_report_page(run->result, &run->page);
        MC_TRY(mc_output_write(&run->report, &run->page, error));
    }
    if (settings->json) {
        mc_json_write_new(&run->text, json_incref(run->result));
        mc_buffer_puts(&run->text, "\n");
    } else {
        mc_report_text(run->result, &run->text);
    }
    mc_output standard;
    MC_TRY(mc_output_open(&standard, NULL, settings, error));
    return mc_output_write(&standard, &run->text, error);
}

int mc_command_evaluate(const mc_settings *settings) {
    if (mc_check_labelled(settings))
        return mc_usage_error("%s", mc_check_labelled(settings));
    evaluation_run run = {0};
    mc_error error;
    mc_status status = mc_output_close(&run.report, evaluate(&run, settings, &error), &error);
    mc_buffer_free(&run.text);
    mc_buffer_free(&run.page);
    json_decref(run.result);
    mc_trial_free(&run.trial);
    mc_trial_free(&run.ood);
    mc_reader_close(run.ood_reader);
    mc_labelled_close(&run.data);
    mc_loaded_free(&run.loaded);
    return mc_exit_status(status, &error);
}
