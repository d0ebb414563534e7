#include "cli/report/conclusions.h"
#include "core/json/print.h"

static json_t *describe_most_uncertain(const mc_evaluation *evaluation, const mc_evaluated_output *output) {
    const char *measure = mc_measure_name(mc_measure_for_errors(&output->scores->form));
    json_t *list = json_array();
    for (size_t i = 0; i < output->most_uncertain_count; i++) {
        const mc_ranked *input = &output->most_uncertain[i];
        json_t *entry = json_pack("{sIsf}", "row", (json_int_t)input->row, measure, input->score);
        mc_id id = mc_ids_get(evaluation->ids, input->row);
        json_t *parsed = id.is_json ? json_loads(id.text, JSON_DECODE_ANY, NULL) : NULL;
        if (id.text)
            mc_json_put(&entry, "id", parsed ? parsed : mc_json_text(id.text));
        mc_json_push(&list, entry);
    }
    return list;
}

static void put_output(const mc_evaluation *evaluation, size_t index, json_t **object) {
    const mc_output_info *info = &evaluation->model->outputs[index];
    const mc_evaluated_output *output = &evaluation->outputs[index];
    mc_json_put(object, "task", json_string(mc_task_name(info->task)));
    mc_json_put(object, "classes", mc_json_names(&info->classes));
    mc_conclusions verdict = mc_conclusions_of(evaluation, index);
    json_t *sentences = json_array();
    for (size_t i = 0; i < verdict.count; i++)
        mc_json_push(&sentences, json_string(verdict.lines[i].text));
    mc_json_put(object, "verdict", sentences);
    mc_scores_to_json(output->scores, object);
    if (output->most_uncertain_count)
        mc_json_put(object, "most_uncertain", describe_most_uncertain(evaluation, output));
}

static json_t *describe_outputs(const mc_evaluation *evaluation) {
    json_t *outputs = json_object();
    for (size_t i = 0; i < evaluation->model->output_count; i++) {
        json_t *output = json_object(), *name = mc_json_text(evaluation->model->outputs[i].name);
        put_output(evaluation, i, &output);
        mc_json_put(&outputs, json_string_value(name), output);
        json_decref(name);
    }
    return outputs;
}

static json_t *describe_detection(const mc_evaluation *evaluation) {
    const mc_detection *detection = &evaluation->detection;
    json_t *object = json_pack("{sf}", "flagged", (double)detection->flagged / (double)evaluation->rows);
    if (evaluation->ood_rows) {
        mc_json_put(&object, "ood_flagged",
                    json_real((double)detection->ood_flagged / (double)evaluation->ood_rows));
        mc_json_put(&object, "ood_auroc", json_real(detection->ood_auroc));
    }
    return object;
}

void mc_report_json(const mc_evaluation *evaluation, mc_buffer *out) {
    const mc_model_info *model = evaluation->model;
    json_t *result = json_pack("{sosssIsIsI}", "model", mc_json_text(model->name), "model_version",
                               model->version, "samples", (json_int_t)evaluation->samples, "seed",
                               (json_int_t)evaluation->seed, "rows", (json_int_t)evaluation->rows);
    if (evaluation->ood_rows)
        mc_json_put(&result, "ood_rows", json_integer((json_int_t)evaluation->ood_rows));
    if (evaluation->calibration_version)
        mc_json_put(&result, "calibration_version", json_string(evaluation->calibration_version));
    if (evaluation->tolerance > 0)
        mc_json_put(&result, "tolerance",
                    json_pack("{sfsfsf}", "target", evaluation->tolerance, "mean_samples_used",
                              evaluation->mean_samples_used, "samples_saved",
                              1 - evaluation->mean_samples_used / evaluation->samples));
    if (evaluation->detection.present)
        mc_json_put(&result, "out_of_distribution", describe_detection(evaluation));
    if (model->output_count == 1)
        put_output(evaluation, 0, &result);
    else
        mc_json_put(&result, "outputs", describe_outputs(evaluation));
    mc_json_write_new(out, result);
    mc_buffer_puts(out, "\n");
}
