/* Multilabel: a temperature for each label, on its log-odds. */
#include "core/calibration/contents.h"

static double log_odds(float probability) {
    return mc_log_probability(probability) - log(fmax(1.0 - probability, FLT_EPSILON / 4));
}

static double nll_slope(mc_example example, size_t width, size_t label, double inverse) {
    (void)width;
    double odds = log_odds(example.mean[label]);
    return odds * (1 / (1 + exp(-inverse * odds)) - example.truth[label]);
}

static mc_status fit(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error) {
    return mc_fit_temperatures(fitting, nll_slope, output->form.width, output, error);
}

static bool is_complete(const mc_output_calibration *output) {
    return output->temperatures.count == output->form.width;
}

static void calibrate(const mc_output_calibration *output, const float *mean, float *probabilities) {
    for (size_t i = 0; i < output->form.width; i++)
        probabilities[i] = (float)(1 / (1 + exp(-log_odds(mean[i]) / output->temperatures.values[i])));
}

const mc_calibration_method mc_calibrate_labels = {
    .fit_period = 1, .fit = fit, .is_complete = is_complete, .probabilities = calibrate};
