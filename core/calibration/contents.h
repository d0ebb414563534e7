/* What a calibration holds, and the scores that fitting and answering must compute alike. Private to
 * core/calibration and its tests. */
#pragma once

#include "core/calibration/calibration.h"

typedef struct {
    float *values;
    size_t count;
} mc_floats;

struct mc_calibration {
    char version[13];
    mc_task task;
    uint32_t samples;
    size_t rows;
    mc_floats temperatures; /* one for classification, one a label for multilabel */
    /* Regression, one an output: an interval's width is proportional to scale * (std + floor). */
    mc_floats scales, floors;
    mc_floats scores; /* ascending; of the rows that did not fit the three above */
    /* Classification. With all rows in order of doubt, the wrong answers' places (from 1) and doubts. */
    mc_floats error_ranks, error_doubts;
};

/* Ranks are floats, which count exactly this far. */
enum { MC_MAX_CALIBRATION_ROWS = 1 << 24 };

/* The chance that a calibration breaks the promise of max_error. */
#define MC_REFER_RISK 0.05

/* How many of `rows` give conformal scores. The others fit the temperature, or the scales and floors. */
size_t mc_conformal_rows(mc_task task, size_t rows);

/* log p, finite even where p has rounded to 0. */
double mc_log_probability(float probability);
/* log(p / (1 - p)), likewise. */
double mc_log_odds(float probability);

/* The calibrated distribution of one row: a class's score is -log of its calibrated probability. */
typedef struct {
    const float *mean;
    double inverse_temperature, log_total;
} mc_tempered;
mc_tempered mc_temper(const mc_calibration *calibration, const float *mean, size_t size);
float mc_class_score(const mc_tempered *tempered, size_t class_index);

/* The half-width of an output's interval at a score of 1. */
double mc_output_spread(const mc_calibration *calibration, size_t output, float std);

/* 1 - the largest mean probability. It owes nothing to the temperature, so the rows that fitted that may also
 * set the threshold for referral. */
float mc_doubt(const float *mean, size_t size);
