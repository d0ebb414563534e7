/* What a detector holds. Private to core/ood. */
#pragma once

#include "core/base/sizes.h"
#include "core/ood/fit.h"

enum { MC_MAX_CENTROIDS = 64 };

/* Of a port's log root mean square: the 1%, 50% and 99% points. */
enum { MC_SCALE_LOW, MC_SCALE_MIDDLE, MC_SCALE_HIGH, MC_SCALE_FLOATS };

/* Of a column: its extremes as in an observation, and then for each of those, the value that leaves a fifth
 * of the rows beyond it. The stretch between the two is the length of that tail. */
enum { MC_INNER = MC_COLUMN_FLOATS, MC_SUMMARY_FLOATS = 2 * MC_COLUMN_FLOATS };

struct mc_detector {
    const mc_observer *observer;
    mc_fitted_in fitted_in;

    /* The summaries of the rows. */
    size_t centroid_counts[MC_MAX_HIDDEN];
    float *centroids[MC_MAX_HIDDEN]; /* [MC_MAX_CENTROIDS][padded size], each of length 1 */
    float *scales;                   /* [scale_count][MC_SCALE_FLOATS] */
    float *columns;                  /* [column_count][MC_SUMMARY_FLOATS] */

    /* What the checks gave for rows that the summaries had not seen: each check's median, and how far above
     * that its 99% point is; and the rows' combined scores, ascending. */
    float medians[MC_CHECK_COUNT], spreads[MC_CHECK_COUNT];
    float *scores;
    size_t rows;
};

/* With zeros in its arrays; NULL without memory. */
mc_detector *mc_detector_new(const mc_observer *observer, size_t rows);

/* The kernel takes whole vectors. */
static inline size_t mc_padded_size(size_t size) {
    return mc_round_up(size, MC_TRAIN_LANES);
}

/* Writes the features scaled to length 1, and padded with zeros. Features that are all 0, or not finite, give
 * 0. */
void mc_direction_of(const float *features, size_t size, float *direction);
/* The index of the centroid nearest to a direction, and their cosine. There is at least one. */
size_t mc_nearest_centroid(const mc_detector *detector, size_t hidden, const float *direction, float *cosine);

/* One check's result for one row: higher is more unusual. */
typedef struct {
    float score;
    size_t index; /* of the scale or column that gave it */
    float value;
} mc_finding;

void mc_run_checks(const mc_detector *detector, const float *observation,
                   mc_finding findings[MC_CHECK_COUNT]);
/* The row's one score, and the check that it rests on. */
float mc_combine_checks(const mc_detector *detector, const mc_finding findings[MC_CHECK_COUNT],
                        mc_check *cause);
