/* Applies a calibration to one prediction. */
#include <float.h>
#include <math.h>

#include "core/base/floats.h"
#include "core/calibration/contents.h"

double mc_log_probability(float probability) {
    return log((double)(probability > FLT_MIN ? probability : FLT_MIN));
}

double mc_log_odds(float probability) {
    return mc_log_probability(probability) - log(fmax(1.0 - probability, FLT_EPSILON / 4));
}

mc_tempered mc_temper(const mc_calibration *calibration, const float *mean, size_t size) {
    double inverse = 1.0 / calibration->temperatures.values[0];
    double largest = mc_log_probability(mean[mc_floats_argmax(mean, size)]), total = 0;
    for (size_t i = 0; i < size; i++)
        total += exp(inverse * (mc_log_probability(mean[i]) - largest));
    return (mc_tempered){mean, inverse, inverse * largest + log(total)};
}

float mc_class_score(const mc_tempered *tempered, size_t class_index) {
    double weight = tempered->inverse_temperature * mc_log_probability(tempered->mean[class_index]);
    return (float)fmax(tempered->log_total - weight, 0);
}

double mc_output_spread(const mc_calibration *calibration, size_t output, float std) {
    return calibration->scales.values[output] * ((double)std + calibration->floors.values[output]);
}

float mc_doubt(const float *mean, size_t size) {
    size_t best = mc_floats_argmax(mean, size);
    double others = 0; /* exact where 1 - mean[best] would round to 0 */
    for (size_t i = 0; i < size; i++)
        others += i == best ? 0 : mean[i];
    return (float)fmin(others, 1);
}

void mc_calibrated_probabilities(const mc_calibration *calibration, const mc_prediction *prediction,
                                 float *probabilities) {
    const float *mean = prediction->calibration_mean;
    if (calibration->task == MC_TASK_MULTILABEL) {
        for (size_t i = 0; i < prediction->size; i++)
            probabilities[i] =
                (float)(1 / (1 + exp(-mc_log_odds(mean[i]) / calibration->temperatures.values[i])));
        return;
    }
    mc_tempered tempered = mc_temper(calibration, mean, prediction->size);
    for (size_t i = 0; i < prediction->size; i++)
        probabilities[i] = expf(-mc_class_score(&tempered, i));
}

size_t mc_prediction_set(const mc_promises *promises, const mc_prediction *prediction, uint32_t *classes) {
    mc_tempered tempered = mc_temper(promises->calibration, prediction->calibration_mean, prediction->size);
    size_t likeliest = mc_floats_argmax(prediction->calibration_mean, prediction->size), count = 0;
    for (size_t i = 0; i < prediction->size; i++)
        if (i == likeliest || i == *prediction->predicted_class ||
            mc_class_score(&tempered, i) <= promises->coverage_threshold)
            classes[count++] = (uint32_t)i;
    return count;
}

void mc_prediction_interval(const mc_promises *promises, const mc_prediction *prediction, float *ends) {
    for (size_t i = 0; i < prediction->size; i++) {
        double reach = promises->coverage_threshold *
                       mc_output_spread(promises->calibration, i, prediction->calibration_std[i]);
        ends[2 * i] = (float)fmax(prediction->calibration_mean[i] - reach, -FLT_MAX);
        ends[2 * i + 1] = (float)fmin(prediction->calibration_mean[i] + reach, FLT_MAX);
    }
}

bool mc_prediction_refer(const mc_promises *promises, const mc_prediction *prediction) {
    const float *mean = prediction->calibration_mean;
    /* The threshold vouches for the class of the calibration's samples. Other `samples` may pick another. */
    return *prediction->predicted_class != mc_floats_argmax(mean, prediction->size) ||
           mc_doubt(mean, prediction->size) >= promises->refer_threshold;
}
