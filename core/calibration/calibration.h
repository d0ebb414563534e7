/* A loaded calibration file. It never changes, so any number of threads may share it. */
#pragma once

#include "core/sampler/job.h"

typedef struct mc_calibration mc_calibration;

/* Refuses a file that was made for another model. */
mc_status mc_calibration_load(const char *path, const mc_model *model, mc_calibration **calibration,
                              mc_error *error);
/* The same for a file in memory. */
mc_status mc_calibration_parse(const char *text, size_t size, const mc_model_info *model,
                               mc_calibration **calibration, mc_error *error);
/* Appends the file. */
mc_status mc_calibration_write(const mc_calibration *calibration, const mc_model_info *model, mc_buffer *file,
                               mc_error *error);
void mc_calibration_free(mc_calibration *calibration);

const char *mc_calibration_version(const mc_calibration *calibration);
/* The number for mc_request.calibration_samples. */
uint32_t mc_calibration_samples(const mc_calibration *calibration);

/* The thresholds that keep one request's promises. */
typedef struct {
    const mc_calibration *calibration; /* NULL without one */
    bool has_coverage, has_max_error;
    double coverage_threshold, refer_threshold;
} mc_promises;

/* `coverage` and `max_error` are 0 when not asked for, and `calibration` may be NULL. MC_INVALID says why a
 * promise can't be made: no calibration, the wrong task, or too few rows. Cheap enough for each request. */
mc_status mc_calibration_promise(const mc_calibration *calibration, double coverage, double max_error,
                                 mc_promises *promises, mc_error *error);

/* The rest take a prediction that has its calibration_mean and calibration_std. */

/* For classification and multilabel: writes prediction->size probabilities. */
void mc_calibrated_probabilities(const mc_calibration *calibration, const mc_prediction *prediction,
                                 float *probabilities);
/* For classification: writes up to prediction->size classes, and returns how many. */
size_t mc_prediction_set(const mc_promises *promises, const mc_prediction *prediction, uint32_t *classes);
/* For regression: writes a low and a high end for each output. */
void mc_prediction_interval(const mc_promises *promises, const mc_prediction *prediction, float *ends);
/* For classification: whether a person should decide. */
bool mc_prediction_refer(const mc_promises *promises, const mc_prediction *prediction);
