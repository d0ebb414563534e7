/* Tells whether an input is out of distribution: unlike the rows that the detector was fitted to.
 * docs/out-of-distribution.md explains the method. A detector holds summaries, and none of those rows. It
 * never changes, so any number of threads may share it. Its observer must outlive it. */
#pragma once

#include "core/ood/observer.h"

typedef struct mc_detector mc_detector;

typedef enum {
    MC_CHECK_EARLY,     /* the cosine distance of the first hidden features to the nearest centroid */
    MC_CHECK_LATE,      /* the same for the second */
    MC_CHECK_SCALE,     /* a port's root mean square, on either side */
    MC_CHECK_RANGE,     /* how far a column is outside the range that was seen */
    MC_CHECK_MAGNITUDE, /* how far it is nearer to 0 than was seen, by ratio */
    MC_CHECK_COUNT
} mc_check;

typedef struct mc_verdict {
    bool is_flagged;
    float p_value;
    /* What was most unusual: a check, its scale or column, and the value there. */
    mc_check check;
    uint32_t index;
    float value;
} mc_verdict;

mc_verdict mc_detector_judge(const mc_detector *detector, const float *observation);

/* "income is 40,000; calibration saw 18 to 119". It may quote a user's names. */
typedef struct {
    char text[400];
} mc_reason;
mc_reason mc_verdict_reason(const mc_detector *detector, const mc_verdict *verdict);

/* The rows behind its p-values. */
size_t mc_detector_rows(const mc_detector *detector);

/* The stored form is a JSON object. */
void mc_detector_write(const mc_detector *detector, mc_buffer *out);
mc_status mc_detector_read(const json_t *object, const mc_observer *observer, mc_detector **detector,
                           mc_error *error);
void mc_detector_free(mc_detector *detector);
