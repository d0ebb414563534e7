#include "core/calibration/contents.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/sizes.h"

static const mc_calibration_method *const methods[] = {
    [MC_TASK_CLASSIFICATION] = &mc_calibrate_classes,
    [MC_TASK_MULTILABEL] = &mc_calibrate_labels,
    [MC_TASK_REGRESSION] = &mc_calibrate_values,
};

const mc_calibration_method *mc_method_of(const mc_output_calibration *output) {
    assert(methods[output->form.task]);
    return methods[output->form.task];
}

size_t mc_conformal_rows(const mc_output_calibration *output) {
    return output->rows - mc_ceil_div(output->rows, mc_method_of(output)->fit_period);
}

mc_status mc_floats_new(mc_floats *list, size_t count, mc_error *error) {
    *list = (mc_floats){calloc(count + 1, sizeof *list->values), count};
    return list->values ? MC_OK : mc_fail_memory(error);
}

mc_calibration *mc_calibration_new(size_t output_count) {
    mc_calibration *calibration =
        calloc(1, sizeof *calibration + output_count * sizeof *calibration->outputs);
    if (calibration)
        calibration->output_count = output_count;
    return calibration;
}

void mc_calibration_free(mc_calibration *calibration) {
    for (size_t i = 0; calibration && i < calibration->output_count; i++) {
        mc_output_calibration *output = &calibration->outputs[i];
        free(output->temperatures.values);
        free(output->scales.values);
        free(output->floors.values);
        free(output->scores.values);
        free(output->class_scores.values);
        free(output->class_ends.values);
        free(output->error_ranks.values);
        free(output->error_uncertainties.values);
    }
    if (calibration)
        mc_detector_free(calibration->detector);
    free(calibration);
}

const mc_detector *mc_detector_in_use(const mc_model_info *model, const mc_calibration *calibration) {
    return calibration ? calibration->detector : model->detector;
}

void mc_calibration_take_detector(mc_calibration *calibration, mc_detector *detector) {
    calibration->detector = detector;
}

const char *mc_calibration_version(const mc_calibration *calibration) {
    return calibration->version;
}

bool mc_calibration_has_labels(const mc_calibration *calibration) {
    return calibration && calibration->output_count > 0;
}

uint32_t mc_calibration_samples(const mc_calibration *calibration) {
    return calibration->samples;
}

mc_sampling mc_calibration_sampling(const mc_calibration *calibration) {
    return calibration->sampling;
}

const mc_output_form *mc_calibration_form(const mc_calibration *calibration, size_t output) {
    return &calibration->outputs[output].form;
}

bool mc_calibration_has_map(const mc_calibration *calibration) {
    for (size_t i = 0; i < calibration->output_count; i++)
        if (calibration->outputs[i].form.is_map)
            return true;
    return false;
}

bool mc_calibrated_probabilities(const mc_calibration *calibration, size_t output,
                                 const mc_prediction *prediction, float *probabilities) {
    const mc_output_calibration *part = &calibration->outputs[output];
    const mc_calibration_method *method = mc_method_of(part);
    if (!method->probabilities)
        return false;
    for (size_t at = 0; at < prediction->size; at += part->form.width)
        method->probabilities(part, prediction->calibration_mean + at, probabilities + at);
    return true;
}
