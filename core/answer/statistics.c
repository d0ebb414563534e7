#include "core/answer/statistics.h"

#include <string.h>

enum {
    CLASSES = 1 << MC_TASK_CLASSIFICATION,
    VALUES = 1 << MC_TASK_REGRESSION,
    PROBABILITIES = CLASSES | 1 << MC_TASK_MULTILABEL,
    ANY = PROBABILITIES | VALUES,
};

/* In the order of mc_statistic_id. */
const mc_statistic mc_statistics[MC_STATISTIC_COUNT] = {
    {"class", MC_FORM_WHOLE, CLASSES, .help = "The class with the highest mean probability"},
    {"label", MC_FORM_LABEL, CLASSES, "The class's name", .needs = MC_NEEDS_NAMES},
    {"mean_probabilities", MC_FORM_VECTOR, PROBABILITIES, .help = "The mean over the samples"},
    {"std_probabilities", MC_FORM_VECTOR, PROBABILITIES, "The population standard deviation over the samples",
     .is_spread = true},
    {"mean", MC_FORM_VECTOR, VALUES, .help = "The mean over the samples"},
    {"std", MC_FORM_VECTOR, VALUES, "The population standard deviation over the samples", .is_spread = true},
    {"predictive_entropy", MC_FORM_ENTROPY, PROBABILITIES, .help = "The entropy of the mean, in nats"},
    {"expected_entropy", MC_FORM_ENTROPY, PROBABILITIES, .help = "The mean of the samples' entropies"},
    {"mutual_information", MC_FORM_ENTROPY, PROBABILITIES, "Predictive less expected entropy",
     .is_spread = true},
    {"variation_ratio", MC_FORM_REAL, CLASSES, "The share of samples that differ from the most voted class",
     .is_spread = true},
    {"standard_error", MC_FORM_REAL, ANY, "The largest Monte Carlo standard error in the mean",
     .is_spread = true},
    {"samples_used", MC_FORM_WHOLE, ANY, "The samples drawn, with tolerance", .needs = MC_NEEDS_TOLERANCE},
    {"calibrated_probabilities", MC_FORM_VECTOR, PROBABILITIES,
     "The mean after the calibration's temperature", .needs = MC_NEEDS_CALIBRATION},
    {"prediction_set", MC_FORM_SET, CLASSES, "The classes that hold the truth as often as coverage asks",
     .needs = MC_NEEDS_CALIBRATION | MC_NEEDS_COVERAGE},
    {"interval", MC_FORM_PAIRS, VALUES, "A low and a high end for each output, with coverage",
     .needs = MC_NEEDS_CALIBRATION | MC_NEEDS_COVERAGE},
    {"refer", MC_FORM_FLAG, CLASSES, "Whether a person should decide, with max_error",
     .needs = MC_NEEDS_CALIBRATION | MC_NEEDS_MAX_ERROR},
    {"draws", MC_FORM_DRAWS, ANY, "Each sample's output, with draws", .needs = MC_NEEDS_DRAWS},
    {"deterministic_class", MC_FORM_WHOLE, CLASSES, .help = "The class with dropout off"},
    {"deterministic_label", MC_FORM_LABEL, CLASSES, "That class's name", .needs = MC_NEEDS_NAMES},
    {"deterministic_probabilities", MC_FORM_VECTOR, PROBABILITIES, .help = "The output with dropout off"},
    {"deterministic_values", MC_FORM_VECTOR, VALUES, .help = "The output with dropout off"},
};

static mc_statistic_set select_statistics(const mc_model_info *info, bool calibrated, unsigned met) {
    met |= (info->classes.count ? MC_NEEDS_NAMES : 0) | (calibrated ? MC_NEEDS_CALIBRATION : 0);
    mc_statistic_set set = 0;
    for (int id = 0; id < MC_STATISTIC_COUNT; id++)
        if ((mc_statistics[id].tasks >> info->task & 1) && !(mc_statistics[id].needs & ~met))
            set |= 1U << id;
    return set;
}

