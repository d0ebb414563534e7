#include "core/scoring/measures.h"

enum {
    CLASSES = 1 << MC_TASK_CLASSIFICATION,
    PROBABILITIES = CLASSES | 1 << MC_TASK_MULTILABEL,
    ANY_TASK = PROBABILITIES | 1 << MC_TASK_REGRESSION,
};

static const struct {
    const char *name;
    unsigned tasks;
    bool of_spread, of_noise, deterministic;
} measures[MC_MEASURE_COUNT] = {
    [MC_PREDICTIVE_ENTROPY] = {"predictive_entropy", .tasks = PROBABILITIES},
    [MC_EXPECTED_ENTROPY] = {"expected_entropy", .tasks = PROBABILITIES},
    [MC_MUTUAL_INFORMATION] = {"mutual_information", PROBABILITIES, .of_spread = true},
    [MC_VARIATION_RATIO] = {"variation_ratio", CLASSES, .of_spread = true},
    [MC_LOW_CONFIDENCE] = {"low_confidence", .tasks = CLASSES},
    [MC_STD] = {"std", ANY_TASK, .of_spread = true},
    [MC_ALEATORIC_STD] = {"aleatoric_std", ANY_TASK, .of_noise = true},
    [MC_TOTAL_STD] = {"total_std", ANY_TASK, .of_noise = true},
    [MC_DETERMINISTIC_ENTROPY] = {"deterministic_entropy", PROBABILITIES, .deterministic = true},
    [MC_DETERMINISTIC_LOW_CONFIDENCE] = {"deterministic_low_confidence", CLASSES, .deterministic = true},
};

const char *mc_measure_name(mc_measure measure) {
    return measures[measure].name;
}

bool mc_measure_applies(mc_measure measure, const mc_output_form *form, uint32_t samples) {
    return (measures[measure].tasks >> form->task & 1) && (samples > 1 || !measures[measure].of_spread) &&
           (form->predicts_noise || !measures[measure].of_noise);
}

bool mc_measure_is_deterministic(mc_measure measure) {
    return measures[measure].deterministic;
}

mc_measure mc_measure_for_novelty(const mc_output_form *form) {
    return mc_measure_applies(MC_MUTUAL_INFORMATION, form, UINT32_MAX) ? MC_MUTUAL_INFORMATION : MC_STD;
}

mc_measure mc_measure_for_errors(const mc_output_form *form) {
    if (form->predicts_noise)
        return MC_TOTAL_STD;
    return mc_measure_applies(MC_PREDICTIVE_ENTROPY, form, UINT32_MAX) ? MC_PREDICTIVE_ENTROPY : MC_STD;
}

static double entropy_term(double probability) {
    return probability > 0 && probability < 1 ? -probability * log(probability) : 0;
}

double mc_class_entropy(const float *probabilities, size_t count) {
    double entropy = 0;
    for (size_t i = 0; i < count; i++)
        entropy += entropy_term(probabilities[i]);
    return entropy;
}

double mc_label_entropy(double probability) {
    return entropy_term(probability) + entropy_term(1 - probability);
}

/* These two take an array with `count` values for each position. */
static double sum_at(const float *values, size_t position, size_t count) {
    double sum = 0;
    for (size_t i = position * count; i < (position + 1) * count; i++)
        sum += values[i];
    return sum;
}

static double root_mean_square_at(const float *values, size_t position, size_t count) {
    double sum = 0;
    for (size_t i = position * count; i < (position + 1) * count; i++)
        sum += (double)values[i] * values[i];
    return sqrt(sum / (double)count);
}

static double deterministic_entropy(const mc_prediction *prediction, size_t position, size_t width) {
    const float *probabilities = prediction->deterministic + position * width;
    if (prediction->deterministic_class)
        return mc_class_entropy(probabilities, width);
    double sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += mc_label_entropy(probabilities[i]);
    return sum;
}

double mc_measure_at(mc_measure measure, const mc_output_form *form, const mc_prediction *prediction,
                     size_t position) {
    size_t width = form->width, decisions = form->truth_width; /* each decision has its entropies */
    switch (measure) {
    case MC_PREDICTIVE_ENTROPY:
        return sum_at(prediction->predictive_entropy, position, decisions);
    case MC_EXPECTED_ENTROPY:
        return sum_at(prediction->expected_entropy, position, decisions);
    case MC_MUTUAL_INFORMATION:
        return sum_at(prediction->mutual_information, position, decisions);
    case MC_VARIATION_RATIO:
        return prediction->variation_ratio[position];
    case MC_LOW_CONFIDENCE:
        return 1.0 - prediction->mean[position * width + prediction->predicted_class[position]];
    case MC_STD:
        return root_mean_square_at(prediction->std, position, width);
    case MC_ALEATORIC_STD:
        return root_mean_square_at(prediction->aleatoric_std, position, width);
    case MC_TOTAL_STD:
        return root_mean_square_at(prediction->total_std, position, width);
    case MC_DETERMINISTIC_ENTROPY:
        return deterministic_entropy(prediction, position, width);
    default:
        return 1.0 - prediction->deterministic[position * width + prediction->deterministic_class[position]];
    }
}

double mc_measure_mean(mc_measure measure, const mc_output_form *form, const mc_prediction *prediction) {
    size_t positions = prediction->size / form->width;
    double sum = 0;
    for (size_t position = 0; position < positions; position++)
        sum += mc_measure_at(measure, form, prediction, position);
    return sum / (double)positions;
}
