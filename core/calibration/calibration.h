/* A loaded calibration file, with a part for each of the model's outputs. It never changes, so any number of
 * threads may share it. The model must outlive it. */
#pragma once

#include "core/sampler/job.h"
#include "core/truth/form.h"

typedef struct mc_calibration mc_calibration;

/* Refuses a file that was made for another model. */
mc_status mc_calibration_load(const char *path, const mc_model *model, mc_calibration **calibration,
                              mc_error *error);
/* The same for a file in memory, and a model of this hash, this observer (or NULL) and these outputs. */
mc_status mc_calibration_parse(const char *text, size_t size, const char *model_hash,
                               const mc_observer *observer, const mc_output_form *outputs,
                               size_t output_count, mc_calibration **calibration, mc_error *error);
/* Appends the file. */
mc_status mc_calibration_write(const mc_calibration *calibration, const char *model_hash, mc_buffer *file,
                               mc_error *error);
void mc_calibration_free(mc_calibration *calibration);

/* The calibration's detector, if there is a calibration, and otherwise the model's own; or NULL. */
const mc_detector *mc_detector_in_use(const mc_model_info *model, const mc_calibration *calibration);

const char *mc_calibration_version(const mc_calibration *calibration);
/* False for NULL, and for one that was made without labels, which has only a detector. */
bool mc_calibration_has_labels(const mc_calibration *calibration);
/* The number for mc_request.calibration_samples; 0 without labels. */
uint32_t mc_calibration_samples(const mc_calibration *calibration);
/* The value for mc_request.calibration_sampling. */
mc_sampling mc_calibration_sampling(const mc_calibration *calibration);
/* The output as it was calibrated. */
const mc_output_form *mc_calibration_form(const mc_calibration *calibration, size_t output);
/* Whether some output's guarantees are for a position, and not for a whole input. */
bool mc_calibration_has_map(const mc_calibration *calibration);

/* The thresholds that keep one request's guarantees. */
typedef struct {
    const mc_calibration *calibration; /* NULL without one */
    bool has_coverage, has_max_error;  /* for some output */
    double coverage_by_class;          /* 0, or the coverage that each true class must have */
    struct {
        float coverage, refer;
    } thresholds[MC_MAX_OUTPUTS];
} mc_guarantees;

/* `coverage` and `max_error` are 0 when not asked for, and `calibration` may be NULL. MC_INVALID says why a
 * guarantee can't be given: no calibration, no output of the right task, or too few rows. Cheap enough for
 * each request. */
mc_status mc_calibration_guarantee(const mc_calibration *calibration, double coverage, double max_error,
                                   mc_guarantees *guarantees, mc_error *error);
/* Makes the `coverage` that was guaranteed hold for each true class. MC_INVALID says why it can't. */
mc_status mc_guarantee_each_class(mc_guarantees *guarantees, double coverage, mc_error *error);
/* Whether it was asked for, and this output's task has it. */
bool mc_guarantees_have_coverage(const mc_guarantees *guarantees, size_t output);
bool mc_guarantees_have_refer(const mc_guarantees *guarantees, size_t output);

/* The rest take a prediction that has its calibration_mean and calibration_std. */

/* Writes prediction->size probabilities. For a regression it writes nothing, and returns false. */
bool mc_calibrated_probabilities(const mc_calibration *calibration, size_t output,
                                 const mc_prediction *prediction, float *probabilities);
/* For classification: writes the classes of a position's set, ascending, and returns how many. */
size_t mc_prediction_set(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                         size_t position, uint32_t *classes);
/* For classification: whether a person should decide. */
bool mc_prediction_refer(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                         size_t position);
/* For regression: writes a low and a high end for each value. */
void mc_prediction_interval(const mc_guarantees *guarantees, size_t output, const mc_prediction *prediction,
                            float *ends);