mc_statistic_set mc_statistics_offered(const mc_model_info *info, bool calibrated) {
    return select_statistics(info, calibrated, MC_NEEDS_A_PARAMETER);
}

mc_statistic_set mc_statistics_answered(const mc_answer_context *context) {
    unsigned met = (context->promises.has_coverage ? MC_NEEDS_COVERAGE : 0) |
                   (context->promises.has_max_error ? MC_NEEDS_MAX_ERROR : 0) |
                   (context->request->tolerance > 0 ? MC_NEEDS_TOLERANCE : 0) |
                   (context->request->draws ? MC_NEEDS_DRAWS : 0);
    return select_statistics(mc_model_describe(context->model), context->promises.calibration, met);
}

const char *mc_statistic_key(mc_statistic_id id) {
    return mc_statistics[id].name + (id >= MC_STATISTIC_DETERMINISTIC_CLASS ? strlen("deterministic_") : 0);
}

mc_shape mc_statistic_shape(mc_statistic_id id, mc_task task, int64_t size, int64_t samples) {
    switch (mc_statistics[id].form) {
    case MC_FORM_ENTROPY:
        return task == MC_TASK_MULTILABEL ? MC_SHAPE(size) : (mc_shape){0};
    case MC_FORM_SET:
    case MC_FORM_VECTOR:
        return MC_SHAPE(size);
    case MC_FORM_PAIRS:
        return MC_SHAPE(size, 2);
    case MC_FORM_DRAWS:
        return MC_SHAPE(samples, size);
    default:
        return (mc_shape){0};
    }
}

size_t mc_statistic_whole(mc_statistic_id id, const mc_answer_context *context,
                          const mc_prediction *prediction) {
    switch (id) {
    case MC_STATISTIC_SAMPLES_USED:
        return prediction->samples;
    case MC_STATISTIC_REFER:
        return mc_prediction_refer(&context->promises, prediction);
    case MC_STATISTIC_DETERMINISTIC_CLASS:
    case MC_STATISTIC_DETERMINISTIC_LABEL:
        return *prediction->deterministic_class;
    default:
        return *prediction->predicted_class;
    }
}

const float *mc_statistic_floats(mc_statistic_id id, const mc_answer_context *context,
                                 const mc_prediction *prediction, mc_buffer *scratch) {
    switch (id) {
    case MC_STATISTIC_MEAN_PROBABILITIES:
    case MC_STATISTIC_MEAN:
        return prediction->mean;
    case MC_STATISTIC_STD_PROBABILITIES:
    case MC_STATISTIC_STD:
        return prediction->std;
    case MC_STATISTIC_PREDICTIVE_ENTROPY:
        return prediction->predictive_entropy;
    case MC_STATISTIC_EXPECTED_ENTROPY:
        return prediction->expected_entropy;
    case MC_STATISTIC_MUTUAL_INFORMATION:
        return prediction->mutual_information;
    case MC_STATISTIC_VARIATION_RATIO:
        return prediction->variation_ratio;
    case MC_STATISTIC_STANDARD_ERROR:
        return &prediction->standard_error;
    case MC_STATISTIC_DRAWS:
        return prediction->draws;
    case MC_STATISTIC_CALIBRATED_PROBABILITIES:
    case MC_STATISTIC_INTERVAL: {
        float *values = (void *)mc_buffer_reserve(scratch, 2 * prediction->size * sizeof *values);
        if (values && id == MC_STATISTIC_INTERVAL)
            mc_prediction_interval(&context->promises, prediction, values);
        else if (values)
            mc_calibrated_probabilities(context->promises.calibration, prediction, values);
        return values;
    }
    default:
        return prediction->deterministic;
    }
}

const uint32_t *mc_statistic_classes(const mc_answer_context *context, const mc_prediction *prediction,
                                     mc_buffer *scratch, size_t *count) {
    uint32_t *classes = (void *)mc_buffer_reserve(scratch, prediction->size * sizeof *classes);
    *count = classes ? mc_prediction_set(&context->promises, prediction, classes) : 0;
    return classes;
}
