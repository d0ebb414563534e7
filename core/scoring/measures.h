/* One number for how uncertain a prediction is; more is less sure. Thread-safe. */
#pragma once

#include "core/heads/prediction.h"
#include "core/truth/form.h"

typedef enum {
    MC_PREDICTIVE_ENTROPY, /* the three entropies of a multilabel answer are summed over its labels */
    MC_EXPECTED_ENTROPY,
    MC_MUTUAL_INFORMATION,
    MC_VARIATION_RATIO,
    MC_LOW_CONFIDENCE, /* 1 - the largest mean probability */
    MC_STD,            /* this and the next two are the root mean square over a position's values */
    MC_ALEATORIC_STD,
    MC_TOTAL_STD,
    MC_DETERMINISTIC_ENTROPY,
    MC_DETERMINISTIC_LOW_CONFIDENCE,
    MC_MEASURE_COUNT
} mc_measure;

const char *mc_measure_name(mc_measure measure);
/* One sample has no spread, so the measures of spread need more. */
bool mc_measure_applies(mc_measure measure, const mc_output_form *form, uint32_t samples);
/* Whether it describes the deterministic answer, and not the samples. */
bool mc_measure_is_deterministic(mc_measure measure);
/* The one that best shows what the model has not learnt, and the one that best shows likely errors. */
mc_measure mc_measure_for_novelty(const mc_output_form *form);
mc_measure mc_measure_for_errors(const mc_output_form *form);

/* For a measure that applies: its value at one position, and its mean over all of them. */
double mc_measure_at(mc_measure measure, const mc_output_form *form, const mc_prediction *prediction,
                     size_t position);
double mc_measure_mean(mc_measure measure, const mc_output_form *form, const mc_prediction *prediction);

/* In nats. */
double mc_class_entropy(const float *probabilities, size_t count);
double mc_label_entropy(double probability);
