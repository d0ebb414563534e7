#include "core/answer/common.h"

static const void *standard_error(const mc_field_source *source) {
    return &source->prediction->standard_error;
}

static const void *samples_used(const mc_field_source *source) {
    return &source->prediction->samples;
}

static const void *tolerance_met(const mc_field_source *source) {
    return &source->prediction->tolerance_met;
}

static const void *out_of_distribution(const mc_field_source *source) {
    return &source->prediction->verdict->is_flagged;
}

static const void *ood_p_value(const mc_field_source *source) {
    return &source->prediction->verdict->p_value;
}

static const void *ood_reason(const mc_field_source *source) {
    const mc_verdict *verdict = source->prediction->verdict;
    if (!verdict->is_flagged)
        return "";
    mc_reason *reason = (void *)mc_buffer_reserve(source->scratch, sizeof *reason);
    if (reason)
        *reason = mc_verdict_reason(source->context->request->detector, verdict);
    return reason;
}

enum { RANKED = MC_REQUIRES_PROBABILITIES | MC_REQUIRES_TOP_K };

const mc_field mc_common_fields[] = {
    {"standard_error", MC_FIELD_FLOAT, MC_SCALAR, "The largest Monte Carlo standard error in the mean",
     .compute = standard_error, .is_spread = true},
    {"samples_used", MC_FIELD_COUNT, MC_SCALAR, "The samples drawn, with tolerance", .compute = samples_used,
     .requirements = MC_REQUIRES_TOLERANCE},
    {"tolerance_met", MC_FIELD_FLAG, MC_SCALAR, "Whether those were enough for the tolerance",
     .compute = tolerance_met, .requirements = MC_REQUIRES_TOLERANCE},
    {"calibrated_probabilities", MC_FIELD_FLOAT, MC_BY_VALUE, "The mean after the calibration's temperature",
     .compute = mc_compute_calibrated_probabilities,
     .requirements = MC_REQUIRES_PROBABILITIES | MC_REQUIRES_CALIBRATION, .range = MC_RANGE_TO_ONE},
    {"prediction_set", MC_FIELD_SET, MC_BY_VALUE, "The classes that hold the truth as often as coverage asks",
     .compute = mc_compute_prediction_set,
     .requirements = MC_REQUIRES_CLASSES | MC_REQUIRES_CALIBRATION | MC_REQUIRES_COVERAGE},
    {"interval", MC_FIELD_FLOAT, MC_BY_PAIR, "A low and a high end for each output, with coverage",
     .compute = mc_compute_interval,
     .requirements = MC_REQUIRES_VALUES | MC_REQUIRES_CALIBRATION | MC_REQUIRES_COVERAGE},
    {"refer", MC_FIELD_FLAG, MC_BY_POSITION, "Whether a person should decide, with max_error",
     .compute = mc_compute_refer,
     .requirements = MC_REQUIRES_CLASSES | MC_REQUIRES_CALIBRATION | MC_REQUIRES_MAX_ERROR},
    {"out_of_distribution", MC_FIELD_FLAG, MC_SCALAR,
     "Whether the input is unlike the calibration's or training's rows", .compute = out_of_distribution,
     .requirements = MC_REQUIRES_DETECTOR},
    {"ood_p_value", MC_FIELD_FLOAT, MC_SCALAR, "The share of those rows that are at least as unusual",
     .compute = ood_p_value, .requirements = MC_REQUIRES_DETECTOR},
    {"ood_reason", MC_FIELD_TEXT, MC_SCALAR, "What is unusual, if it is out of distribution",
     .compute = ood_reason, .requirements = MC_REQUIRES_DETECTOR},
    {"draws", MC_FIELD_FLOAT, MC_BY_SAMPLE, "Each sample's output, with draws", MC_STORED(draws),
     .requirements = MC_REQUIRES_DRAWS},
    {"class", MC_FIELD_CLASS, MC_BY_RANK, "The likeliest classes, with top_k",
     .compute = mc_compute_top_classes, .group = MC_GROUP_TOP, .requirements = RANKED},
    {"label", MC_FIELD_LABEL, MC_BY_RANK, "Their names", .compute = mc_compute_top_classes,
     .group = MC_GROUP_TOP, .requirements = RANKED | MC_REQUIRES_NAMES},
    {"probability", MC_FIELD_FLOAT, MC_BY_RANK, "Their mean probabilities",
     .compute = mc_compute_top_probabilities, .group = MC_GROUP_TOP, .requirements = RANKED},
    {"std", MC_FIELD_FLOAT, MC_BY_RANK, "Their standard deviations", .compute = mc_compute_top_stds,
     .group = MC_GROUP_TOP, .requirements = RANKED, .is_spread = true},
    {0},
};

_Static_assert(MC_COUNT(mc_common_fields) <= MC_MAX_COMMON_FIELDS + 1, "each has a slot");
