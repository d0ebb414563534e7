/* What a calibration holds, and the method that each task has. Private to core/calibration and its tests. */
#pragma once

#include <float.h>

#include "core/calibration/fit.h"

typedef struct {
    float *values;
    size_t count;
} mc_floats;

/* A list of `count` zeros. */
mc_status mc_floats_new(mc_floats *list, size_t count, mc_error *error);

typedef struct {
    mc_output_form form;
    size_t rows;
    size_t scores_per_row;  /* 1 for a vector */
    mc_floats temperatures; /* one for classification, one a label for multilabel */
    /* Regression, [form.width]: an interval's width is proportional to scale * (std + floor). */
    mc_floats scales, floors;
    mc_floats scores; /* ascending; of the rows that did not fit the three above */
    /* Classification of a vector, or none: the scores again, by true class and ascending within each, and
     * where each class's end. */
    mc_floats class_scores, class_ends;
    /* Classification. With all rows in order of uncertainty, the wrong answers' places (from 1) and
     * uncertainties. */
    mc_floats error_ranks, error_uncertainties;
} mc_output_calibration;

struct mc_calibration {
    char version[13];
    uint32_t samples;
    mc_sampling sampling;
    mc_detector *detector; /* or NULL */
    size_t output_count;
    mc_output_calibration outputs[];
};

/* With zeros in its outputs; NULL without memory. */
mc_calibration *mc_calibration_new(size_t output_count);

/* Ranks are floats, which count exactly this far. */
enum { MC_MAX_CALIBRATION_ROWS = 1 << 24 };

/* The chance that a calibration breaks the guarantee of max_error. */
#define MC_REFER_RISK 0.05

/* One position of one row. */
typedef struct {
    const float *mean, *std, *truth;
} mc_example;

mc_example mc_example_at(const mc_examples *examples, size_t index);

/* The examples with their rows shuffled, as a file may be sorted by class. */
typedef struct {
    const mc_examples *examples;
    size_t *order;    /* [rows] */
    size_t fit_count; /* the first examples fit the method's numbers, and the rest give conformal scores */
    uint64_t seed;
} mc_fitting;

mc_example mc_fitting_example(const mc_fitting *fitting, size_t index);

typedef struct {
    size_t fit_period; /* one row in this many gives no conformal score */
    bool can_refer;
    mc_status (*fit)(const mc_fitting *fitting, mc_output_calibration *output, mc_error *error);
    /* Whether a file has the lists that `fit` makes. */
    bool (*is_complete)(const mc_output_calibration *output);
    /* The conformal score, or NULL if the task has no `coverage`. */
    float (*score)(const mc_output_calibration *output, mc_example example);
    /* Writes one position's calibrated probabilities, or is NULL. */
    void (*probabilities)(const mc_output_calibration *output, const float *mean, float *probabilities);
} mc_calibration_method;

extern const mc_calibration_method mc_calibrate_classes, mc_calibrate_labels, mc_calibrate_values;

const mc_calibration_method *mc_method_of(const mc_output_calibration *output);
/* How many of its rows give conformal scores. */
size_t mc_conformal_rows(const mc_output_calibration *output);

/* A class's threshold for coverage by class. It is infinite if the class has too few scores. */
float mc_class_threshold(const mc_output_calibration *output, size_t class_index, double coverage);

/* The derivative of one example's NLL by the inverse of a label's temperature. */
typedef double mc_nll_slope(mc_example example, size_t width, size_t label, double inverse);
/* Fits `count` temperatures. */
mc_status mc_fit_temperatures(const mc_fitting *fitting, mc_nll_slope *slope, size_t count,
                              mc_output_calibration *output, mc_error *error);

/* log p, finite even where p has rounded to 0. */
static inline double mc_log_probability(float probability) {
    return log((double)(probability > FLT_MIN ? probability : FLT_MIN));
}
