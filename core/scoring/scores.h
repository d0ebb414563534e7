/* How well one output of a model did on labelled data. docs/evaluate.md defines each figure. One that is
 * undefined is NaN. */
#pragma once

#include <jansson.h>

#include "core/scoring/measures.h"

typedef enum { MC_DETERMINISTIC, MC_MONTE_CARLO, MC_CALIBRATED, MC_ANSWER_KINDS } mc_answer_kind;

typedef enum {
    MC_ACCURACY,
    MC_PRECISION,
    MC_RECALL,
    MC_ROC_AUC,
    MC_DICE,
    MC_IOU,
    MC_RMSE,
    MC_MAE,
    MC_NLL,
    MC_BRIER,
    MC_ECE,
    MC_ERROR_AUROC,
    MC_METRIC_COUNT
} mc_metric;

typedef enum {
    MC_RIGHT,
    MC_WRONG,
    MC_UNJUDGED /* a regression's answers */,
    MC_OOD,
    MC_SUBSET_COUNT
} mc_subset;

typedef struct {
    const char *key, *title; /* in JSON, and for people */
} mc_caption;

extern const mc_caption mc_answer_captions[MC_ANSWER_KINDS], mc_metric_captions[MC_METRIC_COUNT],
    mc_subset_captions[MC_SUBSET_COUNT];

enum { MC_SET_ASIDE_LEVELS = 3, MC_NORMAL_LEVELS = 5, MC_CURVE_POINTS = 100, MC_HISTOGRAM_BINS = 24 };

/* What the verdict rests on. A change is the Monte Carlo answer's figure less the deterministic one's, and
 * overconfidence is the mean probability of the answers less their accuracy. */
typedef enum {
    MC_ACCURACY_CHANGE,
    MC_NLL_CHANGE,
    MC_RMSE_CHANGE,
    MC_OVERCONFIDENCE,
    MC_CALIBRATED_OVERCONFIDENCE,
    MC_COVERAGE_AT_90, /* of a normal interval from the spread */
    MC_CONTRAST_COUNT
} mc_contrast;

enum { MC_FEWEST_ROWS_FOR_VERDICT = 20 };

/* A figure, with its 95% bootstrap interval. */
typedef struct {
    bool present;
    double value, low, high;
} mc_bootstrapped;

/* Of one kind of answer. */
typedef struct {
    bool present;
    bool has[MC_METRIC_COUNT];
    double metrics[MC_METRIC_COUNT];

    bool has_set_aside;
    mc_metric kept_metric; /* MC_ACCURACY or MC_RMSE */
    struct {
        double share, kept, metric, threshold;
    } set_aside[MC_SET_ASIDE_LEVELS];

    bool has_intervals; /* mean ± z std, or the calibration's */
    struct {
        double nominal, coverage;
    } intervals[MC_NORMAL_LEVELS];
} mc_answer_scores;

typedef struct {
    size_t count;
    struct {
        double x, y, weight; /* the number of decisions behind the point, or 0 */
    } points[MC_CURVE_POINTS];
} mc_curve;

typedef struct {
    bool present;
    double error_auroc, ood_auroc;
    double high; /* the end of the last bin */
    double histogram[MC_SUBSET_COUNT][MC_HISTOGRAM_BINS];
} mc_measure_scores;

/* Of one class, label or target. */
typedef struct {
    mc_answer_scores answers[MC_ANSWER_KINDS]; /* under mc_scores.columns */
    double count;                              /* of the rows or positions where it is the truth */
    double precision, recall, dice, iou;       /* under mc_scores.has_overlap */
    double coverage, mean_set_size;            /* under mc_scores.conformal.has_sets */
} mc_column_scores;

typedef struct {
    mc_output_form form;
    double positions; /* that have a label */
    mc_answer_scores answers[MC_ANSWER_KINDS];
    mc_curve reliability[MC_ANSWER_KINDS], risk_coverage[MC_ANSWER_KINDS];

    bool has_subset[MC_SUBSET_COUNT];
    mc_measure_scores measures[MC_MEASURE_COUNT];

    mc_column_scores *by_column; /* [form.width] */
    const mc_caption *columns;   /* what they are, if each was also scored alone; or NULL */
    bool has_overlap;            /* the answers are classes or labels */
    double *confusion;           /* [truth][answer], of the Monte Carlo classes; or NULL */

    mc_bootstrapped contrasts[MC_CONTRAST_COUNT];
    double standard_error;                        /* its root mean square over the inputs */
    double wanted_standard_error, enough_samples; /* the second is 0 if it is unknown */

    struct {
        bool present, has_sets;
        double target, coverage, whole_inputs;
        double mean_size;  /* of a set, or the width of an interval */
        double *set_sizes; /* [largest_set]: how many sets had 1, 2... classes */
        size_t largest_set;
    } conformal;

    struct {
        bool present;
        double max_error, referred, error, ood_referred;
    } referral;
} mc_scores;

/* Adds the scores to the object, or as mc_json_put does, makes it NULL. */
void mc_scores_to_json(const mc_scores *scores, json_t **object);
