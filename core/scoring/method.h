/* How each task's answers are scored. Private to core/scoring. */
#pragma once

#include "core/scoring/cases.h"
#include "core/scoring/scores.h"

enum { MC_ECE_BINS = 15 };

/* One kind of answer at one position. */
typedef struct {
    const mc_prediction *prediction;
    size_t position, width;
    const float *values; /* [width] */
    const float *truth;
    bool sampled;      /* the values are the Monte Carlo mean */
    bool has_spread;   /* and it is of several samples, or the model predicts its noise */
    size_t first, end; /* the columns to score together; classes are always all of them */
} mc_scored_answer;

/* Positions that have a class or label in the truth, in the answer, and in both. */
typedef struct {
    double truth, answer, both;
} mc_overlap;

/* Sums over the decisions, or values, of one kind of answer. Start from {0}. */
typedef struct {
    double count, nll;
    mc_cases cases;

    double right, brier;
    struct {
        double count, right, confidence;
    } bins[MC_ECE_BINS]; /* bin i holds confidences in (i / 15, (i + 1) / 15] */
    /* These have an entry for each of the `columns` that are scored together. */
    size_t columns;
    mc_overlap *overlaps;
    mc_cases *by_probability; /* the loss says that it is the truth; or NULL */
    double *confusion;        /* [truth][answer]; or NULL */

    double squared_error, absolute_error, within[MC_NORMAL_LEVELS];
    bool has_nll;
} mc_answer_sums;

typedef struct {
    mc_caption columns;    /* for a vector whose columns are also scored alone; or nothing */
    size_t fewest_columns; /* that are worth it */
    void (*add)(mc_answer_sums *sums, const mc_scored_answer *answer);
    /* Sets the metrics. The cases have been sorted. */
    void (*finish)(const mc_answer_sums *sums, const mc_output_form *form, mc_answer_scores *scores);
    /* NULL where no answer is simply right or wrong. */
    bool (*is_wrong)(const float *values, const float *truth, size_t width);
} mc_scoring_method;

extern const mc_scoring_method mc_score_classes, mc_score_labels, mc_score_values;

/* A normal distribution has each share within z standard deviations of its mean. */
typedef struct {
    double share, z;
} mc_normal_level;
extern const mc_normal_level mc_normal_levels[MC_NORMAL_LEVELS];

static inline void mc_set_metric(mc_answer_scores *scores, mc_metric metric, double value) {
    scores->has[metric] = true;
    scores->metrics[metric] = value;
}

/* NaN for a class that is in neither the truth nor the answers. */
static inline double mc_dice(const mc_overlap *overlap) {
    return 2 * overlap->both / (overlap->truth + overlap->answer);
}

static inline double mc_iou(const mc_overlap *overlap) {
    return overlap->both / (overlap->truth + overlap->answer - overlap->both);
}
