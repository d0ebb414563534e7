/* Regression: conformal intervals that widen with the prediction's spread. */
#include "core/calibration/contents.h"

static float usable_or_one(double value) {
    return value >= FLT_MIN ? (float)fmin(value, FLT_MAX) : 1;
}

/* The half-width of a target's interval at a score of 1. */
static double reach_of(const mc_output_calibration *output, size_t target, float std) {
    return output->scales.values[target] * ((double)std + output->floors.values[target]);
}

/* The floor stands for noise in the data, which dropout doesn't see. A model that predicts its noise needs
 * one only against a spread of 0. The scale makes targets comparable. */
static mc_status fit(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    double count = (double)fitting->fit_count, floor_share = output->form.predicts_noise ? 1e-6 : 0.5;
    MC_TRY(mc_floats_new(&output->floors, output->form.width, error));
    MC_TRY(mc_floats_new(&output->scales, output->form.width, error));
    for (size_t target = 0; target < output->form.width; target++) {
        double std_sum = 0, miss_sum = 0;
        for (size_t i = 0; i < fitting->fit_count; i++)
            std_sum += mc_fitting_example(fitting, i).std[target];
        float std_floor = usable_or_one(floor_share * std_sum / count);
        for (size_t i = 0; i < fitting->fit_count; i++) {
            mc_example example = mc_fitting_example(fitting, i);
            miss_sum += fabs((double)example.mean[target] - example.truth[target]) /
                        ((double)example.std[target] + std_floor);
        }
        output->floors.values[target] = std_floor;
        output->scales.values[target] = usable_or_one(miss_sum / count);
    }
    return MC_OK;
}

static bool is_complete(const mc_output_calibration *output) {
    return output->scales.count == output->form.width && output->floors.count == output->form.width;
}

static float score(const mc_output_calibration *output, mc_example example) {
    double worst = 0;
    for (size_t i = 0; i < output->form.width; i++)
        worst = fmax(worst,
                     fabs((double)example.mean[i] - example.truth[i]) / reach_of(output, i, example.std[i]));
    return nextafterf((float)fmin(worst, FLT_MAX / 2), INFINITY); /* rounding must not narrow an interval */
}

const mc_calibration_method mc_calibrate_values = {
    .fit_period = 5, .fit = fit, .is_complete = is_complete, .score = score};

void mc_prediction_interval(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                            float *ends) {
    const mc_output_calibration *part = &guarantees->calibration->outputs[output];
    for (size_t i = 0; i < prediction->size; i++) {
        double reach = guarantees->thresholds[output].coverage *
                       reach_of(part, i % part->form.width, prediction->calibration_std[i]);
        ends[2 * i] = (float)fmax(prediction->calibration_mean[i] - reach, -FLT_MAX);
        ends[2 * i + 1] = (float)fmin(prediction->calibration_mean[i] + reach, FLT_MAX);
    }
}
