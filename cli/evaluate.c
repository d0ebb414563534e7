#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/trial.h"
#include "cli/commands.h"
#include "cli/report/pictures.h"
#include "cli/report/report.h"
#include "core/base/sizes.h"
#include "core/scoring/cases.h"
#include "core/scoring/scorer.h"

enum { MOST_UNCERTAIN_INPUTS = 6 };

typedef struct {
    mc_loaded loaded;
    mc_stream stream;
    mc_trial trial;
    mc_reader *ood_reader;
    mc_output_form forms[MC_MAX_OUTPUTS];
    mc_scorer *scorers[MC_MAX_OUTPUTS];
    mc_ranking most_uncertain[MC_MAX_OUTPUTS];
    mc_evaluation evaluation;
    mc_cases p_values; /* by how unusual they are; the loss says that the row is from --ood */
    mc_selection selection;
    mc_output report;
    mc_buffer text, page;
} evaluation_run;

/* With a calibration, a guarantee that was not asked for is checked at the strictest usual level it can make.
 */
static void choose_levels(const mc_calibration *calibration, mc_parameters *parameters) {
    static const double coverages[] = {0.99, 0.95, 0.9}, errors[] = {0.01, 0.05, 0.1};
    mc_guarantees guarantees;
    mc_error ignored;
    for (size_t i = 0; i < MC_COUNT(coverages); i++) {
        if (parameters->coverage == 0 &&
            mc_calibration_guarantee(calibration, coverages[i], 0, &guarantees, &ignored) == MC_OK)
            parameters->coverage = coverages[i];
        if (parameters->max_error == 0 &&
            mc_calibration_guarantee(calibration, 0, errors[i], &guarantees, &ignored) == MC_OK)
            parameters->max_error = errors[i];
    }
}

static void count_verdict(evaluation_run *run, const mc_verdict *verdict, bool is_ood) {
    if (!verdict)
        return;
    mc_detection *detection = &run->evaluation.detection;
    detection->present = true;
    detection->flagged += verdict->is_flagged && !is_ood;
    detection->ood_flagged += verdict->is_flagged && is_ood;
    mc_cases_add(&run->p_values, -logf(verdict->p_value), is_ood);
}

static mc_status score_prediction(void *context, const mc_labelled_prediction *labelled, mc_error *error) {
    evaluation_run *run = context;
    const mc_output_form *form = &run->forms[labelled->output];
    MC_TRY(mc_scorer_add(run->scorers[labelled->output], labelled->prediction, labelled->truth, error));
    if (labelled->output == 0)
        count_verdict(run, labelled->prediction->verdict, false);
    if (!form->is_map || labelled->prediction->size == 0)
        return MC_OK;
    double uncertainty = mc_measure_mean(mc_measure_for_errors(form), form, labelled->prediction);
    mc_buffer *pictures;
    MC_TRY(mc_ranking_offer(&run->most_uncertain[labelled->output], uncertainty, labelled->row, &pictures,
                            error));
    if (pictures && run->report.stream)
        mc_report_pictures(form, labelled, pictures);
    return MC_OK;
}

static mc_status score_ood_rows(void *context, const mc_scored_rows *batch, mc_error *error) {
    evaluation_run *run = context;
    for (size_t i = 0; i < batch->count; i++) {
        const mc_prediction *predictions;
        MC_TRY(mc_scored_predictions(batch, i, &run->selection, &predictions, error));
        count_verdict(run, predictions->verdict, true);
        for (size_t output = 0; output < run->evaluation.model->output_count; output++)
            if (predictions[output].size)
                mc_scorer_add_ood(run->scorers[output], &predictions[output]);
    }
    run->evaluation.ood_rows += batch->count;
    return MC_OK;
}

/* For a model without feature names, the header of --data says which column is which. */
static mc_status open_ood(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    mc_read_options options = mc_read_options_for(settings, MC_READ_INPUTS, run->loaded.model);
    if (options.features && options.features->count == 0)
        options.features = &mc_reader_describe(run->trial.data.reader)->features;
    return mc_reader_open(settings->ood, &options, &run->ood_reader, error);
}

