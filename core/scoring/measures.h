/* One number for how uncertain a prediction is; more is less sure. Thread-safe. */
#pragma once

#include "core/sampler/job.h"

typedef enum {
    MC_PREDICTIVE_ENTROPY, /* the three entropies of a multilabel answer are summed over its labels */
    MC_EXPECTED_ENTROPY,
    MC_MUTUAL_INFORMATION,
    MC_VARIATION_RATIO,
    MC_LOW_CONFIDENCE, /* 1 - the largest mean probability */
    MC_STD,            /* the root mean square over the outputs */
    MC_DETERMINISTIC_ENTROPY,
    MC_DETERMINISTIC_LOW_CONFIDENCE,
    MC_MEASURE_COUNT
} mc_measure;

const char *mc_measure_name(mc_measure measure);
/* One sample has no spread, so the measures of spread need more. */
bool mc_measure_applies(mc_measure measure, mc_task task, uint32_t samples);
/* For a measure that applies. */
double mc_measure_value(mc_measure measure, mc_task task, const mc_prediction *prediction);

/* In nats. */
double mc_class_entropy(const float *probabilities, size_t count);
double mc_label_entropy(double probability);
