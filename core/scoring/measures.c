#include "core/scoring/measures.h"

#include <math.h>

enum {
    CLASSES = 1 << MC_TASK_CLASSIFICATION,
    PROBABILITIES = CLASSES | 1 << MC_TASK_MULTILABEL,
    ANY_TASK = PROBABILITIES | 1 << MC_TASK_REGRESSION,
};

static const struct {
    const char *name;
    unsigned tasks;
    bool of_spread;
} measures[MC_MEASURE_COUNT] = {
    [MC_PREDICTIVE_ENTROPY] = {"predictive_entropy", PROBABILITIES, false},
    [MC_EXPECTED_ENTROPY] = {"expected_entropy", PROBABILITIES, false},
    [MC_MUTUAL_INFORMATION] = {"mutual_information", PROBABILITIES, true},
    [MC_VARIATION_RATIO] = {"variation_ratio", CLASSES, true},
    [MC_LOW_CONFIDENCE] = {"low_confidence", CLASSES, false},
    [MC_STD] = {"std", ANY_TASK, true},
    [MC_DETERMINISTIC_ENTROPY] = {"deterministic_entropy", PROBABILITIES, false},
    [MC_DETERMINISTIC_LOW_CONFIDENCE] = {"deterministic_low_confidence", CLASSES, false},
};

const char *mc_measure_name(mc_measure measure) {
    return measures[measure].name;
}

bool mc_measure_applies(mc_measure measure, mc_task task, uint32_t samples) {
    return (measures[measure].tasks >> task & 1) && (samples > 1 || !measures[measure].of_spread);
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

double mc_measure_value(mc_measure measure, mc_task task, const mc_prediction *prediction) {
    size_t size = prediction->size;
    double sum = 0;
    switch (measure) {
    case MC_VARIATION_RATIO:
        return *prediction->variation_ratio;
    case MC_LOW_CONFIDENCE:
        return 1.0 - prediction->mean[*prediction->predicted_class];
    case MC_DETERMINISTIC_LOW_CONFIDENCE:
        return 1.0 - prediction->deterministic[*prediction->deterministic_class];
    case MC_STD:
        for (size_t i = 0; i < size; i++)
            sum += (double)prediction->std[i] * prediction->std[i];
        return sqrt(sum / (double)size);
    case MC_DETERMINISTIC_ENTROPY:
        if (task == MC_TASK_CLASSIFICATION)
            return mc_class_entropy(prediction->deterministic, size);
        for (size_t i = 0; i < size; i++)
            sum += mc_label_entropy(prediction->deterministic[i]);
        return sum;
    default: {
        const float *entropies = measure == MC_PREDICTIVE_ENTROPY ? prediction->predictive_entropy
                                 : measure == MC_EXPECTED_ENTROPY ? prediction->expected_entropy
                                                                  : prediction->mutual_information;
        for (size_t i = 0; i < (task == MC_TASK_MULTILABEL ? size : 1); i++)
            sum += entropies[i];
        return sum;
    }
    }
}