static mc_status prepare(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    const mc_calibration *calibration = run->loaded.calibration;
    const mc_model_info *model = mc_model_describe(run->loaded.model);
    mc_parameters parameters = settings->parameters;
    parameters.masks = MC_MASKS_PER_INPUT; /* so that sampling errors average out over the rows */
    choose_levels(calibration, &parameters);
    MC_TRY(mc_stream_init(&run->stream, &run->loaded, &parameters, settings->threads, error));
    run->evaluation =
        (mc_evaluation){.model = model,
                        .calibration_version = calibration ? mc_calibration_version(calibration) : NULL,
                        .samples = run->stream.request.samples,
                        .seed = run->stream.request.seed,
                        .ids = &run->trial.ids,
                        .tolerance = parameters.tolerance};
    for (size_t output = 0; output < model->output_count; output++) {
        run->forms[output] = mc_calibration_has_labels(calibration)
                                 ? *mc_calibration_form(calibration, output)
                                 : mc_output_form_of(model, output);
        mc_scorer_options options = {.form = run->forms[output],
                                     .output = output,
                                     .samples = run->evaluation.samples,
                                     .guarantees = &run->stream.answers.guarantees,
                                     .coverage = parameters.coverage,
                                     .max_error = parameters.max_error};
        MC_TRY(mc_scorer_new(&options, &run->scorers[output], error));
        run->most_uncertain[output].limit = MOST_UNCERTAIN_INPUTS;
    }
    MC_TRY(mc_labelled_open(&run->trial.data, settings, run->loaded.model, run->forms, error));
    return settings->ood ? open_ood(run, settings, error) : MC_OK;
}

static mc_status score(evaluation_run *run, mc_error *error) {
    run->trial.take = score_prediction;
    run->trial.context = run;
    MC_TRY(mc_trial_run(&run->trial, run->stream, error));
    if (run->ood_reader) {
        run->stream.reader = run->ood_reader;
        run->stream.deliver = score_ood_rows;
        run->stream.context = run;
        MC_TRY(mc_stream_run(&run->stream, error));
        mc_report_skipped(run->ood_reader);
    }
    mc_evaluation *evaluation = &run->evaluation;
    if (!mc_cases_sort(&run->p_values))
        return mc_fail_memory(error);
    evaluation->detection.ood_auroc = mc_cases_auroc(&run->p_values);
    evaluation->rows = run->trial.rows;
    evaluation->mean_samples_used = (double)run->trial.samples_drawn / (double)run->trial.rows;
    for (size_t i = 0; i < evaluation->model->output_count; i++) {
        mc_evaluated_output *output = &evaluation->outputs[i];
        MC_TRY(mc_scorer_finish(run->scorers[i], &output->scores, error));
        output->most_uncertain = mc_ranking_sort(&run->most_uncertain[i]);
        output->most_uncertain_count = run->most_uncertain[i].count;
    }
    return MC_OK;
}

static mc_status evaluate(evaluation_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_command_load(settings, &run->loaded, error));
    if (settings->report)
        MC_TRY(mc_output_open(&run->report, settings->report, settings, error));
    MC_TRY(prepare(run, settings, error));
    MC_TRY(score(run, error));
    if (settings->report) {
        mc_report_page(&run->evaluation, &run->page);
        MC_TRY(mc_output_write(&run->report, &run->page, error));
    }
    if (settings->json)
        mc_report_json(&run->evaluation, &run->text);
    else
        mc_report_text(&run->evaluation, &run->text);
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
    mc_cases_free(&run.p_values);
    mc_buffer_free(&run.selection.memory);
    for (size_t output = 0; output < MC_MAX_OUTPUTS; output++) {
        mc_scorer_free(run.scorers[output]);
        mc_ranking_free(&run.most_uncertain[output]);
    }
    mc_reader_close(run.ood_reader);
    mc_trial_free(&run.trial);
    mc_loaded_free(&run.loaded);
    return mc_exit_status(status, &error);
}
